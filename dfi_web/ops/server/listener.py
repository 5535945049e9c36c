"""Listening on a port, and dropping the connections that stall."""

import asyncio
import os
import socket
import sys
import threading
from typing import Any

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from dfi_web.jobs.waiting import watcher
from dfi_web.ops.server.gateway import STALL_SECONDS, Gateway

_GRACE_SECONDS = 3  # for the requests under way when the server stops
_OPEN_FILES = 10_240  # the most that macOS allows


class Listener:
    """A port, and the thread that serves it."""

    def __init__(self, host: str, port: int) -> None:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._socket = socket.create_server((host.strip("[]"), port), family=family)
        self.port: int = self._socket.getsockname()[1]
        config = uvicorn.Config(
            Gateway(),
            interface="asgi3",
            loop="asyncio",
            http=_Connection,
            ws="none",
            lifespan="off",
            proxy_headers=False,  # `accounts.logins` reads them, whichever the server
            timeout_keep_alive=STALL_SECONDS,
            headers=[("Server", "DFI")],
            log_config=None,
            access_log=False,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=[[self._socket]], daemon=True)

    def start(self) -> None:
        """Start answering."""
        _allow_many_connections()
        self._thread.start()

    def stop(self) -> None:
        """Answer the calls that wait, and give the other requests a moment to finish."""
        self._server.should_exit = True
        watcher.close()
        self._thread.join(2 * _GRACE_SECONDS)
        if self._thread.is_alive():
            os._exit(0)  # a request is stuck, and Python would wait for its thread for good


def _allow_many_connections() -> None:
    """Raise the limit on open files, which is often 1,024 and on macOS 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


class _Connection(H11Protocol):
    """Adds the time limits that uvicorn lacks: on sending a request, and on reading an answer."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        # Else an answer's body waits until its header is acknowledged.
        transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._idle_timer = self.loop.call_later(STALL_SECONDS, self._close_if_idle, None)

    def connection_lost(self, exc: Exception | None) -> None:
        self._idle_timer.cancel()
        super().connection_lost(exc)

    def _close_if_idle(self, answered_before: Any) -> None:
        """Close the connection if no request has been under way since the last look."""
        is_busy = self.cycle is not None and not self.cycle.response_complete
        if not is_busy and self.cycle is answered_before:
            self.transport.close()
            return
        answered = answered_before if is_busy else self.cycle
        self._idle_timer = self.loop.call_later(STALL_SECONDS, self._close_if_idle, answered)

    def pause_writing(self) -> None:
        super().pause_writing()
        self._unread_timer = self.loop.call_later(STALL_SECONDS, self.transport.abort)

    def resume_writing(self) -> None:
        self._unread_timer.cancel()
        super().resume_writing()

    def shutdown(self) -> None:
        super().shutdown()
        self.loop.call_later(_GRACE_SECONDS, self.transport.abort)
