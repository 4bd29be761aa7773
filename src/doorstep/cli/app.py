"""`doorstep app`."""

import secrets
import webbrowser
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Annotated

import typer

from doorstep.cli.options import USUAL_APP_FOLDER


def app(
    folder: Annotated[Path, typer.Option(help="Where files and runs are kept.")] = USUAL_APP_FOLDER,
    port: Annotated[int, typer.Option(min=0, max=65_535)] = 8400,
    limit_mb: Annotated[int, typer.Option(min=1, help="The largest file to take.")] = 500,
    browser: Annotated[bool, typer.Option(help="Open the page in your browser.")] = True,
) -> None:
    """Start from your own export, in the browser."""
    from doorstep.service import server
    from doorstep.web.routes import make_app
    from doorstep.web.runner import Runner
    from doorstep.web.store import Store

    store = Store.at(folder, limit_mb)
    secret = secrets.token_hex(16)
    with (
        server.listening("127.0.0.1", port) as listener,
        closing(Runner()) as runner,
        TemporaryDirectory(dir=store.folder) as private,
    ):
        listener.listen()
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/{secret}/"
        typer.echo(f"doorstep is at {address}\nLeave this window open. Ctrl-C stops it.")
        if browser:
            # Other accounts can see a program's arguments, so the browser is sent through a file.
            link = Path(private, "open.html")
            link.write_text(f'<meta http-equiv="refresh" content="0; url={address}">')
            Thread(target=webbrowser.open, args=[link.as_uri()], daemon=True).start()
        server.run(make_app(store, runner, secret), listener, announce=False)
