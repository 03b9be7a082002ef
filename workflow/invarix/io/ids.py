"""Rules for ids: matching those of two files, and features that are no genes or repeat."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from math import isnan
from pathlib import Path

import numpy as np

from invarix.arrays import Floats
from invarix.dataset import Dataset, take_rows
from invarix.errors import InputError, listed

_COUNTER_SUMMARIES = (
    *("N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"),  # STAR
    *("no_feature", "ambiguous", "too_low_aQual", "not_aligned", "alignment_not_unique"),  # HTSeq
)
_SUMMARY = re.compile(
    rf"(?:__)?(?:{'|'.join(_COUNTER_SUMMARIES)})|Assigned|Unassigned_\w+"  # featureCounts
    r"|(?i:(?:grand )?totals?:?)|Sum"
)
_SAMPLE_FACTS = [
    "label",
    "class",
    "target",
    "y",
    "outcome",
    "response",
    "status",
    "group",
    "batch",
    "age",
    "sex",
    "gender",
]
_MONTH = "(?:jan|feb|m[aä]r|mrz|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\\.?"
_DATE = re.compile(
    rf"\d\d?\.?[-/ ]{_MONTH}(?:[-/ ]\d{{2,4}})?|(?:Mar|Sep|Oct|Dec|Feb|Nov|Apr)[- ]\d\d"
    r"|(?:\d{4}-\d\d-\d\d|\d\d?([/.])\d\d?\1(?:\d\d|\d{4}))(?:[ T]0?0:00(?::00)?)?",
    re.IGNORECASE,
)
_SERIAL_DATES = range(36526, 51136)  # a spreadsheet's numbers for the years 2000 to 2039


def plain(name: str) -> str:
    """A name without case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def respelled(wanted: Sequence[str], present: Collection[str]) -> list[str]:
    """`wanted` as `present` spells it. Ids that only case tells apart, on either side, are kept."""
    exact = set(present)
    if exact.issuperset(wanted):
        return list(wanted)
    spelling = {name.casefold(): name for name in exact}
    uses = Counter(name.casefold() for name in (*exact, *set(wanted)))
    return [
        spelling.get(key, name) if uses[key := name.casefold()] == 2 and name not in exact else name
        for name in wanted
    ]


def locate_samples(
    wanted: Sequence[str] | None, present: Sequence[str], where: str
) -> tuple[list[int], list[str]]:
    """The position of each wanted sample (by default, of all), and a note of those left out."""
    position = {name: i for i, name in enumerate(present)}
    if wanted is None:
        if not present or "" in position:
            raise InputError(
                f"{where}: {'a sample has no id' if present else 'no samples were found'}. "
                "Give a header, a first column of ids, and numbers in the other cells."
            )
        wanted = present[:-1] if is_total(present[-1]) and len(present) > 1 else present
    wanted, counts = respelled(wanted, present), Counter(present)
    if repeated := [name for name in dict.fromkeys(wanted) if counts[name] > 1]:
        raise InputError(
            f"{where}: the sample id {listed(repeated)} appears more than once. "
            "Give each sample its own id, and tie replicates together with `group`."
        )
    spare = sorted(position.keys() - {*wanted, ""}, key=position.__getitem__)
    if missing := [name for name in wanted if name not in position]:
        raise InputError(
            f"{where}: has no sample {listed(missing)}, which the sample sheet lists. "
            f"{_hint(missing, spare)}Correct the id, or take that row out of the sheet."
        )
    notes = [f"{Path(where).name}: left out {listed(spare)}: not among the listed samples."]
    return [position[name] for name in wanted], notes if spare else []


def is_total(name: str) -> bool:
    return plain(name) in ("total", "totals", "grandtotal", "sum")


def _hint(missing: list[str], spare: list[str]) -> str:
    def loose(name: str) -> str:
        return plain(name).removeprefix("x").lstrip("0")  # as R and spreadsheets change ids

    alike = {loose(name): name for name in spare}
    for name in missing:
        if loose(name) in alike:
            return f"It has '{alike[loose(name)]}' where the sheet has '{name}'. "
    return f"It has {listed(spare, 3)}, which the sheet lacks. " if spare else ""


def tidy_features(matrix: Dataset, where: str | Path) -> Dataset:
    """One feature for each id, and a note of every change."""
    name = Path(where).name
    if unnamed := matrix.features.count(""):
        matrix = _without(matrix, {""}, f"{name}: left out {unnamed:,} features that have no id.")
    if found := list(filter(_SUMMARY.fullmatch, matrix.features)):
        note = f"{name}: left out the summaries {listed(found)}, which are no genes."
        matrix = _without(matrix, set(found), note)
    if not matrix.features:
        raise InputError(f"{where}: has no features with an id. Put the ids in the first column.")
    if dates := _dates_among(matrix.features):
        apart = {"feature": _numbered_apart(matrix.features, set(dates))}
        matrix = replace(matrix, feature_table=matrix.feature_table | apart).noting(
            f"{name}: the ids {listed(dates, 40)} look like gene symbols that a spreadsheet turned "
            "into dates (MARCH1 and MARC1 both become 1-Mar). They are kept apart, and match no "
            "symbol in other data. Export the table again with the ids formatted as text."
        )
    if len(set(matrix.features)) == len(matrix.features):
        return matrix
    repeated = [feature for feature, count in Counter(matrix.features).items() if count > 1]
    first = {feature: i for i, feature in reversed(list(enumerate(matrix.features)))}
    return replace(
        matrix,
        matrix=merge_rows(matrix.matrix, matrix.features)[0],
        feature_table=take_rows(matrix.feature_table, sorted(first.values())),
        reading=matrix.reading | {"averaged": repeated},
    ).noting(f"{name}: averaged the values of each repeated id: {listed(repeated)}.")


def without_sample_fields(
    matrix: Dataset, sheet: Mapping[str, list[str]], where: str | Path
) -> Dataset:
    """A label written as 0 and 1 among the genes would give a perfect, useless classifier.

    A gene that only shares its name with a field, as TP53 may with a mutation status, stays.
    """
    fields = {name.casefold(): cells for name, cells in sheet.items()}
    found = []
    suspects = {*fields, *_SAMPLE_FACTS}
    for column, name in enumerate(map(str.casefold, matrix.features)):
        if name in suspects:
            cells = fields.get(name)
            values = matrix.matrix[:, column]
            coded = not (values % 1 > 0).any()
            if (coded and name in _SAMPLE_FACTS) or (cells and _same(values, cells)):
                found.append(matrix.features[column])
    if not found:
        return matrix
    note = f"{Path(where).name}: left out {listed(found)}: facts about samples, not features."
    return _without(matrix, set(found), note)


def _same(values: Floats, cells: list[str]) -> bool:
    """Whether the numbers are the cells, or a code for them."""
    pairs = [(v, cell.casefold()) for v, cell in zip(values, cells, strict=False) if not isnan(v)]
    codes, levels = {value for value, _ in pairs}, {cell for _, cell in pairs}
    if len(codes) < len(pairs) and len(codes) <= len(levels) == len(set(pairs)):
        return True
    return all(cell.replace(",", ".").startswith(f"{value:.12g}") for value, cell in pairs)


def _without(matrix: Dataset, unwanted: set[str], note: str) -> Dataset:
    kept = [i for i, feature in enumerate(matrix.features) if feature not in unwanted]
    return matrix.take_features(kept).noting(note)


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
