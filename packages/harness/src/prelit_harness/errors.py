"""The one error that the command shows without a traceback."""


class MeasurementError(Exception):
    """A script could not be measured. The message is written for the user."""
