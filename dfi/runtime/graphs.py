"""Preparing ONNX graphs for a runtime."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from dfi.keypoints.points import Array

if TYPE_CHECKING:  # the web process needs no ONNX
    from onnx import ModelProto


def parse(graph: bytes) -> "ModelProto":
    """Read a graph whose only input is its first. Older exporters list the weights there too."""
    import onnx

    model = onnx.load_from_string(graph)
    del model.graph.input[1:]
    return model


def with_weights(graph: bytes, weights: Mapping[str, Array]) -> bytes | None:
    """Fill in the weights of a graph that takes them as inputs. Return None if they do not fit."""
    import onnx

    model = onnx.load_from_string(graph)
    for wanted in model.graph.input[1:]:
        shape = tuple(side.dim_value for side in wanted.type.tensor_type.shape.dim)
        given = weights.get(wanted.name)
        if given is None or given.shape != shape or not np.isfinite(given).all():
            return None
        tensor = onnx.numpy_helper.from_array(given.astype(np.float32), wanted.name)
        model.graph.initializer.append(tensor)
    return bytes(model.SerializeToString())
