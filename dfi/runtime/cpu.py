"""OpenVINO, which runs every network on the CPU.

The networks are too small to share out well, so images run side by side in lanes, each with its
own compiled copy. OpenVINO's streams would share one, but then a graph that dequantises its
weights, as the OpenCV Zoo's do, gets wrong ones and gives noise without any error (2026.5).
"""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import onnx
import openvino
from openvino.preprocess import PrePostProcessor

from dfi.keypoints.points import Array
from dfi.runtime import parallel

_LANES = min(4, parallel.THREADS)
_lanes = ThreadPoolExecutor(_LANES)
_compiling = threading.Lock()


@cache
def _core() -> openvino.Core:
    core = openvino.Core()
    fast = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    core.set_property(
        "CPU",
        {
            "NUM_STREAMS": 1,
            "INFERENCE_NUM_THREADS": parallel.THREADS // _LANES,
            "ENABLE_CPU_PINNING": False,
            "INFERENCE_PRECISION_HINT": "bf16" if fast else "f32",  # on Arm it would choose f16
        },
    )
    return core


class Session:
    """An ONNX graph that takes (N, 3, side, side), or with no `side` any size.

    It gets (pixels - mean) / scale. It may be called from several threads.
    """

    def __init__(self, graph: bytes, side: int | None, mean: float = 0, scale: float = 1) -> None:
        parsed = onnx.load_from_string(graph)
        del parsed.graph.input[1:]  # older exporters list the weights there, too
        self._outputs = [output.name for output in parsed.graph.output]
        model = _core().read_model(parsed.SerializeToString())
        model.reshape([1, 3, side or -1, side or -1])
        steps = PrePostProcessor(model)
        pixels = steps.input()
        pixels.tensor().set_element_type(openvino.Type.u8).set_layout(openvino.Layout("NHWC"))
        pixels.model().set_layout(openvino.Layout("NCHW"))
        if (mean, scale) != (0, 1):
            pixels.preprocess().convert_element_type(openvino.Type.f32).mean(mean).scale(scale)
        self._model = steps.build()
        self._idle: list[openvino.InferRequest] = []

    def _one(self, image: Array) -> list[Array]:
        try:
            request = self._idle.pop()
        except IndexError:
            with _compiling:
                request = _core().compile_model(self._model, "CPU").create_infer_request()
        outputs = list(request.infer(np.ascontiguousarray(image[None])).values())
        self._idle.append(request)
        return outputs

    def __call__(self, images: Array) -> dict[str, Array]:
        """Outputs by name for 8-bit images (N, height, width, 3)."""
        columns = zip(*_lanes.map(self._one, images), strict=True)
        return dict(zip(self._outputs, map(np.concatenate, columns), strict=True))
