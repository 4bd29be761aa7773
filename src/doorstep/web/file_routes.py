"""From a dropped file to one that can be read."""

import shutil
from dataclasses import replace
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse
from starlette.requests import ClientDisconnect

from doorstep.core.errors import DoorstepError
from doorstep.init import jobs
from doorstep.web.columns import columns_form, draft_of, samples, section, settled, words_form
from doorstep.web.forms import Answers, Problems, in_plain_words, read_form
from doorstep.web.pages import Posted, TheRunner, TheStore, TheUpload, go_to, page
from doorstep.web.store import Run, Store, Upload, new_folder, safe_name

router = APIRouter()


@router.get("/")
def home(request: Request, store: TheStore) -> Response:
    return page(request, "home.html", uploads=Upload.within(store.folder))


@router.post("/files")
async def add_export(request: Request, store: TheStore, name: str = "") -> Response:
    upload = Upload(folder=new_folder(store.folder), name=safe_name(name))
    return await _receive(request, store, upload, upload.paths[0], upload.folder)


@router.post("/files/{file}/tracking")
async def add_tracking(
    request: Request, store: TheStore, upload: TheUpload, name: str = ""
) -> Response:
    if upload.tracking:
        return PlainTextResponse("Remove the tracking file that is there first.", 409)
    upload.tracking, upload.notes = safe_name(name), None
    path = upload.folder / "tracking" / upload.tracking
    return await _receive(request, store, upload, path, path.parent)


@router.post("/files/{file}/untrack")
def remove_tracking(upload: TheUpload) -> Response:
    upload.tracking = upload.notes = None
    upload.settings.get("reading", {}).pop("shipment_columns", None)
    upload.save()
    shutil.rmtree(upload.folder / "tracking", ignore_errors=True)
    return go_to("columns")


@router.post("/files/{file}/delete")
def delete(upload: TheUpload, runner: TheRunner) -> Response:
    for run in upload.runs():
        runner.stop(run.folder)
    shutil.rmtree(upload.folder)
    return go_to("../../")


@router.get("/files/{file}/columns")
def show_columns(request: Request, upload: TheUpload, run: str = "") -> Response:
    return _columns(request, upload, Run.named(run, upload.folder).problem if run else "")


@router.post("/files/{file}/columns")
def settle_columns(request: Request, upload: TheUpload, answers: Posted) -> Response:
    form, draft, _ = columns_form(upload)
    values, problems = read_form(form.fields, answers)
    if problems:
        return _columns(request, upload, answers=answers, problems=problems)
    before = upload.settings.get("reading", {}).get("encoding")
    upload.settings |= settled(form, values)
    upload.notes = None
    if draft is None or upload.settings["reading"].get("encoding") != before:
        upload.settings = {"reading": section(values, "reading")}  # the headers read differently
        upload.save()
        return go_to("columns")
    return _tried(request, upload, words_are_next=True)


@router.get("/files/{file}/words")
def show_words(request: Request, upload: TheUpload) -> Response:
    if "columns" not in upload.settings:
        return go_to("columns")
    return page(request, "words.html", upload=upload, fields=words_form(draft_of(upload)))


@router.post("/files/{file}/words")
def settle_words(request: Request, upload: TheUpload, answers: Posted) -> Response:
    fields = words_form(draft_of(upload))
    values, problems = read_form(fields, answers)
    if problems:
        shown = {"fields": fields, "answers": answers, "problems": problems}
        return page(request, "words.html", upload=upload, **shown)
    upload.settings["status"] = section(values, "status")
    return _tried(request, upload, words_are_next=False)


async def _receive(
    request: Request, store: Store, upload: Upload, path: Path, own: Path
) -> Response:
    """Answers with where to go next, or why not. A refused file's `own` folder is removed."""
    try:
        store.check_size(int(request.headers.get("content-length", 0)))
        await store.receive(path, request.stream())
        _, _, problems = await run_in_threadpool(columns_form, upload)
        if problems and "reading.encoding" not in problems:
            raise DoorstepError(" ".join(problems.values()))
        upload.save()
    except BaseException as error:
        shutil.rmtree(own, ignore_errors=True)
        if isinstance(error, DoorstepError | ClientDisconnect):
            return PlainTextResponse(in_plain_words(str(error)), 422)
        raise
    return PlainTextResponse(f"files/{upload.folder.name}/columns", 201)


def _tried(request: Request, upload: Upload, *, words_are_next: bool) -> Response:
    """Keep the answers, and go on if the whole file can be read with them."""
    problem = ""
    try:
        draft = draft_of(upload)
        if words_are_next and None in draft.status.values():
            return go_to("words")
        upload.notes = []
        if draft.served:
            table = draft.read()
            notes = replace(table, left_out=()).notes()
            upload.notes = [f"{table.frame.height:,} rows can be used", *notes]
    except DoorstepError as error:
        upload.notes, problem = None, str(error)
    finally:
        upload.save()
    if problem:
        return _columns(request, upload, problem)
    return go_to("words" if words_are_next and draft.status else "job")


def _columns(
    request: Request,
    upload: Upload,
    problem: str = "",
    answers: Answers | None = None,
    problems: Problems | None = None,
) -> Response:
    form, draft, unopened = columns_form(upload)
    exports = {"columns": draft.export, "tracking": draft.tracking} if draft else {}
    return page(
        request,
        "columns.html",
        upload=upload,
        form=form,
        draft=draft,
        samples={group: samples(export) for group, export in exports.items() if export},
        awaits_tracking=draft and jobs.awaits_tracking(draft.matches.headers.keys()),
        answers=answers,
        problems=problems or unopened or (form.placed(problem, upload) if problem else {}),
    )
