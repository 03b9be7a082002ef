"""Failures that commands show as one message, without a traceback, and words for them."""

import errno
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

DISK_FULL = "The disk is full."


class InvarixError(Exception):
    """A failure that the message explains in full."""


class InputError(InvarixError, ValueError):
    """Bad input. The message names the file, the place in it and the mend."""


class CertificateError(InvarixError, ArithmeticError):
    """A solver could not prove that its answer is optimal."""


def in_plain_words(error: Exception) -> str:
    """The message of one of our errors, or of a refusal by the system."""
    if isinstance(error, MemoryError):
        return "There is not enough memory. On a cluster, raise the job's `mem_mb`."
    if not isinstance(error, OSError) or not error.errno:
        return str(error)
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"{DISK_FULL} Free some space, and give the same command again to go on."
    path = error.filename or "A file"
    if error.errno == errno.EROFS:
        return f"{path} cannot be written, because its folder is read-only. Use another folder."
    if error.errno in (errno.EACCES, errno.EPERM):
        return f"{path}: you lack the permission. Change that, or use another folder."
    return f"{path}: {error.strerror}."


def listed(names: Sequence[str], most: int = 5) -> str:
    """Names for a message."""
    shown = ", ".join(f"'{name[:80]}'" for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def printable(text: str) -> str:
    """With spaces for the line breaks and control characters that a user's text may bring."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def nearest(word: object, choices: Iterable[object]) -> str:
    """A sentence that offers the closest choice, and one that lists them all."""
    by_lower = {str(choice).lower(): str(choice) for choice in choices}
    close = get_close_matches(str(word).lower(), by_lower, n=1, cutoff=0.5)
    guess = f"Did you mean '{by_lower[close[0]]}'? " if close else ""
    return f"{guess}Choose from: {', '.join(by_lower.values())}."
