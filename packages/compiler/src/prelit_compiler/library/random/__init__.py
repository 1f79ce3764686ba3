"""Random numbers, in the streams of NumPy and of Python. `prelit_abi.random_sources` lends them."""
