import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import torch
from safetensors.torch import load_file, save_file

from dfi.errors import ModelError
from dfi.keypoints import cards
from dfi.keypoints.networks import files
from dfi.keypoints.networks.depthwise import Depthwise
from dfi.runtime import hub
from tests.settings import ZOO


def test_the_shipped_card_gives_its_data_and_their_terms():
    card = cards.read(cards.SHIPPED)
    assert "300-W" in card.data
    assert "research" in card.licence.lower()
    assert len(card.pooling) == 14


@pytest.mark.parametrize(
    ("about", "message"),
    [
        ({"format": 2}, "format 2"),
        ({"architecture": "resnet"}, "Unknown network"),
        ({"architecture": "spatialnet", "width": 0.1}, "do not fit"),
        ({"width": 1e6}, "damaged"),
        ({"pooling": [[1]]}, "damaged"),
        ({"surprise": 1}, "no DFI keypoint model"),
    ],
)
def test_a_model_with_a_wrong_card_is_refused(tmp_path, about, message):
    metadata = {"dfi": json.dumps({"format": 1, "architecture": "compact", **about})}
    save_file(load_file(cards.SHIPPED), tmp_path / "model", metadata)
    with pytest.raises(ModelError, match=message):
        files.load(tmp_path / "model")


def test_a_pickle_or_a_cut_file_is_refused(tmp_path):
    torch.save({"weight": torch.zeros(3)}, tmp_path / "pickle")
    (tmp_path / "cut").write_bytes(cards.SHIPPED.read_bytes()[:-100])
    for name in ("pickle", "cut"):
        with pytest.raises(ModelError, match="Not a safetensors file"):
            files.load(tmp_path / name)


def test_a_folder_is_checked_by_hash(tmp_path):
    with pytest.raises(ModelError, match="missing"):
        hub.find(tmp_path, download=True)
    (tmp_path / hub.YUNET.filename).write_bytes(b"something else")
    with pytest.raises(ModelError, match="SHA-256"):
        hub.find(tmp_path)


@pytest.fixture
def stand_in():
    """A loopback stand-in for the two repositories on Hugging Face."""
    served = {
        f"/{model.repository}/resolve/main/{model.filename}": (ZOO / model.filename).read_bytes()
        for model in (hub.YUNET, hub.SFACE)
    }

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            body = served.get(self.path, b"")
            self.send_response(200 if body else 404)
            for name, value in {
                "ETag": f'"{len(body)}"',
                "X-Repo-Commit": "a" * 40,
                "Content-Length": len(body),
            }.items():
                self.send_header(name, str(value))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(served.get(self.path, b""))

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}", served
    server.shutdown()


@pytest.mark.shared
def test_the_hub_is_checked_by_hash_and_needed_only_once(stand_in, tmp_path):
    address, served = stand_in
    script = "from dfi.runtime import hub;print(hub.find(None, download=True).recogniser.file)"

    def fetch():
        environment = {**os.environ, "HF_ENDPOINT": address, "HF_HOME": str(tmp_path)}
        return subprocess.run(
            [sys.executable, "-c", script], env=environment, capture_output=True, text=True
        )

    path, genuine = next(iter(served.items()))
    served[path] = genuine[::-1]
    assert "SHA-256" in fetch().stderr
    served[path] = genuine
    assert fetch().stdout.strip().endswith(hub.SFACE.filename)
    served.clear()
    assert fetch().returncode == 0


@pytest.mark.parametrize(("kernel", "stride", "side"), [(3, 2, 8), (5, 1, 7), (5, 2, 9), (5, 2, 8)])
def test_our_depthwise_gradients_are_pytorchs(kernel, stride, side):
    torch.manual_seed(0)
    layer, x = Depthwise(6, kernel, stride), torch.randn(2, 6, side, side, requires_grad=True)
    ours, theirs = (
        torch.autograd.grad(layer.train(mode)(x).square().sum(), [x, layer.weight])
        for mode in (True, False)
    )
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)


def test_the_runtime_never_loads_its_telemetry():
    script = (
        "import sys, dfi; dfi.Pipeline(dfi.Options(star_net_only=True));"
        "print([name for name, there in sys.modules.items() if there and 'o_telemetry' in name])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
