"""What a message offers for a misspelt name."""

from collections.abc import Iterable
from difflib import get_close_matches


def nearest(word: object, choices: Iterable[object]) -> str:
    """A sentence that offers the closest choice, and one that lists them all."""
    by_lower = {str(choice).lower(): str(choice) for choice in choices}
    close = get_close_matches(str(word).lower(), by_lower, n=1, cutoff=0.5)
    guess = f"Did you mean '{by_lower[close[0]]}'? " if close else ""
    return f"{guess}Choose from: {', '.join(by_lower.values())}."
