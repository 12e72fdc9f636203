"""Failures that a user reads as one message, with no traceback."""


class DinflowError(Exception):
    """A step failed."""

    exit_status = 1


class InputError(DinflowError):
    """The settings or the data are at fault, so a retry cannot help. Names the cause and the mend."""

    exit_status = 2
