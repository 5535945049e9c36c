"""A recogniser's ONNX graph as a PyTorch module, so that it can run on a GPU."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from torch import Tensor
from torch.nn import functional

from dfi.keypoints.points import Array
from dfi.runtime import devices


def _conv(x: Tensor, weight: Tensor, bias: Tensor | None = None, **given: Any) -> Tensor:
    top, left, bottom, right = given.get("pads", [0] * 4)
    if (top, left) != (bottom, right):
        x, top, left = functional.pad(x, [left, right, top, bottom]), 0, 0
    strides, dilations = given.get("strides", 1), given.get("dilations", 1)
    return functional.conv2d(
        x, weight, bias, strides, (top, left), dilations, given.get("group", 1)
    )


def _gemm(x: Tensor, weight: Tensor, bias: Tensor | float = 0, **given: Any) -> Tensor:
    product = x @ (weight.T if given.get("transB") else weight)
    return torch.add(given.get("alpha", 1) * product, given.get("beta", 1) * bias)


def _normalise(x: Tensor, *parameters: Tensor, epsilon: float = 1e-5, **_: Any) -> Tensor:
    gain, shift, mean, variance = parameters
    return functional.batch_norm(x, mean, variance, gain, shift, eps=epsilon)


# What SFace and the usual ArcFace networks are made of.
_OPERATORS: dict[str, Callable[..., Tensor]] = {
    "Add": torch.add,
    "Sub": torch.sub,
    "Mul": torch.mul,
    "Relu": torch.relu,
    "PRelu": lambda x, slopes: torch.prelu(x, slopes.flatten().to(x.dtype)),
    "Conv": _conv,
    "Gemm": _gemm,
    "BatchNormalization": _normalise,
    "Dropout": lambda x, *_, **__: x,
    "Flatten": lambda x, axis=1: x.flatten(axis),
}


def _divided(model: onnx.ModelProto) -> tuple[list[onnx.NodeProto], list[onnx.NodeProto]]:
    """The nodes that only prepare weights, such as by dequantising them, and the others."""
    known = {tensor.name for tensor in model.graph.initializer}
    constant, varying = [], []
    for node in model.graph.node:
        if known.issuperset(node.input):
            known.update(node.output)
            constant.append(node)
        else:
            varying.append(node)
    return constant, varying


def runs(graph: bytes) -> bool:
    return all(
        node.op_type in _OPERATORS
        and not any(one.name == "auto_pad" and one.s != b"NOTSET" for one in node.attribute)
        for node in _divided(onnx.load_from_string(graph))[1]
    )


class Session:
    """Called as `runtime.Session` is. On CUDA it works in half precision."""

    def __init__(self, graph: bytes, device: str, mean: float = 0, scale: float = 1) -> None:
        model = onnx.load_from_string(graph)
        constant, varying = _divided(model)
        weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
        for node in constant:
            evaluator = ReferenceEvaluator(node, opsets={"": model.opset_import[0].version})
            values: Any = evaluator.run(None, {name: weights[name] for name in node.input})
            weights.update(zip(node.output, values, strict=True))
        self._weights = {
            name: torch.tensor(np.asarray(weights[name], np.float32), device=device)
            for node in varying
            for name in node.input
            if name in weights
        }
        self._steps = [
            (node, {one.name: helper.get_attribute_value(one) for one in node.attribute})
            for node in varying
        ]
        self._input, self._output = model.graph.input[0].name, model.graph.output[0].name
        self._device, self._mean, self._scale = torch.device(device), mean, scale

    @torch.inference_mode()
    def __call__(self, images: Array) -> dict[str, Array]:
        pixels = torch.tensor(np.ascontiguousarray(images), device=self._device).permute(0, 3, 1, 2)
        values = {self._input: (pixels.float() - self._mean) / self._scale, **self._weights}
        with devices.half_precision(self._device):
            for node, attributes in self._steps:
                inputs = (values[name] for name in node.input)
                values[node.output[0]] = _OPERATORS[node.op_type](*inputs, **attributes)
        return {self._output: values[self._output].float().cpu().numpy()}
