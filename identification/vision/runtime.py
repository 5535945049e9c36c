"""ONNX Runtime, which runs every network on the CPU."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from identification.vision.points import Array


class Session:
    """A graph with one input. It may be called from several threads."""

    def __init__(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        # Three graphs take turns on the same cores; one's idle threads must not spin.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._input = self._session.get_inputs()[0].name
        self._outputs = [output.name for output in self._session.get_outputs()]

    def __call__(self, images: Array) -> dict[str, Array]:
        """Outputs by name for images (N, height, width, 3)."""
        batch = np.ascontiguousarray(images.transpose(0, 3, 1, 2), dtype=np.float32)
        return dict(zip(self._outputs, self._session.run(None, {self._input: batch}), strict=True))


@lru_cache(maxsize=4)
def open_zoo_model(path: Path, free_axes: tuple[int, ...]) -> Session:
    """Load an OpenCV Zoo file with its weights as plain constants and these input axes freed."""
    model = onnx.load(path)
    graph = model.graph
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    kept = []
    for node in graph.node:
        if node.op_type == "DequantizeLinear":  # which the runtime would repeat on every call
            constants = {node.output[0]: _dequantised(node, weights)}
        elif node.op_type == "PRelu":
            nodes, constants = _prelu_as_convolutions(node, weights[node.input[1]])
            kept += nodes
        else:
            kept.append(node)
            continue
        weights.update(constants)
        graph.initializer.extend(numpy_helper.from_array(x, name) for name, x in constants.items())
    del graph.node[:], graph.input[1:], graph.value_info[:]
    graph.node.extend(kept)
    for axis in free_axes:
        graph.input[0].type.tensor_type.shape.dim[axis].dim_param = f"axis{axis}"
    for output in graph.output:
        output.type.tensor_type.ClearField("shape")
    return Session(model.SerializeToString())


def _dequantised(node: onnx.NodeProto, weights: dict[str, Array]) -> Array:
    values, *blocks = (weights[name].astype(np.float32) for name in node.input)
    attributes = {attribute.name: attribute.i for attribute in node.attribute}
    axis = attributes["axis"]
    scale, zero = (block.repeat(attributes["block_size"], axis) for block in blocks)
    whole = tuple(slice(side) for side in values.shape)  # the last block may be a partial one
    return np.asarray((values - zero[whole]) * scale[whole])


def _prelu_as_convolutions(
    node: onnx.NodeProto, slopes: Array
) -> tuple[list[onnx.NodeProto], dict[str, Array]]:
    """x + (1 - slope) * relu(-x). The runtime's own PRelu takes over half of SFace's time."""
    x, y = node.input[0], node.output[0]
    gain = (1 - slopes).reshape(-1, 1, 1, 1)
    nodes = [
        helper.make_node("Conv", [x, f"{y}/minus"], [f"{y}/negated"], group=len(gain)),
        helper.make_node("Relu", [f"{y}/negated"], [f"{y}/below"]),
        helper.make_node("Conv", [f"{y}/below", f"{y}/gain"], [f"{y}/lift"], group=len(gain)),
        helper.make_node("Add", [f"{y}/lift", x], [y]),
    ]
    return nodes, {f"{y}/minus": -np.ones_like(gain), f"{y}/gain": gain}
