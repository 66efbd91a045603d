"""Runs the application under Uvicorn until a termination signal arrives."""

import asyncio
import logging
import signal
import socket
from collections.abc import Callable
from types import FrameType
from typing import override

import uvicorn
from fastapi import FastAPI

SHUTDOWN_GRACE_SECONDS = 1


class _Server(uvicorn.Server):
    """Ends every request at shutdown, because Uvicorn logs a traceback for each one that it has to cancel."""

    def __init__(self, config: uvicorn.Config, on_shutdown: Callable[[], None]) -> None:
        super().__init__(config)
        self._on_shutdown = on_shutdown

    @override
    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self.should_exit = True

    @override
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._on_shutdown()
        asyncio.get_running_loop().call_later(SHUTDOWN_GRACE_SECONDS, self._abort_connections)
        await super().shutdown(sockets)

    def _abort_connections(self) -> None:
        for connection in list(self.server_state.connections):
            connection.transport.abort()


def run_server(app: FastAPI, listener: socket.socket, on_shutdown: Callable[[], None]) -> None:
    """Serve on `listener` until SIGINT, SIGTERM or SIGHUP. `on_shutdown` runs on the event loop."""
    logging.getLogger("python_multipart").setLevel(logging.ERROR)  # A malformed body is reported to its client.
    server = _Server(uvicorn.Config(app, log_level="warning", lifespan="off"), on_shutdown)
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        # Windows has no SIGHUP, and under nohup it is ignored.
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, server.handle_exit)
    server.run([listener])
