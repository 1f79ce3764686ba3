"""Targets: `interface` says what one supplies, and each has a folder."""
