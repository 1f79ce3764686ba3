"""The errors that the command shows without a traceback."""


class MeasurementError(Exception):
    """A script could not be measured. The message is written for the user."""


class TimedOutError(MeasurementError):
    """A script was stopped at the timeout, so it is not known whether it would have failed."""
