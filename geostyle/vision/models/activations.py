"""What a ResNet's channels say of an image, kept so that any threshold can be applied later."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, fx, nn

from geostyle.errors import GeoStyleError
from geostyle.vision.devices import Hardware
from geostyle.vision.models.backbones import Backbone

GRID_PART = 20
"""§2.1's second threshold: a channel must exceed t1 on this fraction of its grid."""


class Activations:
    """For each chosen layer in turn: each channel's largest absolute output, then the value that
    a twentieth of its grid reaches.

    Layers are the convolutions in the order in which the network runs them, from 1, leaving out
    the shortcuts' projections. So a ResNet-50 has 49. Nothing after the last one is computed.
    """

    def __init__(self, directory: Path, hardware: Hardware, layers: Sequence[int]) -> None:
        from torch.fx.experimental.optimization import fuse

        self._backbone = Backbone(directory, hardware)
        self.hardware, self.side = hardware, self._backbone.side
        network = fx.symbolic_trace(self._backbone.network)
        convolutions = [
            node
            for node in network.graph.nodes
            if node.op == "call_module"
            and isinstance(network.get_submodule(node.target), nn.Conv2d)
            and "downsample" not in node.target
        ]
        if max(layers) > len(convolutions):
            raise GeoStyleError(
                f"The catalog model has {len(convolutions)} layers, not {max(layers)}."
            )
        chosen = tuple(convolutions[layer - 1] for layer in layers)
        self.channels = [network.get_submodule(node.target).out_channels for node in chosen]
        network.graph.output_node().args = (chosen,)
        network.graph.eliminate_dead_code()
        network.delete_all_unused_submodules()
        network.recompile()
        self._network = fuse(network, no_trace=True).to(hardware.dtype)

    def __call__(self, pixels: Tensor) -> Tensor:
        parts = []
        for output in self._network(self.hardware.cast_tensor(self._backbone.normalize(pixels))):
            grid = output.flatten(2).abs().float().contiguous()
            top = grid.topk(-(-grid.shape[2] // GRID_PART), sorted=False).values
            parts += [top.amax(2), top.amin(2)]
        sizes = torch.tensor([len(self.channels), *self.channels], device=pixels.device)
        return torch.cat([sizes.expand(len(pixels), -1), *parts], dim=1)
