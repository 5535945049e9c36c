"""MobileNetV3-Large (Howard et al. 2019) without its classifier.

Attributes carry timm's names, so that its ImageNet weights load as they are.
"""

from torch import Tensor, nn
from torch.nn import functional

from dfi.keypoints.networks.depthwise import Depthwise

# For each stage, its blocks: kernel, expanded channels, output channels, squeezed channels.
_STAGES = (
    ((3, 64, 24, 0), (3, 72, 24, 0)),
    ((5, 72, 40, 24), (5, 120, 40, 32), (5, 120, 40, 32)),
    ((3, 240, 80, 0), (3, 200, 80, 0), (3, 184, 80, 0), (3, 184, 80, 0)),
    ((3, 480, 112, 120), (3, 672, 112, 168)),
    ((5, 672, 160, 168), (5, 960, 160, 240)),
)
_STRIDES = (2, 2, 2, 1, 2)


def conv(inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> nn.Conv2d:
    """Make a convolution without bias that keeps the size, apart from its stride."""
    return nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)


class _Excite(nn.Module):
    def __init__(self, channels: int, squeezed: int) -> None:
        super().__init__()
        self.conv_reduce = nn.Conv2d(channels, squeezed, 1)
        self.conv_expand = nn.Conv2d(squeezed, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        summary = self.conv_reduce(functional.adaptive_avg_pool2d(x, 1)).relu()
        return x * functional.hardsigmoid(self.conv_expand(summary))


class _FirstBlock(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv_dw, self.bn1 = conv(16, 16, 3, groups=16), nn.BatchNorm2d(16)
        self.conv_pw, self.bn2 = conv(16, 16), nn.BatchNorm2d(16)

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.bn2(self.conv_pw(self.bn1(self.conv_dw(x)).relu_()))
        return x + y


class _Block(nn.Module):
    def __init__(self, inputs: int, shape: tuple[int, ...], stride: int, hard: bool) -> None:
        super().__init__()
        kernel, wide, outputs, squeezed = shape
        self.conv_pw, self.bn1 = conv(inputs, wide), nn.BatchNorm2d(wide)
        self.conv_dw, self.bn2 = Depthwise(wide, kernel, stride), nn.BatchNorm2d(wide)
        self.se = _Excite(wide, squeezed) if squeezed else nn.Identity()
        self.conv_pwl, self.bn3 = conv(wide, outputs), nn.BatchNorm2d(outputs)
        self.act = nn.Hardswish() if hard else nn.ReLU(inplace=True)
        self.residual = stride == 1 and inputs == outputs

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.act(self.bn1(self.conv_pw(x)))
        out: Tensor = self.bn3(self.conv_pwl(self.se(self.act(self.bn2(self.conv_dw(y))))))
        return x + out if self.residual else out


class Trunk(nn.Module):
    """Gives features at strides 4, 8, 16 and 32."""

    CHANNELS = (24, 40, 112, 160)

    def __init__(self) -> None:
        super().__init__()
        self.conv_stem, self.bn1 = conv(3, 16, 3, 2), nn.BatchNorm2d(16)
        self.blocks = nn.ModuleList([nn.Sequential(_FirstBlock())])
        inputs = 16
        for number, (shapes, stride) in enumerate(zip(_STAGES, _STRIDES, strict=True)):
            stage = nn.Sequential()
            for shape in shapes:
                stage.append(_Block(inputs, shape, 1 if len(stage) else stride, hard=number >= 2))
                inputs = shape[2]
            self.blocks.append(stage)

    def freeze(self, stages: int) -> None:
        """Stop the stem and the first stages from learning, their batch statistics included."""
        for layer in (self.conv_stem, self.bn1, *self.blocks[:stages]):
            layer.requires_grad_(False).eval()

    def forward(self, x: Tensor) -> list[Tensor]:
        """Return the features at the four strides."""
        x = functional.hardswish(self.bn1(self.conv_stem(x)))
        features = []
        for stage in self.blocks:
            x = stage(x)
            features.append(x)
        return [features[stage] for stage in (1, 2, 4, 5)]
