"""The exceptions that users are meant to see."""


class InputError(ValueError):
    """The input is wrong or unsupported. The message names the cause."""


class TooLargeError(InputError):
    """The job does not fit this machine or a stated limit."""
