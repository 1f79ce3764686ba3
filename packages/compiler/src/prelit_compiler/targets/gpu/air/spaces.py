"""AIR's address spaces. None contains another, and no cast joins them."""

THREAD, DEVICE, CONSTANT, THREADGROUP = range(4)
