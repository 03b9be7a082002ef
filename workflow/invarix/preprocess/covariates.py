"""Clinical fields as people save them, turned into numbers or categories. No label is used."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from invarix.arrays import Floats
from invarix.dataset import Dataset
from invarix.errors import InputError, listed
from invarix.preprocess.fields import column, fold, is_blank, may_be_blank, tally, unify

MISSING = "(missing)"
_FEW_VALUES = 6  # up to here each value is a subgroup of its own
# A bound such as ">89" or "90+" stands for its number.
_QUANTITY = re.compile(
    r"[<>≤≥~]?=?(?P<number>[+-]?[.,]?\d[\d.,]*(?:e[+-]?\d+)?)\+?(?P<unit>(?:[^\W\d]|[%°])[^+-]*)?"
)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_YEARS = re.compile(r"y|yo|y\.o\.?|yrs?\.?|years?(old)?")
_LEVELS_THAT_LOOK_BLANK = ("none", "notapplicable", "not_applicable")
_SHORT_FOR = {"m": "male", "f": "female", "y": "yes", "n": "no"}


@dataclass(frozen=True)
class Covariate:
    name: str
    values: Floats  # samples x columns: a number, or 0 and 1 for each category; NaN if missing
    subgroups: list[str]  # each sample's: its category, or its side of the median
    order: list[str]  # of the subgroups


def covariates_of(dataset: Dataset, names: Sequence[str]) -> list[Covariate]:
    place, fields = f"Dataset '{dataset.name}'", dataset.fields
    found = []
    for name in names:
        cells = column(fields, name, "covariates", place)
        if dataset.studies:  # each study's sheet may spell the field its own way
            alike = [own for field, own in fields.items() if fold(field) == fold(name)]
            cells = [next(filter(None, row), "") for row in zip(cells, *alike, strict=True)]
        if list(map(fold, cells)) == list(map(fold, dataset.labels)):
            raise InputError(f"{place}: '{name}' is the label. Take it out of `covariates`.")
        try:
            found.append(read_covariate(name, cells))
        except InputError as error:
            raise InputError(f"{place}: the covariate '{name}' {error}") from None
    return found


def read_covariate(name: str, cells: Sequence[str]) -> Covariate:
    numbers = read_numbers(cells)
    covariate = _of_categories(name, cells) if numbers is None else _of_numbers(name, numbers)
    if len(set(covariate.order) - {MISSING}) < 2:
        raise InputError(f"does not vary: it holds {tally(cells)}. Take it out of `covariates`.")
    return covariate


def read_numbers(cells: Sequence[str]) -> Floats | None:
    """None if the field holds categories, of which a few may look like numbers."""
    matches = {
        cell: _QUANTITY.fullmatch(fold(cell.replace("\N{MINUS SIGN}", "-"))) for cell in set(cells)
    }
    parsed = {cell: match for cell, match in matches.items() if match}
    words = sorted(cell for cell in matches.keys() - parsed if not may_be_blank(cell))
    units = {_unit(match["unit"]): cell for cell, match in sorted(parsed.items()) if match["unit"]}
    is_plain = not words and all(match[0] == match["number"] for match in parsed.values())
    if len(parsed) <= max(_FEW_VALUES, len(words)) and not is_plain:  # as in "<40" and "40-60"
        return None
    if words:
        raise InputError(f"holds numbers, but also {listed(words)}. Correct or clear such cells.")
    if len(units) > 1:
        if all(len(unit) == 1 and unit in "abc" for unit in units):  # stages
            return None
        raise InputError(f"mixes units, as in {listed(list(units.values()))}. Use one.")
    number_of = _as_floats({cell: match["number"] for cell, match in parsed.items()})
    numbers = np.array([number_of.get(cell, np.nan) for cell in cells])
    return _without_codes(numbers, cells) if parsed else None


def _unit(text: str) -> str:
    return "years" if _YEARS.fullmatch(text) else text.removesuffix("s")


def _as_floats(texts: dict[str, str]) -> dict[str, float]:
    with_comma = sorted(text for text in texts.values() if "," in text)
    may_be_thousands = all(map(_THOUSANDS.fullmatch, with_comma))
    with_point = sorted(text for text in texts.values() if "." in text)
    doubtful = with_comma if may_be_thousands and not with_point else []
    has_hundreds = any(text.isdecimal() and len(text) == 3 for text in texts.values())
    if has_hundreds and all(_THOUSANDS.fullmatch(text.replace(".", ",")) for text in with_point):
        doubtful += with_point
    if doubtful:
        raise InputError(
            f"holds {listed(doubtful, 2)}, where the mark may stand for thousands or decimals. "
            "Write thousands without a mark, and decimals with a point and not three digits."
        )
    numbers = {}
    for cell, text in sorted(texts.items()):
        try:
            numbers[cell] = float(text.replace(",", "" if may_be_thousands else "."))
        except ValueError:
            numbers[cell] = np.inf
    if faulty := [cell for cell, number in numbers.items() if not abs(number) < 1e100]:
        raise InputError(f"holds {listed(faulty)}, which is no number. Correct or clear it.")
    return numbers


def _without_codes(numbers: Floats, cells: Sequence[str]) -> Floats:
    """999 or -9 means no value, where it lies far from all others."""
    doubtful = np.array(list(map(may_be_blank, cells)))
    if len(sure := numbers[~doubtful]):
        is_far = ((numbers < 0) & (sure.min() >= 0)) | (np.abs(numbers) > 3 * np.abs(sure).max())
        numbers[doubtful & is_far] = np.nan
    return numbers


def _of_numbers(name: str, numbers: Floats) -> Covariate:
    known = numbers[~np.isnan(numbers)]
    distinct = np.unique(known)
    if len(distinct) <= _FEW_VALUES:
        order, at = [f"{value:.10g}" for value in distinct], np.searchsorted(distinct, numbers)
    else:
        cut = min(np.quantile(known, 0.5, method="lower"), distinct[-2])
        order, at = [f"up to {cut:.10g}", f"over {cut:.10g}"], (numbers > cut).astype(np.intp)
    names = [*order, MISSING]
    subgroups = [names[i] for i in np.where(np.isnan(numbers), -1, at)]
    return Covariate(name, numbers[:, None], subgroups, [n for n in names if n in subgroups])


def _of_categories(name: str, cells: Sequence[str]) -> Covariate:
    cells = unify([unicodedata.normalize("NFKC", cell) for cell in cells])
    spelling = {fold(cell): cell for cell in cells}

    def level(cell: str) -> str:
        text = fold(cell)
        is_level = text in _LEVELS_THAT_LOOK_BLANK or (text == "-" and "+" in spelling)
        if is_blank(cell) or (may_be_blank(cell) and not is_level):
            return MISSING
        return spelling.get(_SHORT_FOR.get(text, text), cell)

    subgroups = list(map(level, cells))
    levels = sorted(set(subgroups) - {MISSING}, key=fold)
    if len(levels) > max(_FEW_VALUES, len(cells) // 2):
        raise InputError(
            f"has {len(levels)} different values in {len(cells)} samples, such as "
            f"{listed(levels, 3)}. Give numbers, or join them into a few categories."
        )
    names = np.array(subgroups)[:, None]
    values = np.where(names == MISSING, np.nan, names == np.array(levels, str))
    order = [*levels, MISSING] if MISSING in subgroups else levels
    return Covariate(name, values[:, 1:] if len(levels) == 2 else values, subgroups, order)
