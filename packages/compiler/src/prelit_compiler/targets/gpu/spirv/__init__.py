"""SPIR-V for OpenCL and Level Zero."""
