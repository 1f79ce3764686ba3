"""Tuples, ranges, captured lists and dicts, and the functions that consume iterables."""
