"""Passes that change or check typed IR, one to a file. None of them knows a target."""
