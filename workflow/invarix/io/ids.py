"""Rules for ids: matching those of two files, and features that are no genes or repeat."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np

from invarix.dataset import Dataset
from invarix.errors import InputError, listed

ROW_NAMES = "row names"  # the name given to a first column that has none
_COUNTER_SUMMARIES = (
    *("N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"),  # STAR
    *("no_feature", "ambiguous", "too_low_aQual", "not_aligned", "alignment_not_unique"),  # HTSeq
)
_SUMMARY = re.compile(r"(?i:(?:grand )?totals?|mean|average|median|std?\.? ?dev|sum):?|SD")
_NO_GENES_ROW = re.compile(
    rf"(?:__)?(?:{'|'.join(_COUNTER_SUMMARIES)})|Assigned|Unassigned_\w+"  # featureCounts
    rf"|(?:POS|NEG)_[A-H](?:\([\d.]+\))?|EWEIGHT|{_SUMMARY.pattern}"  # NanoString's spike-ins, PCL
    r"|(?:NA|---|X\.{3})\.\d+"  # no ids, after R has made them unique
)
BLANK = frozenset(
    {"", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "null", "NULL", "None"}
)
NO_GENE = BLANK - {"na", "n/a"} | {"-", "--", "---", ".", "?"}
_FILE_ENDING = re.compile(
    r"(?i)([._]?Aligned.*|\.(markdup\.)?sorted)?\.(bam|sam|cram|cel|rcc)(\.gz)?$"
)
_WORD = re.compile(r"[^\W_]+?(?:(?<=\d)(?=[^\W\d_])|(?![^\W_]))")  # 01A is 01 and A; S1 is one
_MONTH = "(?:jan|feb|m[aä]r|mrz|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\\.?"
_DATE = re.compile(
    rf"\d\d?\.?[-/ ]{_MONTH}(?:[-/ ]\d{{2,4}})?|(?:Mar|Sep|Oct|Dec|Feb|Nov|Apr)[- ]\d\d"
    r"|(?:\d{4}-\d\d-\d\d|\d\d?(?P<mark>[/.])\d\d?(?P=mark)(?:\d\d|\d{4}))(?:[ T]0?0:00(?::00)?)?",
    re.IGNORECASE,
)
_MOST_WORDS = 20
_Keys = Callable[[str], list[str]]
_ZEROS = str.maketrans("123456789", "0" * 9)
_SERIAL = re.compile(r"\d{5}")
_SERIAL_DATES = range(36526, 51136)  # a spreadsheet's numbers for the years 2000 to 2039


def plain(name: str) -> str:
    """A name without case, spaces and punctuation."""
    return name.casefold() if name.isalnum() else re.sub(r"[\W_]+", "", name.casefold())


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


class Spellings:
    """The sample ids of a data file, and the other ways in which a sheet may write them."""

    def __init__(self, present: Collection[str]) -> None:
        self.present = dict.fromkeys(present)
        self._indexes: dict[_Keys, dict[str, set[str]]] = {}

    def match(self, wanted: Collection[str]) -> dict[str, str]:
        """The data's id for each wanted one that has exactly one, which no other could claim."""
        found = {name: name for name in wanted if name in self.present}
        for keys in (_in_any_case, _as_programs_write):
            if len(found) < len(self.present):
                found |= self._unique(wanted, found, keys, keys)
        # A part, such as a barcode's patient, counts only if all ids differ so: S1 is not S1_b.
        return (
            found
            or self._unique(wanted, found, _as_words, _runs_of_words)
            or self._unique(wanted, found, _runs_of_words, _as_words)
        )

    def alike(self, name: str) -> list[str]:
        ways = ((_as_words, _runs_of_words), (_runs_of_words, _as_words), (_loosely, _loosely))
        return sorted({fit for ours, theirs in ways for fit in self._fits(name, ours, theirs)})

    def _fits(self, name: str, ours: _Keys, theirs: _Keys) -> set[str]:
        if theirs not in self._indexes:
            self._indexes[theirs] = {}
            for known in self.present:
                for key in theirs(known):
                    self._indexes[theirs].setdefault(key, set()).add(known)
        return {fit for key in ours(name) for fit in self._indexes[theirs].get(key, ())}

    def _unique(
        self, wanted: Collection[str], found: dict[str, str], ours: _Keys, theirs: _Keys
    ) -> dict[str, str]:
        taken = set(found.values())
        fits = {
            name: self._fits(name, ours, theirs) - taken for name in wanted if name not in found
        }
        claims = Counter(fit for own in fits.values() for fit in own)
        return {name: min(own) for name, own in fits.items() if sum(claims[f] for f in own) == 1}


