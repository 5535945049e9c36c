"""What a site finds around it: its broker, a pooler, its folder, stray variables, an index."""

import subprocess
import sys
import zipfile

import pytest

from tests import photos
from tests.server.conftest import DFI, environment, run
from tests.server.servers import PgBouncer, Postgres, TlsRedis, free_port

pytestmark = pytest.mark.server
CHECK_BROKER = "shell", "-v0", "-c", "from dfi_web.jobs import broker; broker.check()"


def test_a_tls_broker_must_have_a_trusted_certificate_for_its_name(tmp_path):
    with TlsRedis() as redis:
        trusted = f"?ssl_ca_certs={redis.certificate}"
        for host, query, trust, error in (
            ("localhost", "", {}, "self-signed certificate"),
            ("127.0.0.1", trusted, {}, "mismatch"),
            ("127.0.0.1", "", {"SSL_CERT_FILE": str(redis.certificate)}, "mismatch"),
            ("localhost", trusted, {}, ""),
        ):
            url = f"rediss://{host}:{redis.port}/0{query}"
            done = run(tmp_path, *CHECK_BROKER, DFI_BROKER_URL=url, **trust)
            assert (done.returncode != 0, error in done.stderr) == (bool(error), True), done.stderr


@pytest.mark.models
def test_jobs_run_in_an_oddly_named_folder_whatever_celerys_own_variables_say(start, tmp_path):
    elsewhere = f"redis://127.0.0.1:{free_port()}"
    names = "BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND"
    site = start(tmp_path / "what? 100%41; #é", **{f"CELERY_{name}": elsewhere for name in names})
    assert site.sign_up().identify(b"x")["error"] == "Not an image."
    assert [path.name for path in tmp_path.iterdir()] == ["what? 100%41; #é"]


@pytest.fixture(scope="module")
def database():
    with Postgres() as database:
        yield database


@pytest.mark.parametrize("round_robin", [0, 1])
def test_a_pooler_in_transaction_mode_is_refused_with_the_cause(tmp_path, database, round_robin):
    options = {"pool_mode": "transaction", "server_round_robin": round_robin, "min_pool_size": 4}
    with PgBouncer(database, **options) as pooler:
        done = run(tmp_path, "serve", "--port", "0", **pooler.settings)
    assert done.stderr.startswith("dfi: DFI_DATABASE_URL names a pooler")


def test_a_pooler_in_session_mode_serves_one_start_after_another(start, database):
    with PgBouncer(database, pool_mode="session") as pooler:
        for _ in range(2):
            site = start(command=(DFI, "serve", "--port", "0", "--no-workers"), **pooler.settings)
            assert "/setup/" in site.output
            site.stop()


def test_a_database_that_does_not_answer_is_named_without_a_traceback(tmp_path):
    url = f"postgres://dfi:hunter2@127.0.0.1:{free_port()}/dfi"
    refusal = run(tmp_path, "serve", "--port", "0", DFI_DATABASE_URL=url).stderr
    assert refusal.startswith("dfi: The database of DFI_DATABASE_URL cannot be used")
    assert "hunter2" not in refusal


def publish_cpu_torch(index):
    """Put an empty package with the name of PyTorch's CPU build in a folder that is an index."""
    pins = (photos.ROOT / "constraints.txt").read_text().split()
    version = next(pin for pin in pins if pin.startswith("torch==")).removeprefix("torch==")
    name = f"torch-{version}+cpu"
    (index / "torch").mkdir(parents=True)
    (index / "torch/index.html").write_text(f'<a href="{name}-py3-none-any.whl">torch</a>')
    with zipfile.ZipFile(index / f"torch/{name}-py3-none-any.whl", "w") as wheel:
        about = f"Metadata-Version: 2.1\nName: torch\nVersion: {version}+cpu\n"
        wheel.writestr(f"{name}.dist-info/METADATA", about)
        wheel.writestr(f"{name}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{name}.dist-info/RECORD", "")


@pytest.mark.parametrize("held_by", ["ordinary", "pytorch", "nobody"])
def test_pytorchs_cpu_build_is_installed_from_whichever_index_has_it(tmp_path, held_by):
    publish_cpu_torch(tmp_path / held_by)
    unreachable = f"http://127.0.0.1:{free_port()}"
    variables = {
        name: value for name, value in environment(tmp_path).items() if not name.startswith("PIP_")
    }
    variables |= {
        "PIP_CONFIG_FILE": "/dev/null",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "PIP_TARGET": str(tmp_path / "installed"),
        "PIP_INDEX_URL": (tmp_path / "ordinary").as_uri(),
        "TORCH_CPU_INDEX": (tmp_path / "pytorch").as_uri() if held_by == "pytorch" else unreachable,
    }
    command = ["sh", photos.ROOT / "scripts/install-cpu-torch.sh", sys.executable]
    said = subprocess.check_output(command, env=variables, text=True, timeout=60)
    is_installed = any(tmp_path.glob("installed/torch-*+cpu.dist-info"))
    assert (is_installed, "CUDA build" in said) == (held_by != "nobody", held_by == "nobody")
