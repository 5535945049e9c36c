"""Finding a CUDA device, and running a recogniser's graph on it with ONNX Runtime."""

import ctypes
import sys
from importlib.util import find_spec

import numpy as np

from dfi.errors import InputError
from dfi.keypoints.points import Array
from dfi.runtime import graphs

Provider = tuple[str, dict[str, int]]
_CUDA = "CUDAExecutionProvider"


def choose_device(name: str) -> str:
    """Turn `auto` into `cuda` or `cpu`. Asking for CUDA without it is an error, not a slow run."""
    if name == "auto":
        return "cuda" if _is_available() else "cpu"
    if name.startswith("cuda") and not _is_available():
        raise InputError("CUDA was asked for, but PyTorch finds no CUDA device on this machine.")
    return name


def _is_available() -> bool:
    """Ask PyTorch, which is slow to load, only on a machine that has NVIDIA's driver."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()


def has_runtime() -> bool:
    """Tell whether the CUDA build of ONNX Runtime is installed, as the `gpu` extra does."""
    if not find_spec("onnxruntime"):
        return False
    import onnxruntime

    return _CUDA in onnxruntime.get_available_providers()


def provider(device: str) -> Provider:
    """Name a device such as `cuda:1` as ONNX Runtime does."""
    _, _, number = device.partition(":")
    return _CUDA, {"device_id": int(number or 0)}


class OnnxRuntimeSession:
    """An ONNX graph that gets (pixels - mean) / scale, a whole batch at a time."""

    def __init__(self, graph: bytes, provider: Provider, mean: float, scale: float) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        model = graphs.parse(graph)
        for port in (*model.graph.input, *model.graph.output):
            port.type.tensor_type.shape.dim[0].dim_param = "faces"
        del model.graph.value_info[:]  # these repeat the batch size that it was exported with
        self._session = onnxruntime.InferenceSession(
            model.SerializeToString(), providers=[provider]
        )
        self._input = model.graph.input[0].name
        self._outputs = [output.name for output in model.graph.output]
        self._mean = np.float32(mean)
        self._scale = np.float32(scale)

    def __call__(self, images: Array) -> dict[str, Array]:
        """Return the outputs by name for 8-bit images (N, height, width, 3)."""
        pixels = (images.transpose(0, 3, 1, 2) - self._mean) / self._scale
        outputs = self._session.run(self._outputs, {self._input: np.ascontiguousarray(pixels)})
        return dict(zip(self._outputs, outputs, strict=True))
