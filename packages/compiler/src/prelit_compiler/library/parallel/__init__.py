"""Parallel loops in sequential code on the CPU."""
