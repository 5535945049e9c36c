"""OpenVINO, which runs every network on the CPU.

The networks are too small to share out well, so images run side by side in lanes, each with its
own compiled copy. OpenVINO's streams would share one, but then a graph that dequantises its
weights, as the OpenCV Zoo's do, gets wrong ones and gives noise without any error (2026.5).
"""

import os
import sys
import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from queue import Empty, LifoQueue
from typing import TYPE_CHECKING
from weakref import WeakSet

import numpy as np

from dfi.errors import ModelError
from dfi.keypoints.points import Array
from dfi.runtime import parallel

if TYPE_CHECKING:  # the web process needs no OpenVINO
    import openvino

_LANES = min(4, parallel.THREADS)
# Compiling takes as long as a dozen photos do, so work that ends sooner than this shares one copy.
_SECONDS_ON_ONE_COPY = 1  # of the process's CPU time
# Each size of image needs about 40 kernels, which take 3 MB. OpenVINO would keep 5,000 a copy.
_KERNELS_A_COPY = 512
_SHARED_KERNELS = 256  # in oneDNN's cache, when memory is being saved
_LARGE_GRAPH = 9_000_000  # bytes; a copy of SFace's 10 MB takes 50 MB
_LARGE_IMAGE = 320 * 320  # pixels; after the largest, a copy holds 30 MB of buffers


class UnfitWeightsError(ModelError):
    """A graph's weights are missing, of other shapes, or not all numbers."""


class _Processor:
    """OpenVINO's core and the lanes. A process has one, so that its networks share the cores."""

    def __init__(self) -> None:
        # OpenVINO reports usage to its maker, unless this package cannot be imported.
        sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
        import openvino

        self.core = openvino.Core()
        has_bfloat16 = "BF16" in self.core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        properties = {
            "NUM_STREAMS": 1,
            "INFERENCE_NUM_THREADS": parallel.THREADS // _LANES,
            "ENABLE_CPU_PINNING": False,
            "INFERENCE_PRECISION_HINT": "bf16" if has_bfloat16 else "f32",  # Arm would take f16
        }
        self.core.set_property("CPU", properties)
        self.lanes = ThreadPoolExecutor(_LANES)
        self.compilers = ThreadPoolExecutor(3)  # a pipeline's three networks compile side by side
        self.networks: WeakSet[_Copies] = WeakSet()
        self.saves_memory = False


_processor = cache(_Processor)


def compile_for_every_lane() -> None:
    """Compile now the copies that the loaded networks would get as their work grows."""
    for copies in list(_processor().networks):
        copies.complete()


def save_memory() -> None:
    """Give up a little speed for less memory, in a process that has yet to load its networks.

    The lanes then share one copy of the recogniser and of the detector, and two of a small network.
    The copies share one small cache of kernels, whose size PyTorch would obey too.
    """
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", str(_SHARED_KERNELS))
    _processor().saves_memory = True


def release_buffers() -> None:
    """Free the buffers that large images have left in the copies that are not in use."""
    for copies in list(_processor().networks):
        copies.release_buffers()


