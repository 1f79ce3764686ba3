"""Benchmarks. Run each from the repository's root, as in `python -m benchmarks.startup.starts`.

`python -m benchmarks` prints the tables of startup/, compile/ and throughput/. The `test_*` files
are microbenchmarks, for pytest-benchmark.
"""
