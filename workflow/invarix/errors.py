"""What a message offers for a misspelt name.

Failures that commands show as one message, without a traceback.
"""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class InvarixError(Exception):
    """A failure that the message explains in full."""


class InputError(InvarixError, ValueError):
    """Bad input. The message names the file, the place in it and the mend."""


class CertificateError(InvarixError, ArithmeticError):
    """A solver could not prove that its answer is optimal."""


def listed(names: Sequence[str], most: int = 5) -> str:
    """Names for a message."""
    shown = ", ".join(f"'{name[:80]}'" for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def nearest(word: object, choices: Iterable[object]) -> str:
    """A sentence that offers the closest choice, and one that lists them all."""
    by_lower = {str(choice).lower(): str(choice) for choice in choices}
    close = get_close_matches(str(word).lower(), by_lower, n=1, cutoff=0.5)
    guess = f"Did you mean '{by_lower[close[0]]}'? " if close else ""
    return f"{guess}Choose from: {', '.join(by_lower.values())}."
