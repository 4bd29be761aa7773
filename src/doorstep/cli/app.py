"""`doorstep app`."""

from contextlib import closing
from pathlib import Path
from threading import Thread
from typing import Annotated

import typer

from doorstep.core.errors import needs_extra


def app(
    folder: Annotated[Path, typer.Option(help="Where files and runs are kept.")] = Path(
        "doorstep-app"
    ),
    port: Annotated[int, typer.Option(min=0, max=65_535)] = 8400,
    limit_mb: Annotated[int, typer.Option(min=1, help="The largest file to take.")] = 500,
    browser: Annotated[bool, typer.Option(help="Open the page in your browser.")] = True,
) -> None:
    """Start from your own export, in the browser."""
    with needs_extra("serve"):
        from doorstep.service import server
        from doorstep.web.routes import make_app
    from doorstep.web.runner import Runner
    from doorstep.web.store import Store

    with server.listening("127.0.0.1", port) as listener, closing(Runner()) as runner:
        pages = make_app(Store.at(folder, limit_mb), runner)
        listener.listen()
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        typer.echo(f"doorstep is at {address}\nLeave this window open. Ctrl-C stops it.")
        if browser:
            Thread(target=typer.launch, args=[address], daemon=True).start()
        server.run(pages, listener)
