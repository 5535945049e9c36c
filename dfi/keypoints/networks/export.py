"""A network as it is served: run by PyTorch, or written as an ONNX graph.

`python -m dfi.keypoints.networks.export` writes the compact network's weightless graph anew.
"""

import io
import warnings

import torch
from torch import Tensor, nn

from dfi.keypoints.networks.base import KeypointNetwork
from dfi.keypoints.points import Array

_OUTPUTS = ("points", "spread", "heatmaps", "hidden")
_PREFIX = "network."  # of the weights' names in a ServedNetwork


class ServedNetwork(nn.Module):
    """Gives a network's outputs as a plain tuple, in the order of `outputs`."""

    def __init__(self, network: KeypointNetwork) -> None:
        super().__init__()
        self.network = network
        self.eval()
        with torch.no_grad():
            sample = self.network(self.example())
        self.outputs = [name for name in _OUTPUTS if getattr(sample, name) is not None]

    def example(self) -> Tensor:
        """Return a batch of blank crops, to trace the network with."""
        return torch.zeros(2, 3, self.network.size, self.network.size)

    def forward(self, crops: Tensor) -> tuple[Tensor, ...]:
        """Run the network on crops (N, 3, size, size)."""
        output = self.network(crops)
        return tuple(getattr(output, name) for name in self.outputs)


class TorchSession:
    """Runs a network in PyTorch, in half precision on a GPU."""

    def __init__(self, network: KeypointNetwork, device: str) -> None:
        self._device = torch.device(device)
        self._served = ServedNetwork(network).to(self._device)

    @torch.inference_mode()
    def __call__(self, images: Array) -> dict[str, Array]:
        """Return the outputs by name for 8-bit crops (N, size, size, 3)."""
        pixels = torch.from_numpy(images).to(self._device).permute(0, 3, 1, 2).float()
        with torch.autocast(self._device.type, torch.float16, enabled=self._device.type == "cuda"):
            outputs = self._served(pixels)
        arrays = [output.float().cpu().numpy() for output in outputs]
        return dict(zip(self._served.outputs, arrays, strict=True))


def to_onnx(network: KeypointNetwork, *, weights: bool = True) -> bytes:
    """Export a network. Without `weights`, the graph takes them as further inputs."""
    served = ServedNetwork(network)
    buffer = io.BytesIO()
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
            export_params=weights,
            do_constant_folding=weights,
            opset_version=17,
            dynamo=False,
        )
    return buffer.getvalue()


def weightless_graph(network: KeypointNetwork) -> bytes:
    """Export a network whose weights are inputs, named as in a model file."""
    import onnx

    model = onnx.load_from_string(to_onnx(network, weights=False))
    for weight in model.graph.input:
        weight.name = weight.name.removeprefix(_PREFIX)
    for node in model.graph.node:
        node.input[:] = [name.removeprefix(_PREFIX) for name in node.input]
    return bytes(model.SerializeToString())


if __name__ == "__main__":
    from dfi.keypoints import cards, model
    from dfi.keypoints.networks import files

    model.COMPACT_GRAPH.write_bytes(weightless_graph(files.load(cards.SHIPPED)))
