"""Random kernels, and comparing a back-end with the interpreter on them."""
