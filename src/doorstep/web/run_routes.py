"""Choosing a job, watching it, and using what it made."""

import shlex

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse

from doorstep.core.errors import DoorstepError
from doorstep.web.columns import draft_of
from doorstep.web.forms import Field, Problems, in_plain_words, placed, read_form
from doorstep.web.pages import Posted, TheRun, TheRunner, TheUpload, go_to, page
from doorstep.web.runner import progress
from doorstep.web.store import NotKeptError, Run, Upload
from doorstep.web.tasks import TASKS, is_offered, new_run, read_answers

router = APIRouter(prefix="/files/{file}")
_PORT = Field(
    "port",
    "Port",
    "whole",
    ["8000"],
    hint="The last part of its address. Any free one will do.",
    needed=True,
    limits=(0, 65_535),
)


@router.get("/job")
def show_jobs(request: Request, upload: TheUpload, run: str = "") -> Response:
    if upload.notes is None:
        return go_to("columns")
    if not run:
        return _jobs(request, upload, "", {})
    failed = Run.named(run, upload.folder)
    fields = TASKS[failed.task].asked(draft_of(upload), upload.answers.get(failed.task))
    problems = placed(failed.problem, fields, [upload.name]) if failed.problem else {}
    return _jobs(request, upload, failed.task, problems)


@router.post("/job")
def start(
    request: Request, upload: TheUpload, runner: TheRunner, answers: Posted, task: str = ""
) -> Response:
    if upload.notes is None or task not in TASKS:
        return go_to("job")
    upload.answers[task] = answers
    upload.save()
    values, problems = read_answers(TASKS[task].asked(draft_of(upload), answers), answers)
    if problems:
        return _jobs(request, upload, task, problems)
    run = new_run(upload, task, values)
    runner.start(run)
    return go_to(f"runs/{run.folder.name}/")


@router.get("/runs/{run}/")
def show_run(request: Request, upload: TheUpload, run: TheRun) -> Response:
    return _run(request, upload, run)


@router.post("/runs/{run}/")
def serve(
    request: Request, upload: TheUpload, run: TheRun, runner: TheRunner, answers: Posted
) -> Response:
    values, problems = read_form([_PORT], answers)
    try:
        if not problems:
            runner.serve(run, int(values["port"][0]))
            return go_to("./")
    except DoorstepError as problem:
        problems = {"port": in_plain_words(str(problem))}
    return _run(request, upload, run, answers=answers, problems=problems)


@router.post("/runs/{run}/stop")
def stop(run: TheRun, runner: TheRunner) -> Response:
    runner.stop(run.folder)
    return go_to("./")


@router.get("/runs/{run}/{name}")
def download(run: TheRun, name: str) -> Response:
    if (path := run.files().get(name)) is None:
        raise NotKeptError
    return FileResponse(path, filename=None if name == "report.html" else name)


def _jobs(request: Request, upload: Upload, chosen: str, problems: Problems) -> Response:
    draft = draft_of(upload)
    offered = {
        name: task.asked(draft, upload.answers.get(name))
        for name, task in TASKS.items()
        if is_offered(task, draft)
    }
    chosen = chosen or next((name for name in offered if TASKS[name].job), "")
    shown = {"tasks": TASKS, "offered": offered, "chosen": chosen, "problems": problems}
    return page(request, "job.html", upload=upload, **shown)


def _run(request: Request, upload: Upload, run: Run, **form: object) -> Response:
    step = next((step for step in run.steps if not step.is_over), None)
    return page(
        request,
        "run.html",
        upload=upload,
        run=run,
        current=step,
        percent=step and progress(run, step),
        commands=[shlex.join(["doorstep", *step.words]) for step in run.steps],
        port=_PORT,
        **form,
    )
