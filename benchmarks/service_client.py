"""What the service's benchmarks share: starting a server on loopback, and calling it."""

import http.client
import json
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

DOORSTEP = str(Path(sys.executable).with_name("doorstep"))


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    port: int

    def call(self, path: str, body: object = None) -> dict:
        data = None if body is None else json.dumps(body, default=lambda time: time.isoformat())
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            headers = {"Content-Type": "application/json"}
            connection.request("GET" if body is None else "POST", path, data, headers)
            reply = connection.getresponse()
            answer = json.load(reply)
        finally:
            connection.close()
        if reply.status != 200:
            raise RuntimeError(f"{path} gave {reply.status}: {answer}")
        return answer


@contextmanager
def started(*command: object) -> Iterator[Server]:
    """Run a server that takes --port, and end it as a crash would."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = Server(subprocess.Popen([*map(str, command), "--port", str(port)]), port)
    try:
        while server.process.poll() is None:
            try:
                server.call("/healthz")
                break
            except ConnectionError:
                time.sleep(0.2)
        yield server
    finally:
        server.process.kill()
        server.process.wait()
