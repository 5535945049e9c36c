"""OpenVINO, which runs every network on the CPU."""

from functools import cache

import numpy as np
import onnx
import openvino
from openvino.preprocess import PrePostProcessor

from identification.vision import parallel
from identification.vision.points import Array


@cache
def _core() -> openvino.Core:
    core = openvino.Core()
    fast = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    core.set_property(
        "CPU",
        {
            # These networks are too small to share out, so each image gets a core to itself.
            "NUM_STREAMS": parallel.THREADS,
            "INFERENCE_NUM_THREADS": parallel.THREADS,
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
        steps.input().tensor().set_element_type(openvino.Type.u8).set_layout(
            openvino.Layout("NHWC")
        )
        steps.input().model().set_layout(openvino.Layout("NCHW"))
        if (mean, scale) != (0, 1):
            steps.input().preprocess().convert_element_type(openvino.Type.f32).mean(mean).scale(
                scale
            )
        self._compiled = _core().compile_model(steps.build(), "CPU")

    def __call__(self, images: Array) -> dict[str, Array]:
        """Outputs by name for 8-bit images (N, height, width, 3)."""
        requests = [self._compiled.create_infer_request() for _ in images]
        for request, image in zip(requests, images, strict=True):
            request.start_async(np.ascontiguousarray(image[None]))
        for request in requests:
            request.wait()
        return {
            name: np.concatenate([request.get_output_tensor(at).data for request in requests])
            for at, name in enumerate(self._outputs)
        }
