"""What the routes share: the things that an address names, and their answers."""

from typing import Annotated, Any, cast
from urllib.parse import parse_qs

from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from doorstep.core.errors import DoorstepError
from doorstep.reports.templating import render
from doorstep.web.forms import Answers, in_plain_words
from doorstep.web.runner import Runner
from doorstep.web.store import Run, Store, Upload

_LARGEST_FORM = 1_000_000


def _store(request: Request) -> Store:
    return cast(Store, request.app.state.store)


def _runner(request: Request) -> Runner:
    return cast(Runner, request.app.state.runner)


def _upload(request: Request, file: str) -> Upload:
    return Upload.named(file, _store(request).folder)


def _run(upload: Annotated[Upload, Depends(_upload)], run: str) -> Run:
    return Run.named(run, upload.folder)


async def _answers(request: Request) -> Answers:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _LARGEST_FORM:
            raise DoorstepError("That form is too large.")
    return parse_qs(body.decode(errors="replace"), keep_blank_values=True)


TheStore = Annotated[Store, Depends(_store)]
TheRunner = Annotated[Runner, Depends(_runner)]
TheUpload = Annotated[Upload, Depends(_upload)]
TheRun = Annotated[Run, Depends(_run)]
Posted = Annotated[Answers, Depends(_answers)]


def page(request: Request, template: str, status: int = 200, /, **values: Any) -> Response:
    """A page with `problems` answers a form as refused."""
    root = "../" * (request.scope["path"].count("/") - 1) or "./"
    shared = {"root": root, "store": _store(request), "runner": _runner(request)}
    values = {"problems": {}, "answers": None, "plain": in_plain_words} | values
    status = 422 if values.get("problems") and request.method == "POST" else status
    return HTMLResponse(render(template, "doorstep.web", **shared, **values), status)


def go_to(address: str) -> Response:
    return RedirectResponse(address, 303)