def _in_any_case(name: str) -> list[str]:
    return [name.casefold()]


def _as_programs_write(name: str) -> list[str]:
    """R turns 1-a into X1.a, a spreadsheet 007 into 7 or 7.0, and an aligner S1 into bam/S1.bam."""
    dotted = re.sub(r"[\W_]", ".", re.sub(r"^(\d+)\.0$", r"\1", name).casefold())
    keys = [re.sub(r"^x(?=[\d.])", "", dotted), dotted]
    if stem := _FILE_ENDING.search(name) and _FILE_ENDING.sub("", Path(name).name):
        keys += _as_programs_write(stem)
    return [re.sub(r"(?<!\d)0+(?=\d)", "", key) for key in keys]


def _as_words(name: str) -> list[str]:
    """A short number is part of too many names to be an id within one."""
    return [] if re.fullmatch(r"\d{0,3}", name) else [" ".join(_WORD.findall(name.casefold()))]


def _runs_of_words(name: str) -> list[str]:
    words = _WORD.findall(name.casefold())[:_MOST_WORDS]
    return [" ".join(words[i:j]) for i, j in combinations(range(len(words) + 1), 2)]


def _loosely(name: str) -> list[str]:
    return [plain(name).removeprefix("x").lstrip("0")]


def locate_samples(
    wanted: Sequence[str] | None,
    present: Sequence[str],
    where: str,
    sheet: Collection[str] | None = None,
) -> tuple[list[int], list[str]]:
    """The position of each wanted sample (by default, of all), and notes of those left out.

    If all the data's samples are in `sheet`, a wanted one that is absent cannot be misspelt. It
    was not measured, and is left out.
    """
    position = {name: i for i, name in enumerate(present)}
    if wanted is None:
        if not present or "" in position:
            raise InputError(
                f"{where}: {'a sample has no id' if present else 'no samples were found'}. "
                "Give a header, a first column of ids, and numbers in the other cells."
            )
        wanted = [name for name in present if not is_summary(name)] or present
    spellings, counts = Spellings(present), Counter(present)
    found = spellings.match(wanted)
    if repeated := [name for name in found.values() if counts[name] > 1]:
        raise InputError(
            f"{where}: the sample id {listed(repeated)} appears more than once. "
            "Give each sample its own id, and tie replicates together with `group`."
        )
    accounted = {*found.values(), *(sheet or ()), ""}
    spare = [name for name in position if name not in accounted]
    missing = [name for name in wanted if name not in found]
    if missing and (spare or sheet is None or not found):
        alike = ((name, [s for s in spellings.alike(name) if s in spare]) for name in missing)
        hints = (f"It has {listed(s, 3)} where the sheet has '{name}'. " for name, s in alike if s)
        other = f"It has {listed(spare, 3)}, which the sheet lacks. " if spare else ""
        raise InputError(
            f"{where}: has no sample {listed(missing)}, which the sample sheet lists. "
            f"{next(hints, other)}Correct the id, or take that row out, or list it under `exclude`."
        )
    name, notes = Path(where).name, []
    if spare:
        notes.append(f"{name}: left out {listed(spare, 40)}: not among the listed samples.")
    if missing:
        notes.append(f"{name}: lacks {len(missing)} of the sheet's samples: {listed(missing, 40)}.")
    return [position[found[name]] for name in wanted if name in found], notes


