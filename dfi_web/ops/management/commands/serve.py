import threading
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError
from django.core.wsgi import get_wsgi_application
from waitress import create_server

from accounts import services as accounts
from dfi_web.jobs import supervisor
from dfi_web.jobs.models import Queue
from dfi_web.ops import housekeeping, startup


class Command(BaseCommand):
    help = "Bring the database up to date, then run the site and its workers until Ctrl-C."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="the address to listen on")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument(
            "--no-workers", action="store_true", help="leave the jobs to `dfi worker`"
        )

    def handle(self, *args: Any, host: str, port: int, no_workers: bool, **options: Any) -> None:
        server = _listen(host, port)
        startup.prepare()
        stop = supervisor.on_signals()
        threading.Thread(target=server.run, daemon=True).start()
        local_name = host if host == "127.0.0.1" else "localhost"
        self._greet(settings.PUBLIC_URL or f"http://{local_name}:{server.effective_port}")
        housekeeping.start(stop)
        queues = [] if no_workers else Queue.values
        supervisor.Supervisor(queues).run(stop)

    def _greet(self, address: str) -> None:
        lines = [
            f"DFI is running at {address}/ (Ctrl-C stops it). Its data is in {settings.DATA_DIR}"
        ]
        if path := accounts.setup_path():
            lines.append(
                f"Create the first administrator with this one-time link:\n{address}{path}"
            )
        self.stdout.write("\n".join(lines))
        self.stdout.flush()


def _listen(host: str, port: int) -> Any:
    # With an https address a proxy ends TLS, and every request is taken to have come through it.
    scheme = "https" if settings.PUBLIC_URL.startswith("https:") else "http"
    try:
        return create_server(
            get_wsgi_application(),
            host="127.0.0.1" if host == "localhost" else host,
            port=port,
            threads=24,
            url_scheme=scheme,
            max_request_body_size=settings.MAX_REQUEST_BYTES,
            asyncore_use_poll=True,
            ident="DFI",
        )
    except (OSError, ValueError) as error:
        raise CommandError(
            f"Cannot listen on {host}:{port} ({error}). Try another --port."
        ) from None
