"""PTX, for NVIDIA GPUs."""
