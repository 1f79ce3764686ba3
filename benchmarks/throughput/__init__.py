"""What compiled kernels cost to launch and to run."""
