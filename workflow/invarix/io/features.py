"""Rules for feature ids: rows that are no genes, ids that became dates, and repeated ids."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import isnan
from pathlib import Path

import numpy as np

from invarix.arrays import Floats
from invarix.dataset import Dataset
from invarix.errors import InputError, listed

_COUNTER_SUMMARIES = (
    *("N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"),  # STAR
    *("no_feature", "ambiguous", "too_low_aQual", "not_aligned", "alignment_not_unique"),  # HTSeq
)
_SUMMARY = re.compile(
    rf"(?:__)?(?:{'|'.join(_COUNTER_SUMMARIES)})|Assigned|Unassigned_\w+"  # featureCounts
    r"|(?i:(?:grand )?totals?:?)|Sum"
)
_SAMPLE_FACTS = re.compile(
    "[Ll]abel|LABEL|[Cc]lass|CLASS|[Tt]arget|y|[Oo]utcome|[Rr]esponse|[Ss]tatus|[Gg]roup"
    "|[Bb]atch|[Aa]ge|[Ss]ex|[Gg]ender"
)
_MONTH = "(?:jan|feb|m[aä]r|mrz|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\\.?"
_DATE = re.compile(
    rf"\d\d?\.?[-/ ]{_MONTH}(?:[-/ ]\d{{2,4}})?|(?:Mar|Sep|Oct|Dec|Feb|Nov|Apr)[- ]\d\d"
    r"|(?:\d{4}-\d\d-\d\d|\d\d?([/.])\d\d?\1(?:\d\d|\d{4}))(?:[ T]0?0:00(?::00)?)?",
    re.IGNORECASE,
)
_SERIAL_DATES = range(36526, 51136)  # a spreadsheet's numbers for the years 2000 to 2039


def tidy_features(matrix: Dataset, where: str | Path) -> Dataset:
    """One feature for each id, and a note of every change."""
    notes = list(matrix.notes)
    name = Path(where).name
    if unnamed := matrix.features.count(""):
        notes.append(f"{name}: left out {unnamed:,} features that have no id.")
    if summaries := list(filter(_SUMMARY.fullmatch, matrix.features)):
        notes.append(f"{name}: left out the summaries {listed(summaries)}, which are no genes.")
    if unnamed or summaries:
        matrix = _without(matrix, {"", *summaries})
    features, values, symbols = matrix.features, matrix.matrix, matrix.symbols
    if not features:
        raise InputError(f"{where}: has no features with an id. Put the ids in the first column.")
    if dates := _dates_among(features):
        features = _numbered_apart(features, set(dates))
        notes.append(
            f"{name}: the ids {listed(dates, 40)} look like gene symbols that a spreadsheet turned "
            "into dates (MARCH1 and MARC1 both become 1-Mar). They are kept apart, and match no "
            "symbol in other data. Export the table again with the ids formatted as text."
        )
    repeated = []
    if len(set(features)) < len(features):
        repeated = [feature for feature, count in Counter(features).items() if count > 1]
        notes.append(f"{name}: averaged the values of each repeated id: {listed(repeated)}.")
        symbol_of = dict(zip(features[::-1], (symbols or [])[::-1], strict=False))
        values, features = merge_rows(values, features)
        symbols = symbols and [symbol_of[feature] for feature in features]
    reading = matrix.reading | ({"averaged": repeated} if repeated else {})
    return Dataset.of(
        values, features, matrix.sample_table, matrix.scale, symbols, notes=notes, reading=reading
    )


def without_sample_fields(
    matrix: Dataset, sheet: Mapping[str, list[str]], where: str | Path
) -> Dataset:
    """A label written as 0 and 1 among the genes would give a perfect, useless classifier.

    A gene that only shares its name with a field, as TP53 may with a mutation status, stays.
    """
    fields = {name.casefold(): cells for name, cells in sheet.items()}
    found = []
    for column, feature in enumerate(matrix.features):
        cells = fields.get(feature.casefold())
        if cells is not None or _SAMPLE_FACTS.fullmatch(feature):
            values = matrix.matrix[:, column]
            coded = not (values % 1 > 0).any()
            if (coded and _SAMPLE_FACTS.fullmatch(feature)) or (cells and _same(values, cells)):
                found.append(feature)
    if not found:
        return matrix
    note = f"{Path(where).name}: left out {listed(found)}: facts about samples, not features."
    return replace(_without(matrix, set(found)), notes=[*matrix.notes, note])


def _same(values: Floats, cells: list[str]) -> bool:
    """Whether the numbers are the cells, or a code for them."""
    pairs = [(v, cell.casefold()) for v, cell in zip(values, cells, strict=False) if not isnan(v)]
    codes, levels = {value for value, _ in pairs}, {cell for _, cell in pairs}
    if len(codes) < len(pairs) and len(codes) <= len(levels) == len(set(pairs)):
        return True
    return all(cell.replace(",", ".").startswith(f"{value:.12g}") for value, cell in pairs)


def _without(matrix: Dataset, unwanted: set[str]) -> Dataset:
    kept = [i for i, feature in enumerate(matrix.features) if feature not in unwanted]
    return matrix.take_features(kept)


def merge_rows(values: Floats, ids: Sequence[str]) -> tuple[Floats, list[str]]:
    """Average the known values of features that share an id, within each sample."""
    positions: dict[str, list[int]] = {}
    for position, feature in enumerate(ids):
        positions.setdefault(feature, []).append(position)
    merged = values.take([group[0] for group in positions.values()], axis=1)
    for column, group in enumerate(positions.values()):
        if len(group) > 1:
            copies = values.take(group, axis=1)
            with np.errstate(invalid="ignore"):
                merged[:, column] = np.nansum(copies, axis=1) / (~np.isnan(copies)).sum(axis=1)
    return merged, list(positions)


def _dates_among(features: list[str]) -> list[str]:
    dates = list(filter(_DATE.fullmatch, features))
    numbers = list(filter(str.isdecimal, features))
    serials = [number for number in numbers if len(number) == 5 and int(number) in _SERIAL_DATES]
    # Among Entrez or clone numbers, a five-digit id is no sign of damage.
    if 2 * len(numbers) <= len(features) and 2 * len(serials) > len(numbers):
        dates += serials
    return list(dict.fromkeys(dates))


def _numbered_apart(features: list[str], dates: set[str]) -> list[str]:
    seen: Counter[str] = Counter()
    names = []
    for feature in features:
        seen[feature] += feature in dates
        names.append(f"{feature} ({seen[feature]})" if seen[feature] > 1 else feature)
    return names
