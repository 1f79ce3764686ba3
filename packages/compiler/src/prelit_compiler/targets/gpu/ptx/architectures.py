"""The GPUs that PTX can be written for. A warm start reads this, so it imports nothing."""

#: Compute capabilities, oldest first. PTX for one also runs on every later one. LLVM marks it with
#: the oldest version that knows the GPU, so any driver that knows the GPU takes it.
CAPABILITIES = (70, 72, 75, 80, 86, 87, 89, 90, 100, 103, 110, 120, 121)


def target_name(variant: str | None) -> str:
    """The full name of "cuda:variant". Plain "cuda" is the oldest, which runs everywhere."""
    variants = [f"sm_{capability}" for capability in CAPABILITIES]
    if variant is not None and variant not in variants:
        raise ValueError(f"there is no CUDA target {variant!r}; choose from {', '.join(variants)}")
    return f"cuda:{variant or variants[0]}"
