"""Samples that must share a fold: those of one subject, and identical ones."""

import hashlib
import re

import numpy as np

from invarix.arrays import Floats
from invarix.dataset import Columns
from invarix.errors import InputError, listed
from invarix.preprocess.fields import column, fold, may_be_blank, unify
from invarix.spec import AUTO, DatasetSpec

_SUBJECT_FIELD = re.compile(r"(patient|subject|individual|donor|participant)[_.-]?(id|no|number)?")


def subjects_of(
    fields: Columns, labels: list[str], spec: DatasetSpec, place: str
) -> tuple[list[str] | None, list[str]]:
    """Each sample's subject (empty where unknown), and notes."""
    name = _subject_field(fields, labels) if spec.group == AUTO else spec.group
    if not name:
        return None, []
    values = column(fields, name, "group", place)
    if spec.group_pattern:
        values = [_extract(spec.group_pattern, v, f"{place}, field '{name}'") for v in values]
    subjects = ["" if may_be_blank(value) else value for value in unify(values)]
    notes = [f"Samples with the same '{name}' share a fold; `group: null` turns that off."]
    if unknown := [s for s, subject in zip(fields["sample"], subjects, strict=True) if not subject]:
        notes.append(f"Taken as subjects of their own, having no '{name}': {listed(unknown)}.")
    return subjects, notes


def join_identical(
    values: Floats, samples: list[str], subjects: list[str] | None
) -> tuple[list[str] | None, list[str]]:
    """The groups that subjects and identical values make together, and notes."""
    copies: dict[bytes, list[int]] = {}
    for row, sample in enumerate(values):
        canonical = np.where(np.isnan(sample), np.nan, sample + 0.0)  # one NaN, one zero
        copies.setdefault(hashlib.sha256(canonical.tobytes()).digest(), []).append(row)
    repeated = [rows for rows in copies.values() if len(rows) > 1]
    if subjects is None and not repeated:
        return None, []
    known = subjects or [""] * len(samples)
    taken = set(known)
    groups = [
        subject or (f"sample {sample}" if sample in taken else sample)
        for sample, subject in zip(samples, known, strict=True)
    ]
    for rows in repeated:
        joined = {groups[row] for row in rows}
        groups = [min(joined) if group in joined else group for group in groups]
    sets = listed([" = ".join(samples[row] for row in rows) for rows in repeated])
    return groups, [f"Identical samples share a fold: {sets}."] if repeated else []


def _subject_field(fields: Columns, labels: list[str]) -> str | None:
    """A field that names subjects, some of them twice: left unused, it would leak."""
    for name, values in fields.items():
        if _SUBJECT_FIELD.fullmatch(fold(name)):
            known = [fold(value) for value in values if not may_be_blank(value)]
            # No more values than classes is a status, as in "patient: yes".
            if len(set(labels)) < len(set(known)) < len(known):
                return name
    return None


def _extract(pattern: str, value: str, place: str) -> str:
    try:
        match = re.search(pattern, value)
    except re.error as error:
        raise InputError(f"`group_pattern: {pattern}` is no regular expression: {error}.") from None
    if may_be_blank(value):
        return ""
    if match is None:
        raise InputError(
            f"{place}: `group_pattern: {pattern}` finds nothing in '{value}'. Mend it."
        )
    return match.group(match.lastindex or 0)
