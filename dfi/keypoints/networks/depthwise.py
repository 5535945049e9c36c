"""A depthwise convolution that trains quickly on a CPU."""

from itertools import product
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.grad import conv2d_weight


class _Gradients(torch.autograd.Function):
    """From unstrided convolutions and 3 x 3 tiles of the kernel. oneDNN has no fast code for the
    others' gradients, which took two thirds of a training step."""

    @staticmethod
    def forward(context: Any, x: Tensor, kernel: Tensor, stride: int) -> Tensor:
        context.save_for_backward(x, kernel)
        context.stride = stride
        return functional.conv2d(x, kernel, None, stride, kernel.shape[-1] // 2, groups=len(kernel))

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        (x, kernel), (gradient,), stride = context.saved_tensors, gradients, context.stride
        channels, height, width = x.shape[1:]
        reach = kernel.shape[-1] // 2
        padded, of_kernel = functional.pad(x, [reach] * 4), torch.empty_like(kernel)
        for top, left in product(range(0, 2 * reach, 2), repeat=2):
            window = padded[..., top : top + height + 2, left : left + width + 2]
            of_kernel[..., top : top + 3, left : left + 3] = conv2d_weight(  # type: ignore[no-untyped-call]
                window, (channels, 1, 3, 3), gradient, stride, groups=channels
            )
        spread = torch.zeros_like(x)
        spread[..., ::stride, ::stride] = gradient
        of_x = functional.conv2d(spread, kernel.flip(2, 3), padding=reach, groups=channels)
        return of_x, of_kernel, None


class Depthwise(nn.Conv2d):
    """A depthwise convolution that takes the quicker gradients where they help."""

    def __init__(self, channels: int, kernel: int, stride: int) -> None:
        super().__init__(
            channels, channels, kernel, stride, kernel // 2, groups=channels, bias=False
        )
        self._slow = kernel > 3 or stride > 1

    def forward(self, input: Tensor) -> Tensor:
        """Convolve each channel with its own kernel."""
        if not (self._slow and self.training and input.device.type == "cpu"):
            return super().forward(input)
        output: Tensor = _Gradients.apply(input, self.weight.to(input.dtype), self.stride[0])  # type: ignore[no-untyped-call]
        return output
