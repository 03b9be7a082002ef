"""Look up and compare sample fields as people type them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from invarix.dataset import Columns
from invarix.errors import InputError, nearest
from invarix.io.ids import plain

_BLANK = re.compile(
    r"|n/?a|n\.a\.?|#n/a|#[a-z/0]+[!?]|<na>|nan|\?+|\.|'-+|---+|pending|tbd|restrictedaccess"
    r"|missing(value|data|:.*)?|no(data|info(rmation)?)|unavailable"
    r"|not[_.]?(available|reported|evaluated|specified|collected|provided|recorded|determined"
    r"|assessed|tested|done|known|given|stated|allowedtocollect)(\(.*\))?"
    r"|\[(n/?a|not\w+|unknown|discrepancy|pending|completed|redacted)\]"
)
# A genotype, a treatment, a healthy control's stage, or no value.
_DOUBTFUL = re.compile(
    r"--?|[\u2013\u2014]|null|none|unknown|unk|un(determined|specified)|not_?applicable|n[./]d\.?"
    r"|-9+|999+"
)
_AFFIXES = re.compile(
    r"^!?Sample_(?=[a-z])|^characteristics_ch1\.\d+\.|[_:.]ch1$"
    r"|^(?i:characteristics|factor.?value|comment) *[\[.]"
)


@lru_cache(4096)
def fold(text: str) -> str:
    """What is left of a value when case, spaces and the .0 of a whole number do not count."""
    plain = "".join(unicodedata.normalize("NFKC", text).split()).casefold()
    return re.sub(r"^(-?\d+)\.0+$", r"\1", plain)


def is_blank(text: str) -> bool:
    return bool(_BLANK.fullmatch(fold(text)))


def may_be_blank(text: str) -> bool:
    return is_blank(text) or bool(_DOUBTFUL.fullmatch(fold(text)))


def unify(values: Sequence[str]) -> list[str]:
    """Give values that differ only in case or spaces their commonest spelling."""
    tidy = [" ".join(value.split()) for value in values]
    counts = Counter(tidy)
    spelling: dict[str, str] = {}
    for value in sorted(counts, key=lambda value: (-counts[value], value)):
        spelling.setdefault(fold(value), value)
    return [spelling[fold(value)] for value in tidy]


def column(fields: Columns, name: str, setting: str, place: str) -> list[str]:
    """The field that a setting names."""
    if name in fields:
        return fields[name]
    for loosely in (fold, plain, _bare_name):
        alike = [field for field in fields if loosely(field) == loosely(name)]
        if alike and all(fields[field] == fields[alike[0]] for field in alike):
            return fields[alike[0]]
    raise InputError(f"{place} has no field '{name}' for `{setting}:`. {nearest(name, fields)}")


def _bare_name(name: str) -> str:
    """Without punctuation, and what GEO, its clients and SDRF files put around a field."""
    return plain(_AFFIXES.sub("", name))


def tally(values: Iterable[str], limit: int = 8) -> str:
    """Values with their counts, commonest first."""
    counts = sorted(Counter(values).items(), key=lambda item: (-item[1], item[0]))
    shown = ", ".join(f"'{value[:80]}' ({count})" for value, count in counts[:limit]) or "nothing"
    return shown if len(counts) <= limit else f"{shown} and {len(counts) - limit} more"