def is_summary(name: str) -> bool:
    return bool(_SUMMARY.fullmatch(name))


def tidy_features(matrix: Dataset, where: str | Path, repeats_expected: bool = False) -> Dataset:
    """One feature for each id, and a note of every change."""
    name = Path(where).name
    if matrix.symbols:
        matrix = matrix.with_columns(symbol=["" if s in NO_GENE else s for s in matrix.symbols])
    # A lone NA or null may be a name; several stand for probes without a gene.
    marks = {mark: matrix.features.count(mark) for mark in NO_GENE.intersection(matrix.features)}
    if unnamed := {mark: count for mark, count in marks.items() if count > mark.isalpha()}:
        note = f"{name}: left out {sum(unnamed.values()):,} features that have no id."
        matrix = _without(matrix, set(unnamed), note)
    # Half a million ids have few forms once their digits are zeros, so those are tried first.
    forms = set("\t".join(matrix.features).translate(_ZEROS).split("\t"))
    odd = any(p.fullmatch(form) for p in (_NO_GENES_ROW, _DATE, _SERIAL) for form in forms)
    found = list(filter(_NO_GENES_ROW.fullmatch, matrix.features)) if odd else []
    void = (matrix.features[i] for i in np.flatnonzero(np.isnan(matrix.matrix[0])))
    if headings := {feature for feature in void if " " in feature}:
        filled = (matrix.features[i] for i in np.flatnonzero(~np.isnan(matrix.matrix).all(axis=0)))
        found += sorted(headings.difference(filled))
    if found:
        note = f"{name}: left out {listed(found, 40)}: summaries, headings or controls, not genes."
        matrix = _without(matrix, set(found), note)
    if not matrix.features:
        raise InputError(f"{where}: has no features with an id. Put the ids in the first column.")
    if odd and (dates := _dates_among(matrix.features)):
        matrix = matrix.with_columns(feature=_numbered_apart(matrix.features, set(dates))).noting(
            f"{name}: the ids {listed(dates, 40)} look like gene symbols that a spreadsheet turned "
            "into dates (MARCH1 and MARC1 both become 1-Mar). They are kept apart, and match no "
            "symbol in other data. Export the table again with the ids formatted as text."
        )
    if (distinct := len(set(matrix.features))) == len(matrix.features):
        return matrix
    if 2 * distinct < len(matrix.features) and not repeats_expected:
        raise InputError(
            f"{where}: its {len(matrix.features):,} rows have only {distinct:,} different ids, "
            f"such as {listed(list(dict.fromkeys(matrix.features)), 3)}. Name the column of gene "
            "ids with `feature_id` (in prediction, --feature-id); if it is this one, rows that "
            "share an id are then averaged. "
            "A table in long format needs a column of sample ids titled 'sample'."
        )
    merged, repeated = _averaged(matrix)
    return replace(merged, reading=matrix.reading | {"averaged": repeated}).noting(
        f"{name}: averaged the values of each repeated id: {listed(repeated)}."
    )


def _without(matrix: Dataset, unwanted: set[str], note: str) -> Dataset:
    kept = [i for i, feature in enumerate(matrix.features) if feature not in unwanted]
    return matrix.take_features(kept).noting(note)


def _averaged(matrix: Dataset) -> tuple[Dataset, list[str]]:
    """Each id with the mean of its known values within each sample; and the ids that repeat."""
    positions: dict[str, list[int]] = {}
    for position, feature in enumerate(matrix.features):
        positions.setdefault(feature, []).append(position)
    merged = matrix.take_features([group[0] for group in positions.values()])
    for values, group in zip(merged.matrix.T, positions.values(), strict=True):
        if len(group) > 1:
            copies = matrix.matrix.take(group, axis=1)
            with np.errstate(invalid="ignore"):
                values[:] = np.nansum(copies, axis=1) / (~np.isnan(copies)).sum(axis=1)
    return merged, [feature for feature, group in positions.items() if len(group) > 1]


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
