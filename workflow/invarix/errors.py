"""Failures that commands show as one message, without a traceback."""


class InvarixError(Exception):
    """A failure that the message explains in full."""


class InputError(InvarixError, ValueError):
    """Bad input. The message names the file, the place in it and the mend."""


class CertificateError(InvarixError, ArithmeticError):
    """A solver could not prove that its answer is optimal."""
