"""SigLIP's image tower, arranged for speed, with a second view that attends to the chest."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional

from geostyle.errors import GeoStyleError
from geostyle.vision.devices import Hardware
from geostyle.vision.models.layers import create_linear

CHEST = (0.14, 0.58, 0.21, 0.79)
"""Top, bottom, left and right of the part of a crop that holds the neck and upper garment."""

MERGES = {0.25: 0.33, 0.5: 0.2, 0.75: 0.1}
"""At each part of the depth, the part of all patches by which the tokens are cut."""

_UNQUANTIZED_LAYERS = (
    2  # their activations have outliers that no rotation reaches, so int8 skips them
)
_CHEST_PENALTY = 0.1  # off the cosine of two tokens, for each that lies in the chest
_EPSILON = 1e-6

Weights = tuple[Tensor, Tensor]


@dataclass(frozen=True)
class _Layer:
    qkv: nn.Module
    proj: nn.Module
    fc1: nn.Module
    fc2: nn.Module
    merge_count: int  # of the tokens that are removed after this layer's attention


class SiglipImages:
    """Maps crops to two unit vectors side by side: SigLIP's embedding, and that of the chest.

    The chest's is SigLIP's own attention pooling over the patches in `CHEST`, so it costs next to
    nothing and still lies in the space of the text embeddings.

    The norms' gains are folded into the weights, and the residual stream is turned by a fixed
    rotation. Neither changes the result, but the rotation spreads out the few huge channels that
    would waste int8's range (as in QuaRot, Ashkboos et al. 2024). With `merge`, tokens that are
    alike and lie outside the chest are averaged on the way (Bolya et al. 2023).
    """

    def __init__(self, directory: Path, hardware: Hardware, merge: bool = True) -> None:
        config = json.loads((directory / "config.json").read_bytes())
        if config.get("model_type") != "siglip":
            raise GeoStyleError(f"{directory} is not a SigLIP model of fixed resolution.")
        self._weights: dict[str, Tensor] = {}
        for path in directory.glob("*.safetensors"):
            with safe_open(path, "pt") as file:
                names = [name for name in file.keys() if name.startswith("vision_model.")]  # noqa: SIM118
                self._weights |= {n.partition(".")[2]: file.get_tensor(n).float() for n in names}
        self.hardware = hardware
        self._create_linear = partial(create_linear, hardware=hardware)
        self._heads = config["vision_config"].get("num_attention_heads", 12)
        filters, bias = self._get_weights("embeddings.patch_embedding")
        positions = self._weights["embeddings.position_embedding.weight"]
        width, self._patch = len(filters), filters.shape[-1]
        self._grid = round(len(positions) ** 0.5)
        self.side = self._grid * self._patch

        noise = torch.randn(width, width, generator=torch.Generator().manual_seed(0))
        # In float32, Q would vary with the number of threads, and int8 would round differently.
        self._rotation: Tensor = torch.linalg.qr(noise.double()).Q.float()
        filters = filters.permute(0, 2, 3, 1).flatten(1)
        self._patch_embed = self._create_linear(*self._fold_output((filters, bias)), quantize=False)
        # bfloat16 has too few digits for the residual stream.
        stream_dtype = torch.float16 if hardware.precision == "float16" else torch.float32
        centred = positions - positions.mean(1, True)
        self._positions = (centred @ self._rotation).to(hardware.device, stream_dtype)

        depth = sum(name.endswith("layer_norm1.weight") for name in self._weights)
        merges = {
            int(at * depth): int(part * len(positions) * merge) for at, part in MERGES.items()
        }
        self._layers = [self._build_layer(index, merges.get(index, 0)) for index in range(depth)]
        centres = (torch.arange(self._grid) + 0.5) / self._grid
        rows, columns = ((centres > low) & (centres < high) for low, high in (CHEST[:2], CHEST[2:]))
        chest = (rows[:, None] & columns).flatten()
        self._patches = torch.stack([torch.ones(len(chest)), chest], dim=1).to(hardware.device)
        self._prepare_pooling()
        del self._weights

    def __call__(self, pixels: Tensor) -> Tensor:
        dtype, grid, patch = self.hardware.dtype, self._grid, self._patch
        tiles = pixels.reshape(-1, grid, patch, grid, patch, 3).transpose(2, 3)
        x = self._patch_embed((tiles.reshape(len(pixels), grid**2, -1) / 127.5 - 1).to(dtype))
        x = x + self._positions
        patches = self._patches.expand(len(x), -1, -1)  # in each token: all, and of the chest
        bias = None  # until tokens are merged, so that attention can use the flash kernel
        for layer in self._layers:
            projected = layer.qkv(_rms_norm(x, dtype)).unflatten(2, (3, self._heads, -1))
            x += layer.proj(self._attend(projected, bias))
            if layer.merge_count:
                keys = projected[:, :, 1].mean(2, dtype=torch.float32)
                x, patches = _merge_tokens(x, patches, keys, layer.merge_count)
                bias = patches[:, None, None, :, 0].log().to(dtype)
            x += layer.fc2(functional.gelu(layer.fc1(_rms_norm(x, dtype))))
        x, views = _rms_norm(x.float(), torch.float32), patches.mT.log()
        if self.hardware.device == "cpu":  # products this small round differently in other batches
            return torch.cat([self._pool(x[[i]], views[[i]]) for i in range(len(x))])
        return self._pool(x, views)

    def _attend(self, projected: Tensor, bias: Tensor | None) -> Tensor:
        """A merged token draws the attention of all the patches that it stands for."""
        q, k, v = projected.permute(2, 0, 3, 1, 4)
        if self.hardware.device == "cpu":  # twice as fast there as the fused kernel, at this size
            scores = q @ k.mT if bias is None else (q @ k.mT).add_(bias)
            attended = scores.softmax(-1, torch.float32).to(v.dtype) @ v
        else:
            attended = functional.scaled_dot_product_attention(q, k, v, bias, scale=1.0)
        return attended.transpose(1, 2).flatten(2)

    def _pool(self, x: Tensor, views: Tensor) -> Tensor:
        """SigLIP's head. It has one query, so tokens are averaged before they are projected."""
        scores = (self._probe @ x.mT)[:, None] + views[:, :, None]  # (batch, view, head, token)
        values = torch.einsum("bvhd,hkd->bvhk", scores.softmax(-1) @ x[:, None], self._values)
        y = self._head_proj(self.hardware.cast_tensor(values.flatten(2)))
        y = y.float() + self._head_fc2(functional.gelu(self._head_fc1(self._norm(y))))
        return functional.normalize(y, dim=-1).flatten(1)

    def _norm(self, y: Tensor) -> Tensor:
        return functional.layer_norm(y, y.shape[-1:], eps=_EPSILON)

    def _get_weights(self, name: str) -> Weights:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]

    def _fold_norm(self, weights: Weights, norm: str) -> Weights:
        (weight, bias), (gain, shift) = weights, self._get_weights(norm)
        return weight * gain, bias + weight @ shift

    def _fold_input(self, weights: Weights, norm: str) -> Weights:
        weight, bias = self._fold_norm(weights, norm)
        return weight @ self._rotation, bias

    def _fold_output(self, weights: Weights) -> Weights:
        """What is written to the stream has zero mean, so that a norm need only scale."""
        weight, bias = weights
        return self._rotation.T @ (weight - weight.mean(0)), (bias - bias.mean()) @ self._rotation

    def _build_layer(self, index: int, merge_count: int) -> _Layer:
        name = f"encoder.layers.{index}"
        q, k, v = (self._get_weights(f"{name}.self_attn.{part}_proj") for part in "qkv")
        scale = (len(q[1]) / self._heads) ** -0.5
        qkv = (torch.cat([q[0] * scale, k[0], v[0]]), torch.cat([q[1] * scale, k[1], v[1]]))
        fc2 = self._fold_output(self._get_weights(f"{name}.mlp.fc2"))
        return _Layer(
            qkv=self._create_linear(*self._fold_input(qkv, f"{name}.layer_norm1")),
            proj=self._create_linear(
                *self._fold_output(self._get_weights(f"{name}.self_attn.out_proj"))
            ),
            fc1=self._create_linear(
                *self._fold_input(self._get_weights(f"{name}.mlp.fc1"), f"{name}.layer_norm2")
            ),
            fc2=self._create_linear(*fc2, quantize=index >= _UNQUANTIZED_LAYERS),
            merge_count=merge_count,
        )

    def _prepare_pooling(self) -> None:
        device, linear = self.hardware.device, self._create_linear
        weights, biases = (
            self._weights[f"head.attention.in_proj_{p}"].chunk(3) for p in ("weight", "bias")
        )
        query = (weights[0] @ self._weights["head.probe"].flatten() + biases[0]).view(
            self._heads, -1
        )
        keys, _ = self._fold_input((weights[1], biases[1]), "post_layernorm")
        values, shift = self._fold_input((weights[2], biases[2]), "post_layernorm")
        probe = torch.einsum("hk,hkd->hd", query, keys.unflatten(0, query.shape))
        self._probe = (probe * query.shape[1] ** -0.5).to(device)
        self._values = values.unflatten(0, query.shape).to(device)
        out, bias = self._get_weights("head.attention.out_proj")
        self._head_proj = linear(out, bias + out @ shift, quantize=False)
        self._head_fc1 = linear(
            *self._fold_norm(self._get_weights("head.mlp.fc1"), "head.layernorm"), quantize=False
        )
        self._head_fc2 = linear(*self._get_weights("head.mlp.fc2"), quantize=False)


