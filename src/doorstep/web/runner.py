"""Running the commands behind the pages: jobs one at a time, and services beside them."""

import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Lock

from doorstep.core.errors import DoorstepError
from doorstep.web.store import Run, Step

_SERVICE_LOG = "service.log"
_INTERRUPTED = (130, -signal.SIGINT)
"""How a command exits on the Ctrl-C that was meant for the app."""
_BAR = re.compile(r"(\w[\w ]*?) [━╸╺ -]+(\d+)%")
_TERMINAL = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")


class Runner:
    def __init__(self) -> None:
        self._queue, self._lock = ThreadPoolExecutor(1), Lock()
        self._jobs: dict[Path, subprocess.Popen[bytes] | None] = {}
        """Each unfinished run, with its process once it has its turn."""
        self._services: dict[Path, subprocess.Popen[bytes]] = {}

    def start(self, run: Run) -> None:
        self._jobs[run.folder] = None
        run.save()
        self._queue.submit(self._work, run)

    def state(self, run: Run) -> str:
        if any(not step.is_over for step in run.steps):
            if run.folder not in self._jobs:
                return "stopped"
            return "running" if self._jobs.get(run.folder) else "waiting"
        return "failed" if run.problem else "done"

    def serve(self, run: Run, port: int) -> None:
        """Returns once the service listens."""
        with self._lock:
            if run.model and not self._is_serving(run):
                words = ["serve", run.model.name, f"--port={port}", "--db=sqlite:///doorstep.db"]
                self._services[run.folder] = _command(words, run.folder / _SERVICE_LOG)
        while self._is_serving(run) and not self.address(run):
            time.sleep(0.1)
        if not self._is_serving(run):
            raise DoorstepError(_mistake(run.folder / _SERVICE_LOG))

    def address(self, run: Run) -> str | None:
        """Where the run's model is being served."""
        log = _read(run.folder / _SERVICE_LOG) if self._is_serving(run) else ""
        return found[0] if (found := re.search(r"http://127\.0\.0\.1:\d+", log)) else None

    def stop(self, folder: Path) -> None:
        with self._lock:
            processes = [self._jobs.pop(folder, None), self._services.pop(folder, None)]
        for process in filter(None, processes):
            process.terminate()
            process.wait()

    def close(self) -> None:
        for folder in reversed([*self._services, *self._jobs]):  # those that wait go first
            self.stop(folder)
        self._queue.shutdown()

    def _is_serving(self, run: Run) -> bool:
        service = self._services.get(run.folder)
        return service is not None and service.poll() is None

    def _work(self, run: Run) -> None:
        """Every step is tried: orders that are too few to test on may be enough to train on."""
        try:
            for step in run.steps:
                with self._lock:
                    if run.folder not in self._jobs:
                        return
                    process = _command(step.words, _log_of(run, step))
                    self._jobs[run.folder] = process
                code = process.wait()
                with self._lock:
                    if run.folder not in self._jobs or code in _INTERRUPTED:
                        return
                    _conclude(run, step, code)
        finally:
            self._jobs.pop(run.folder, None)


def progress(run: Run, step: Step) -> int | None:
    """The percentage on the command's outermost progress bar, while that is under way."""
    bars = _BAR.findall(_read(_log_of(run, step)))
    latest = dict(bars)[bars[0][0]] if bars else "0"
    return int(latest) % 100 or None


def _command(words: list[str], log: Path) -> subprocess.Popen[bytes]:
    # Told that it has a terminal, the command draws its progress bars in the log.
    told = {"TTY_COMPATIBLE": "1", "FORCE_COLOR": "1", "TERM": "xterm", "PYTHONUTF8": "1"}
    with log.open("wb") as errors:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "doorstep.cli", *words],
            cwd=log.parent,
            env=os.environ | told,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
        )


def _conclude(run: Run, step: Step, code: int) -> None:
    log, step.is_over = _log_of(run, step), True
    if code == 0:
        step.notes = [line for line in _read(log).splitlines() if line and not _BAR.search(line)]
    else:
        step.problem = _mistake(log)
    run.save()


def _log_of(run: Run, step: Step) -> Path:
    return run.folder / f"step-{run.steps.index(step) + 1}.log"


def _mistake(log: Path) -> str:
    _, is_named, message = _read(log).partition("doorstep: ")
    fault = f"doorstep stopped with no answer, perhaps for lack of memory. See {log.name}"
    return message.strip() if is_named else fault


def _read(log: Path) -> str:
    try:
        return _TERMINAL.sub("", log.read_text("utf-8", errors="replace"))
    except FileNotFoundError:
        return ""
