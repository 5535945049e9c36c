"""Between a connection and Django: a body is received here, and only then takes a thread."""

import asyncio
import io
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from tempfile import SpooledTemporaryFile
from typing import IO, Any
from wsgiref.util import FileWrapper

from a2wsgi import WSGIMiddleware
from django.conf import settings
from django.contrib import auth
from django.core.handlers.asgi import ASGIRequest
from django.core.handlers.wsgi import WSGIRequest
from django.db import Error
from django.http import HttpRequest, HttpResponse
from rest_framework.exceptions import AuthenticationFailed

from accounts.tokens import TokenAuthentication
from dfi_web.common import errors, pool
from dfi_web.common.handler import Handler
from dfi_web.jobs.waiting import MAX_WAITING

STALL_SECONDS = 120  # for which a client may send nothing, or read nothing
_THREADS = MAX_WAITING + 200  # each is started when it is first needed
_STRANGER_BYTES = 2**16  # the most that is taken without credentials: ample for a login
_MEMORY_BYTES = 2**19  # a longer body goes to a temporary file
_BLOCK_BYTES = 2**18


@dataclass
class _Body:
    """A request's body, or else the answer that says why there is none."""

    file: IO[bytes] | io.RawIOBase
    size: int
    refusal: Callable[[HttpRequest], HttpResponse] | None = None


class _Withheld(io.RawIOBase):
    """A stranger's body, which is never received. Django refuses them without asking for it."""

    def read(self, size: int = -1) -> bytes:
        raise OSError("The body was not received, for want of valid credentials.")


class Gateway:
    """The site as an ASGI application.

    Django's own would store any body before it looked at the token, would open a database
    connection for each request, and would read a whole download into memory.
    """

    def __init__(self) -> None:
        self._site = Handler()
        self._threads = WSGIMiddleware(self._answer, _THREADS)  # type: ignore[arg-type]

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        """Receive a request's body, then have a thread answer it."""
        file = SpooledTemporaryFile(_MEMORY_BYTES)  # noqa: SIM115
        try:
            body = await self._receive(scope, receive, file)
        except ConnectionAbortedError:
            return
        else:
            await self._threads(scope | {"dfi.body": body}, receive, send)
        finally:
            with suppress(OSError):  # on a full disk, closing fails to write what is left
                file.close()

    async def _receive(self, scope: Any, receive: Any, file: IO[bytes]) -> _Body:
        """Store the body in `file`, unless it is too large, or a stranger's and not small."""
        declared = int(dict(scope["headers"]).get(b"content-length", 0))
        received = 0
        has_more = True
        is_admitted = False
        while True:
            size = max(declared, received)  # a chunked body declares none
            if size > _STRANGER_BYTES and not is_admitted:
                loop = asyncio.get_running_loop()
                is_admitted = await loop.run_in_executor(self._threads.executor, _is_known, scope)
                if not is_admitted:
                    return _Body(_Withheld(), size)
            if size > settings.MAX_REQUEST_BYTES:
                return _Body(file, size, errors.too_large)
            if not has_more:
                return _Body(file, received)
            try:
                async with asyncio.timeout(STALL_SECONDS):
                    message = await receive()
            except TimeoutError:
                return _Body(file, size, errors.timed_out)
            if message["type"] == "http.disconnect":
                raise ConnectionAbortedError
            has_more = message["more_body"]
            received += len(message["body"])
            try:
                if received > _MEMORY_BYTES:
                    await asyncio.to_thread(_append, file, message["body"])
                else:
                    file.write(message["body"])
            except OSError as error:
                if error.errno not in errors.NO_ROOM:
                    raise
                return _Body(file, size, errors.disk_full)

    def _answer(self, environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        body: _Body = environ["asgi.scope"]["dfi.body"]
        if body.refusal:
            response = body.refusal(WSGIRequest(environ))
            start_response(f"{response.status_code} {response.reason_phrase}", response.items())
            return [response.content]
        if body.file.seekable():
            body.file.seek(0)
        environ["wsgi.input"] = body.file
        environ["CONTENT_LENGTH"] = str(body.size)
        environ["wsgi.file_wrapper"] = lambda file, _: FileWrapper(file, _BLOCK_BYTES)
        if settings.PUBLIC_URL.startswith("https:"):
            # A proxy ends TLS, and every request is taken to have come through it.
            environ["wsgi.url_scheme"] = "https"
        return self._site(environ, start_response)


def _append(file: IO[bytes], data: bytes) -> None:
    file.write(data)
    file.flush()


def _is_known(scope: Any) -> bool:
    """Say whether a request's headers hold a valid token, or the session of a user."""
    request = ASGIRequest(scope, io.BytesIO())
    sessions = import_module(settings.SESSION_ENGINE)
    request.session = sessions.SessionStore(request.COOKIES.get(settings.SESSION_COOKIE_NAME))
    try:
        with pool.borrowed():
            return bool(TokenAuthentication().find(request) or auth.get_user(request).is_active)
    except (AuthenticationFailed, Error):  # Django meets the same fault, and names it
        return False
