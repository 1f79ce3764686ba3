"""Benchmarks that asv tracks across commits. Those named `track_count_*` have no noise."""
