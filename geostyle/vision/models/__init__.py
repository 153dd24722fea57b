"""The pretrained networks, arranged for inference."""