class _Copies:
    """Up to `most` compiled copies of one network, each of which one lane uses at a time."""

    def __init__(self, model: "openvino.Model", most: int) -> None:
        self._model: openvino.Model | None = model  # until the last copy is made
        self._most = most
        self._made = 0
        self._idle: LifoQueue[openvino.InferRequest] = LifoQueue()
        self._grown: set[openvino.InferRequest] = set()  # by a large image
        self._compiling = threading.Lock()
        self._shared_until = 0.0
        self._first: Future[None] = _processor().compilers.submit(self._compile)
        _processor().networks.add(self)

    def run(self, batch: Array) -> list[Array]:
        """Return the outputs for images (N, height, width, 3)."""
        request = self._take()
        try:
            if batch.shape[1] * batch.shape[2] > _LARGE_IMAGE:
                self._grown.add(request)
            return list(request.infer(np.ascontiguousarray(batch)).values())
        finally:
            self._idle.put(request)

    def complete(self) -> None:
        """Compile all the copies that it may have."""
        for _ in range(self._most):
            self._compile()

    def release_buffers(self) -> None:
        """Free the buffers that large images have left in the copies that are not in use."""
        idle = []
        with suppress(Empty):
            while self._grown:
                idle.append(self._idle.get_nowait())
        for request in reversed(idle):
            if request in self._grown:
                self._grown.remove(request)
                request.get_compiled_model().release_memory()
            self._idle.put(request)

    def _take(self) -> "openvino.InferRequest":
        """Wait for a copy that no other lane is using. An error in compiling is raised here."""
        self._first.result()
        self._shared_until = self._shared_until or time.process_time() + _SECONDS_ON_ONE_COPY
        if self._idle.empty() and time.process_time() > self._shared_until:
            self._compile()
        return self._idle.get()

    def _compile(self) -> None:
        """Make one more copy, unless all have been made."""
        processor = _processor()
        with self._compiling:
            if self._model is None:
                return
            properties = {}
            if self._model.is_dynamic():
                kernels = 0 if processor.saves_memory else _KERNELS_A_COPY
                properties["CPU_RUNTIME_CACHE_CAPACITY"] = kernels
            compiled = processor.core.compile_model(self._model, "CPU", properties)
            self._idle.put(compiled.create_infer_request())
            self._made += 1
            if self._made == self._most:
                self._model = None


def _fill_in(model: "openvino.Model", weights: Mapping[str, Array]) -> None:
    """Turn every input of a graph but its first into the weights of that name."""
    from openvino import op, utils

    for wanted in model.get_parameters()[1:]:
        if wanted.output(0).get_target_inputs():  # SFace lists inputs that nothing reads
            given = weights.get(wanted.friendly_name)
            if given is None or given.shape != tuple(wanted.shape) or not np.isfinite(given).all():
                raise UnfitWeightsError(f"{wanted.friendly_name} does not fit the network.")
            utils.replace_node(wanted, op.Constant(given.astype(np.float32)))
        model.remove_parameter(wanted)


class OpenVinoSession:
    """An ONNX graph that takes (N, 3, side, side), or with no `side` any size.

    It gets (pixels - mean) / scale. It may be called from several threads. A graph that was
    exported for a fixed `batch` must be given a multiple of that many images. A graph that takes
    its weights as further inputs is given them as `weights`.
    """

    def __init__(
        self,
        graph: bytes,
        side: int | None,
        mean: float = 0,
        scale: float = 1,
        batch: int = 1,
        weights: Mapping[str, Array] | None = None,
    ) -> None:
        self._batch = batch
        self._processor = _processor()
        from openvino import Layout, Type, preprocess

        model = self._processor.core.read_model(graph)
        _fill_in(model, weights or {})
        # An output may have several names. OpenVINO calls its node "<the graph's>/sink_port_0".
        self._outputs = [node.friendly_name.rpartition("/")[0] for node in model.get_results()]
        model.reshape([batch, 3, side or -1, side or -1])
        steps = preprocess.PrePostProcessor(model)
        pixels = steps.input()
        pixels.tensor().set_element_type(Type.u8).set_layout(Layout("NHWC"))
        pixels.model().set_layout(Layout("NCHW"))
        if (mean, scale) != (0, 1):
            pixels.preprocess().convert_element_type(Type.f32).mean(mean).scale(scale)
        most = _LANES
        if self._processor.saves_memory:
            is_costly = len(graph) > _LARGE_GRAPH or side is None
            most = 1 if is_costly else min(2, _LANES)
        self._copies = _Copies(steps.build(), most)

    def __call__(self, images: Array) -> dict[str, Array]:
        """Return the outputs by name for 8-bit images (N, height, width, 3)."""
        batches = images.reshape(-1, self._batch, *images.shape[1:])
        # While other photos fill the cores, lanes would only add switches between threads.
        spread = self._processor.lanes.map if parallel.has_idle_core() else map
        by_batch = spread(self._copies.run, batches)
        by_output = [np.concatenate(parts) for parts in zip(*by_batch, strict=True)]
        return dict(zip(self._outputs, by_output, strict=True))
