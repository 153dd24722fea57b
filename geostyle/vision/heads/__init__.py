"""From embeddings to attributes: prompts, trained heads and calibration."""
