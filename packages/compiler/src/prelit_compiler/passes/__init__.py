"""Passes and analyses on typed IR, one to a file. None of them knows a target."""
