"""One module for each sub-command, imported only when it is chosen.

A module's docstring is its `--help` text. It defines `add_arguments(parser)` and `run(options)`,
which returns the exit status or raises `MeasurementError`.
"""
