"""Linear layers in each precision, and the quantization of weights to int8."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from geostyle.vision.devices import Hardware, has_cpu_feature

UINT8_ZERO_POINT = 128
"""oneDNN is fast only on unsigned inputs, so signed activations are stored with this offset."""


def create_linear(
    weight: Tensor, bias: Tensor, hardware: Hardware, quantize: bool = True
) -> nn.Module:
    """A linear layer on `hardware`. With `quantize=False` it stays in floating point."""
    if hardware.precision == "int8" and quantize:
        return _Int8Linear(weight, hardware.cast_tensor(bias))
    layer = nn.Linear(weight.shape[1], len(weight), device="meta")
    layer.weight, layer.bias = (
        nn.Parameter(hardware.cast_tensor(x), False) for x in (weight, bias)
    )
    return layer


def quantize_weight(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Return int8 values in the shape of `weight`, (outputs, inputs, ...), and each output's scale."""
    limit = weight.abs().flatten(1).amax(dim=1)
    # Without VNNI, the products of two adjacent inputs are summed in 16 bits, and must not overflow.
    if not has_cpu_feature("avx512_vnni"):
        inputs_last = weight.movedim(1, -1)
        pairs = functional.pad(inputs_last, (0, weight.shape[1] % 2)).unflatten(-1, (-1, 2))
        limit = limit.maximum(pairs.sum(dim=-1).abs().flatten(1).amax(dim=1))
    scale = limit.clamp_min(1e-12) / 127
    return (weight / scale.view(-1, *[1] * (weight.ndim - 1))).round().to(torch.int8), scale


def quantize_activations(x: Tensor, scale: Tensor | float) -> Tensor:
    """Return `x / scale + UINT8_ZERO_POINT` as uint8. The quotient must fit int8."""
    return (x / scale).round_().to(torch.int8).view(torch.uint8).bitwise_xor_(UINT8_ZERO_POINT)


class _Int8Linear(nn.Module):
    """Weights are scaled for each output and inputs for each row.

    So it needs no calibration data, and a row's result does not depend on the rest of its batch.
    """

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        values, scale = quantize_weight(weight)
        packed = torch.ops.onednn.qlinear_prepack(values, [196, weight.shape[1]])
        self._weight = (packed, scale, torch.zeros(len(weight), dtype=torch.long))
        self._bias = bias

    def forward(self, x: Tensor) -> Tensor:
        dtype = self._bias.dtype
        scale = (x.abs().amax(dim=-1, keepdim=True).clamp_min(1e-6) / 126).to(dtype)
        inputs = (quantize_activations(x, scale), 1.0, UINT8_ZERO_POINT)
        y = torch.ops.onednn.qlinear_pointwise(
            *inputs, *self._weight, None, 1.0, 0, dtype, "none", [], ""
        )
        return torch.addcmul(self._bias, y, scale, out=y)
