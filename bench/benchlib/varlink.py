"""A client for the daemon's control socket."""

import json
import socket
from typing import Any

from .process import PATIENCE_SECONDS
from .session import BenchError


class Varlink:
    def __init__(self, path: str) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(PATIENCE_SECONDS)
        self.socket.connect(path)

    def close(self) -> None:
        self.socket.close()

    def call(self, method: str, **parameters: object) -> Any:
        call = {"method": f"io.perfstatd.Control.{method}", "parameters": parameters}
        self.socket.sendall(json.dumps(call).encode() + b"\0")
        message = b""
        while not message.endswith(b"\0"):
            if not (piece := self.socket.recv(65536)):
                raise BenchError(f"perfstatd closed the connection during {method}")
            message += piece
        reply = json.loads(message[:-1])
        if "error" in reply:
            raise BenchError(f"{method} failed: {reply}")
        return reply.get("parameters", {})
