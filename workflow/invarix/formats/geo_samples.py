"""What GEO's formats have in common: a platform's table, and its samples' fields."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from invarix.arrays import Floats

# Addresses and dates of release, which say nothing about a sample.
_CLERICAL = ("contact_", "status", "last_update_date", "relation", "series_id", "geo_accession")
_LONGEST_KEY = 60  # a longer text before a colon is a sentence


@dataclass(frozen=True)
class GeoTable:
    """The samples of one platform. Without deposited values, there are no features."""

    platform: str
    samples: dict[str, list[str]]
    features: list[str]
    values: Floats  # samples x features
    title: str = ""
    pubmed: list[str] = field(default_factory=list)
    symbols: dict[str, str] = field(default_factory=dict)
    value_type: str = ""  # a curated dataset says what its values are


def describe_sample(accession: str, entries: Iterable[tuple[str, str]]) -> dict[str, str]:
    """One sample's fields from its (attribute, text) entries.

    Characteristics shift between rows from sample to sample, so each goes by its own `key:`.
    Those without a key are gathered under `characteristics`; repeated keys are joined.
    """
    entries = [(name, " ".join(text.split())) for name, text in entries]
    reserved = {"sample", *(name.removesuffix("_ch1") for name, _ in entries)}
    found: dict[str, list[str]] = {"sample": [accession]}
    for attribute, text in entries:
        if attribute.startswith(_CLERICAL) or not text:
            continue
        name = attribute.removesuffix("_ch1")
        if attribute.startswith("characteristics"):
            key, colon, value = (part.strip() for part in text.partition(":"))
            if colon and 0 < len(key) <= _LONGEST_KEY and not value.startswith("//"):
                channel = name.removeprefix("characteristics")
                name, text = key.lower() + channel, value
                if name in reserved:
                    name = f"characteristics {name}"
        if text not in found.setdefault(name, []):
            found[name].append(text)
    return {name: "; ".join(texts) for name, texts in found.items()}


def as_columns(samples: Sequence[dict[str, str]]) -> dict[str, list[str]]:
    names = dict.fromkeys(name for sample in samples for name in sample)
    return {name: [sample.get(name, "") for sample in samples] for name in names}
