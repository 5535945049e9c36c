"""Redis, PostgreSQL, PgBouncer and an S3 server, each on a free loopback port."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import boto3
import psycopg


def until(condition, seconds=180, pause=0.1):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "Timed out."
        time.sleep(pause)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    user = None
    halt = signal.SIGKILL

    def __enter__(self):
        self.port, self.folder = free_port(), Path(tempfile.mkdtemp(prefix="dfi-server-"))
        self.create()
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)

    def create(self):
        pass

    def launch(self, *command):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return subprocess.Popen(list(map(str, command)), cwd=self.folder, user=self.user, **quiet)

    def answers(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    def start(self):
        self.process = self.launch(*self.command())
        until(self.answers, 60)

    def crash(self):
        self.process.send_signal(self.halt)
        self.process.wait()


class Redis(Server):
    def command(self):
        return "redis-server", "--bind", "127.0.0.1", "--port", self.port, "--save", ""

    @property
    def settings(self):
        return {"DFI_BROKER_URL": f"redis://127.0.0.1:{self.port}/0"}


class TlsRedis(Server):
    """Redis with a certificate for `localhost` that it has signed itself."""

    def create(self):
        self.certificate = self.folder / "certificate.pem"
        request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem"
        names = "-subj /CN=localhost -addext subjectAltName=DNS:localhost"
        assert self.launch("openssl", *request.split(), *names.split()).wait() == 0

    def command(self):
        tls = "--tls-cert-file certificate.pem --tls-key-file key.pem --tls-auth-clients no"
        ports = f"--bind 127.0.0.1 --port 0 --tls-port {self.port}"
        return "redis-server", *ports.split(), *tls.split(), "--save", ""


class Postgres(Server):
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    halt = signal.SIGQUIT  # no checkpoint, so that the next start must recover

    def create(self):
        self.programs = Path(
            shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        ).parent
        if self.user:
            shutil.chown(self.folder, self.user)
        options = "-D", "data", "-U", "dfi", "-A", "trust", "-E", "UTF8", "--no-sync"
        assert self.launch(self.programs / "initdb", *options).wait() == 0

    def command(self):
        return (
            self.programs / "postgres",
            "-D",
            "data",
            "-h",
            "127.0.0.1",
            "-p",
            self.port,
            "-k",
            "",
        )

    @property
    def settings(self):
        return {"DFI_DATABASE_URL": f"postgres://dfi@127.0.0.1:{self.port}/postgres"}

    def answers(self):
        with suppress(psycopg.OperationalError), psycopg.connect(*self.settings.values()):
            return True


class PgBouncer(Server):
    user = Postgres.user

    def __init__(self, database, **options):
        self.database, self.options = database, options

    def create(self):
        options = {
            "listen_addr": "127.0.0.1",
            "listen_port": self.port,
            "unix_socket_dir": "",
            "auth_type": "any",
            **self.options,
        }
        lines = [
            "[databases]",
            f"postgres = host=127.0.0.1 port={self.database.port} user=dfi",
            "[pgbouncer]",
            *(f"{name} = {value}" for name, value in options.items()),
        ]
        (self.folder / "pgbouncer.ini").write_text("\n".join(lines))
        if self.user:
            for path in (self.folder, self.folder / "pgbouncer.ini"):
                shutil.chown(path, self.user)

    def command(self):
        return shutil.which("pgbouncer") or "/usr/sbin/pgbouncer", "pgbouncer.ini"

    @property
    def settings(self):
        return {"DFI_DATABASE_URL": f"postgres://dfi@127.0.0.1:{self.port}/postgres"}


class S3(Server):
    def command(self):
        return Path(sys.executable).with_name("moto_server"), "-H", "127.0.0.1", "-p", self.port

    def start(self):
        super().start()
        self.bucket = boto3.resource(
            "s3",
            "us-east-1",
            endpoint_url=self.settings["AWS_ENDPOINT_URL"],
            aws_access_key_id="tests",
            aws_secret_access_key="tests",
        ).create_bucket(Bucket="faces")

    @property
    def settings(self):
        return {
            "DFI_STORAGE": "s3://faces/site",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": "tests",
            "AWS_SECRET_ACCESS_KEY": "tests",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
