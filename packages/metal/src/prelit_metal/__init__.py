"""The Metal back-end, for Apple's GPUs. It has not run on one: see docs/gpu.md."""
