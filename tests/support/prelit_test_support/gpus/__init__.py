"""Stand-ins on which the GPU back-ends run without a GPU. `environments` sets each one up."""
