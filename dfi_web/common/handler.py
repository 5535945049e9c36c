"""Django as a WSGI application whose requests share the pool's database connections."""

from collections.abc import Iterator
from contextlib import closing, nullcontext
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connections

from dfi_web.common import pool


class Handler:
    """Sets Django up, and answers each request with a borrowed connection."""

    def __init__(self) -> None:
        self._django = get_wsgi_application()
        self._need_no_database = ("/healthz", str(settings.STATIC_URL))

    def __call__(self, environ: dict[str, Any], start_response: Any) -> Iterator[bytes]:
        """Answer a request. The connection goes back before a slow client has read the answer."""
        is_exempt = environ["PATH_INFO"].startswith(self._need_no_database)
        try:
            with nullcontext() if is_exempt else pool.borrowed():
                response = self._django(environ, start_response)
            with closing(response):
                yield from response
        finally:
            connections.close_all()  # the thread's own, if a streamed answer has opened one