def _merge_tokens(x: Tensor, patches: Tensor, keys: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Averages `count` of the even tokens into the odd ones whose keys are most like theirs."""
    keys, in_chest = functional.normalize(keys, dim=-1), patches[..., 1] / patches[..., 0]
    similarity = keys[:, ::2] @ keys[:, 1::2].mT - _CHEST_PENALTY * (
        in_chest[:, ::2, None] + in_chest[:, None, 1::2]
    )
    best, partner = similarity.max(dim=-1)
    order = best.argsort(dim=-1, descending=True, stable=True)
    sources, unmerged = order[:, :count], order[:, count:].sort().values
    sums = torch.cat([x * patches[..., :1], patches], dim=-1)
    even, image = sums[:, ::2], torch.arange(len(x), device=x.device)[:, None]
    into = functional.one_hot(partner[image, sources], x.shape[1] // 2).mT.to(sums.dtype)
    sums = torch.cat([even[image, unmerged], sums[:, 1::2] + into @ even[image, sources]], dim=1)
    return (sums[..., :-2] / sums[..., -2:-1]).to(x.dtype), sums[..., -2:]


def _rms_norm(x: Tensor, dtype: torch.dtype) -> Tensor:
    if x.device.type != "cpu":  # on the CPU, `rms_norm` is slower than this
        return functional.rms_norm(x, x.shape[-1:], eps=_EPSILON).to(dtype)
    size = torch.linalg.vector_norm(x, dim=-1, keepdim=True).clamp_min(_EPSILON)
    return (x * (x.shape[-1] ** 0.5 / size)).to(dtype)
