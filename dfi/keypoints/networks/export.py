"""A network as it is served: tensors in, tensors out, and the same as an ONNX graph."""

import io
import warnings

import torch
from torch import Tensor, nn

from dfi.keypoints.networks.base import KeypointNetwork


class Served(nn.Module):
    def __init__(self, network: KeypointNetwork) -> None:
        super().__init__()
        self.network = network
        with torch.no_grad():
            sample = self.network(self.example())
        fields = ("points", "spread", "heatmaps", "hidden")
        self.outputs = [name for name in fields if getattr(sample, name) is not None]
        self.eval()

    def example(self) -> Tensor:
        return torch.zeros(2, 3, self.network.size, self.network.size)

    def forward(self, crops: Tensor) -> tuple[Tensor, ...]:
        output = self.network(crops)
        return tuple(getattr(output, name) for name in self.outputs)


def to_onnx(network: KeypointNetwork) -> bytes:
    served, buffer = Served(network), io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but takes a second where the new one takes many.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            served,
            (served.example(),),
            buffer,  # type: ignore[arg-type]
            input_names=["crops"],
            output_names=served.outputs,
            dynamic_axes={name: {0: "faces"} for name in ("crops", *served.outputs)},
            opset_version=17,
            dynamo=False,
        )
    return buffer.getvalue()
