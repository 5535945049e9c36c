"""Counting cores in a container, and choosing a device."""

import os

import pytest
import torch

from dfi.errors import InputError
from dfi.runtime import cores, cuda

V1 = "4:memory:/docker/a\n3:cpu,cpuacct:/docker/a"


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "10000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/", {"cpu.max": "9900000 100000"}, 64),
        ("0::/pod/app", {"pod/cpu.max": "400000 100000", "pod/app/cpu.max": "max 100000"}, 4),
        (V1, {"cpu,cpuacct/cpu.cfs_quota_us": "300", "cpu,cpuacct/cpu.cfs_period_us": "100"}, 3),
        (V1, {"cpu,cpuacct/cpu.cfs_quota_us": "-1", "cpu,cpuacct/cpu.cfs_period_us": "100"}, 64),
        ("", {}, 64),
    ],
)
def test_cores_are_counted_as_the_container_allows(tmp_path, monkeypatch, groups, files, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(64)), raising=False)
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {"proc/self/cgroup": groups, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert cores.count(tmp_path) == expected


@pytest.fixture
def old_gpu(monkeypatch):
    """A stand-in for a card that PyTorch calls available, and has no kernels for."""

    def fail(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nFor debugging consider...")

    monkeypatch.setattr(cuda, "_has_driver", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", fail)
    cuda._best_device.cache_clear()
    yield
    cuda._best_device.cache_clear()


def test_a_gpu_that_cannot_run_a_kernel_is_passed_over_and_said_once(old_gpu, caplog):
    assert [cuda.choose_device("auto") for _ in range(2)] == ["cpu", "cpu"]
    (message,) = caplog.messages
    assert "cannot run on this GPU (CUDA error: no kernel image is available)" in message
    with pytest.raises(InputError, match="no kernel image"):
        cuda.choose_device("cuda")


@pytest.mark.gpu
def test_gpu_memory_is_handed_back():
    if cuda.choose_device("auto") == "cpu":
        pytest.skip("There is no CUDA device.")
    cycle = [torch.zeros(2**28, dtype=torch.uint8, device="cuda")]
    cycle.append(cycle)
    del cycle
    reserved = torch.cuda.memory_reserved()
    cuda.release_memory()
    assert torch.cuda.memory_reserved() <= reserved - 2**28
