"""What invalidates the assets that depend on the embedding model."""

from geostyle.settings import Settings
from resources.inference.model_registry import Weights


def siglip_state(settings: Settings, weights: Weights) -> object:
    return weights.state(settings.vision.model), settings.vision.merge_tokens
