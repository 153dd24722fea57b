"""A timm ResNet for inference: each convolution is fused with its norm, residual sum and ReLU."""

from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.backends import cudnn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_weights

from geostyle.vision.devices import Hardware
from geostyle.vision.models.layers import UINT8_ZERO_POINT, quantize_activations, quantize_weight

FUSIBLE_RESNETS = ("resnet50", "resnet101")
"""The timm architectures that consist of a stem and plain bottleneck blocks."""

_INPUT_SCALE = 2.65 / 127  # pixels that are normalized by ImageNet's statistics lie within ±2.65


def fold_batch_norms(model: nn.Module) -> None:
    """Fold each batch norm into the convolution that its parent lists just before it."""
    for parent in list(model.modules()):
        children: list[tuple[str, Any]] = list(parent.named_children())
        for (_, conv), (name, norm) in pairwise(children):
            if isinstance(conv, nn.Conv2d) and type(norm).__name__.endswith("BatchNorm2d"):
                statistics = (norm.running_mean, norm.running_var, getattr(norm, "eps", 1e-5))
                conv.weight, conv.bias = fuse_conv_bn_weights(
                    conv.weight, conv.bias, *statistics, norm.weight, norm.bias
                )
                setattr(parent, name, nn.Identity())


class FusedResNet(nn.Module):
    """Maps normalized images, whose sides are multiples of 4, to a list of the last feature map.

    The norms of `network` must be folded already. In int8, the range of each layer's output is
    that which it has on `calibration_images`.
    """

    def __init__(self, network: Any, hardware: Hardware, calibration_images: Tensor) -> None:
        super().__init__()
        self._dtype = hardware.dtype
        is_int8 = hardware.precision == "int8"
        conv_class = _Int8Conv if is_int8 else _Conv
        self._stem = conv_class(network.conv1, hardware)
        self._blocks = [
            _Bottleneck(
                conv_class(block.conv1, hardware),
                conv_class(block.conv2, hardware),
                conv_class(block.conv3, hardware),
                block.downsample and conv_class(block.downsample[0], hardware, relu=False),
            )
            for stage in (network.layer1, network.layer2, network.layer3, network.layer4)
            for block in stage
        ]
        if is_int8:
            # Sums round differently in other numbers of threads, and the scales must not.
            thread_count = torch.get_num_threads()
            torch.set_num_threads(1)
            self._run_layers(_Activations(calibration_images))
            torch.set_num_threads(thread_count)

    def forward(self, images: Tensor) -> list[Tensor]:
        features = self._run_layers(self._stem.convert_input(images))
        return [features.values.to(self._dtype) * features.scale]

    def _run_layers(self, x: "_Activations") -> "_Activations":
        x = self._stem(x)
        x = x._replace(values=_max_pool(x.values))
        for conv1, conv2, conv3, downsample in self._blocks:
            x = conv3(conv2(conv1(x)), downsample(x) if downsample else x)
        return x


class _Activations(NamedTuple):
    """The real values are `(values - zero_point) * scale`."""

    values: Tensor
    scale: float = 1.0
    zero_point: int = 0


class _Conv:
    """Computes `relu(conv(x) + residual)` in floating point; on CUDA, in one kernel."""

    def __init__(self, conv: Any, hardware: Hardware, relu: bool = True) -> None:
        weight, self._bias = (hardware.cast_tensor(x.detach()) for x in (conv.weight, conv.bias))
        self._weight = weight.contiguous(memory_format=torch.channels_last)
        self._geometry = (conv.stride, conv.padding, conv.dilation, conv.groups)
        self._relu = relu
        self._use_cudnn = (
            relu
            and self._weight.dtype == torch.float16
            and cudnn.is_acceptable(self._weight)
            and not torch.version.hip
        )

    def convert_input(self, images: Tensor) -> _Activations:
        return _Activations(images)

    def __call__(self, x: _Activations, residual: _Activations | None = None) -> _Activations:
        weight, bias, geometry = self._weight, self._bias, self._geometry
        if self._use_cudnn and residual:
            y = torch.cudnn_convolution_add_relu(
                x.values, weight, residual.values, 1, bias, *geometry
            )
        elif self._use_cudnn:
            y = torch.cudnn_convolution_relu(x.values, weight, bias, *geometry)
        else:
            y = functional.conv2d(x.values, weight, bias, *geometry)
            y = y.add_(residual.values) if residual else y
            y = y.relu_() if self._relu else y
        return _Activations(y)


class _Int8Conv(_Conv):
    """The same from uint8 to uint8. Its first call, in float32, calibrates and quantizes it."""

    def __init__(self, conv: Any, hardware: Hardware, relu: bool = True) -> None:
        super().__init__(conv, Hardware(hardware.device, "float32"), relu)
        self._packed_weight: tuple[Tensor, ...] = ()

    def convert_input(self, images: Tensor) -> _Activations:
        values = quantize_activations(images, _INPUT_SCALE)
        return _Activations(values, _INPUT_SCALE, UINT8_ZERO_POINT)

    def __call__(self, x: _Activations, residual: _Activations | None = None) -> _Activations:
        if not self._packed_weight:
            y = super().__call__(x, residual)
            self._calibrate(x.values, y.values)
            return y
        operands, output = (*x, *self._packed_weight), (self._scale, self._zero_point)
        options = (self._bias, *self._geometry, *output, None)
        activation: tuple[object, ...] = ("relu" if self._relu else "none", [], "")
        if residual:  # the result overwrites `residual.values`
            values = torch.ops.onednn.qconv2d_pointwise.binary(
                *operands, residual.values, *options, *residual[1:], "sum", 1.0, *activation
            )
        else:
            values = torch.ops.onednn.qconv_pointwise(*operands, *options, *activation)
        return _Activations(values, *output)

    def _calibrate(self, x: Tensor, y: Tensor) -> None:
        self._zero_point = 0 if self._relu else UINT8_ZERO_POINT
        self._scale = max(float(y.abs().max()), 1e-6) / (255 - self._zero_point)
        values, scale = quantize_weight(self._weight)
        zero_point = UINT8_ZERO_POINT if x.min() < 0 else 0
        packed = torch.ops.onednn.qconv_prepack(
            values, scale, 1.0, zero_point, *self._geometry, [1, *x.shape[1:]]
        )
        self._packed_weight = (packed, scale, torch.zeros(len(scale), dtype=torch.long))


class _Bottleneck(NamedTuple):
    conv1: _Conv
    conv2: _Conv
    conv3: _Conv
    downsample: _Conv | None


def _max_pool(x: Tensor) -> Tensor:
    """`max_pool2d(x, 3, 2, 1)` for even sides. torch's also computes indices, and fails on uint8."""
    rows = torch.maximum(x[:, :, ::2], x[:, :, 1::2])
    rows[:, :, 1:].clamp_min_(x[:, :, 1:-1:2])
    pooled = torch.maximum(rows[..., ::2], rows[..., 1::2])
    pooled[..., 1:].clamp_min_(rows[..., 1:-1:2])
    return pooled
