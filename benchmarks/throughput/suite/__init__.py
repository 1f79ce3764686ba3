"""The kernels of the throughput table: `problems` has their data, and `with_*` their code."""
