"""Tuples, ranges, lists, dicts, sets and generators, and the functions that consume iterables."""
