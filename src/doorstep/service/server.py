"""Running the service until it is told to stop."""

import errno
import gc
import logging
import os
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI

from doorstep.core.errors import DoorstepError
from doorstep.core.logs import log

_USUAL_GC_THRESHOLD = 2000
GRACE_SECONDS = 20


@contextmanager
def listening(host: str, port: int) -> Iterator[socket.socket]:
    """Claim the port before any slow work. Connections are refused until `run` starts."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.socket(family, proto=socket.IPPROTO_TCP) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
        try:
            listener.bind((host, port))
        except OSError as error:
            option = "--port" if error.errno in (errno.EADDRINUSE, errno.EACCES) else "--host"
            raise DoorstepError(
                f"cannot listen on {host}:{port}: {error.strerror}. Choose another {option}"
            ) from None
        yield listener


@contextmanager
def loading() -> Iterator[None]:
    """What is made meanwhile stays, so the collector need not walk it, now or during a quote."""
    gc.disable()
    try:
        yield
        gc.freeze()
    finally:
        gc.enable()


def run(app: FastAPI, listener: socket.socket, *, announce: bool = True) -> None:
    """On SIGTERM or Ctrl-C, finish the requests in hand and exit."""
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    log.setLevel(logging.INFO)
    gc.set_threshold(_USUAL_GC_THRESHOLD)  # at a command's, replaced models would linger
    listener.listen()
    host, port = listener.getsockname()[:2]
    if announce:
        log.info("serving at http://%s:%s", f"[{host}]" if ":" in host else host, port)
    # The access log is off, as paths hold order ids. The metrics count every request.
    config = uvicorn.Config(
        app,
        access_log=False,
        log_level="warning",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=GRACE_SECONDS,
        ws="none",
    )
    for stop in (signal.SIGINT, signal.SIGTERM):  # uvicorn raises it again once it has finished
        signal.signal(stop, lambda *_: sys.exit(0))
    uvicorn.Server(config).run([listener])
