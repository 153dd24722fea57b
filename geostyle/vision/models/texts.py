"""SigLIP's text tower."""

import threading
from collections.abc import Callable
from pathlib import Path

import torch

from geostyle.core.arrays import FloatArray
from geostyle.vision.devices import Hardware


def quiet_transformers() -> None:
    """It warns of the other tower's unused weights, and draws bars over ours."""
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()


def load_text_encoder(directory: Path, hardware: Hardware) -> Callable[[str], FloatArray]:
    """A function from a text to its unit vector.

    It takes one text at a time, so that no result depends on what else was asked for.
    """
    from transformers import AutoTokenizer, SiglipTextModel

    quiet_transformers()
    model = SiglipTextModel.from_pretrained(directory, dtype=hardware.dtype).to(hardware.device)
    tokenizer = AutoTokenizer.from_pretrained(directory)
    # It was trained on texts padded to the full length, and pools the last position.
    length, tokenizer_lock = model.config.max_position_embeddings, threading.Lock()

    @torch.inference_mode()
    def encode_text(text: str) -> FloatArray:
        with tokenizer_lock:  # a call changes its padding settings
            ids = tokenizer(
                [text], padding="max_length", max_length=length, truncation=True
            ).input_ids
        pooled = model(torch.tensor(ids, device=hardware.device)).pooler_output[0].float()
        return (pooled / pooled.norm()).cpu().numpy()

    return encode_text
