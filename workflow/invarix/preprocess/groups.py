"""What samples share besides their class: a subject, which binds them to one fold, or a batch."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from invarix.arrays import Indices
from invarix.dataset import Columns, Dataset
from invarix.errors import InputError, listed
from invarix.preprocess.copies import Likeness
from invarix.preprocess.fields import column, fold, may_be_blank, unify
from invarix.spec import AUTO, DatasetSpec

# What GEO, ArrayExpress and their readers put around a field's name.
_WRAPPING = re.compile(r"^!?sample_|characteristics|comment|factor ?value|ch[12]\b|[^a-z]")
_ID = "(id|identifier|no|nr|num|number|code|name|barcode|uuid)?"
_SUBJECT = re.compile(
    "(bcr|study|unique|host|id)?(patient|pat|pt|subject|u?subj|individual|indiv|donor|participant"
    f"|cases?|person|volunteer|animal|mouse|rat|(twin)?pair)(submitter)?{_ID}(anon.*)?|pid|familyid"
)
# Whole names, since most that merely hold such a word are clinical: tumour site, date of death.
_STEP = (
    "(scan|scanning|hyb|hybridi[sz]ation|run|seq|sequencing|processing|extraction|rna|library|prep"
    "|array|assay|experiment|study|trial|clinical|collection|recruitment|enroll?ment|tissuesource)"
)
_TECHNICAL = re.compile(
    f".*(batch|flowcell).*|({_STEP}*(plate|site|cent(er|re)|hospital|lab|laboratory|institution|run"
    "|lane|chip|slide|sentrix|scanner|sequencer|instrument(model)?|platform|operator|kit"
    f"|date|datetime|timestamp)(order)?|{_STEP}+(day|time|order)|date(of)?{_STEP}+){_ID}"
    "|date(processed|scanned|sequenced|extracted)"
)
_PART_OF_THE_BODY = re.compile(
    r"\b(tumou?r|normal|primary|metasta\w+|adjacent|lesion\w*|left|right|proximal|distal|blood"
    r"|marrow|bone|node|brain|breast|colon|rectum|ileum|kidney|liver|lung|ovary|prostate|skin)\b"
)
# Of a field that is taken for the subject by its values alone.
_FEWEST_REPEATED = 8
_MOST_SAMPLES_EACH = 4


def grouped(dataset: Dataset, spec: DatasetSpec) -> Dataset:
    """With the groups that subjects and copies make together, if there are any."""
    likeness = Likeness.of(dataset.matrix, dataset.codes)
    subjects, notes = _subjects(dataset, spec, likeness.nearest)
    dataset = replace(dataset, ungrouped_subjects=spec.repeated_subjects and subjects is None)
    if subjects is None and not likeness.copies:
        return dataset
    samples = dataset.samples
    known = subjects or [""] * len(samples)
    taken = set(known)
    groups = [
        subject or (f"sample {sample}" if sample in taken else sample)
        for sample, subject in zip(samples, known, strict=True)
    ]
    for kind, sign, sets in (
        ("Identical samples", " = ", likeness.identical),
        ("Near-copies, far more alike than any other samples,", " ~ ", likeness.near),
    ):
        news = []
        for rows in sets:
            if len(joined := {groups[row] for row in rows}) > 1:
                groups = [min(joined) if group in joined else group for group in groups]
                news.append(sign.join(samples[row] for row in rows))
        notes += [f"{kind} share a fold: {listed(news)}."] if news else []
    copies = [[samples[row] for row in rows] for rows in likeness.copies]
    table = dataset.sample_table | {"group": groups}
    return replace(dataset, sample_table=table, copies=copies).noting(*notes)


def technical_fields(fields: Columns) -> Columns:
    """The fields that say where, when or with what a sample was measured."""

    def is_anatomy(name: str) -> bool:
        words = (re.sub("[^a-z]", " ", value.lower()) for value in set(fields[name]))
        return _letters(name).endswith("site") and any(map(_PART_OF_THE_BODY.search, words))

    named = (name for name in fields if _TECHNICAL.fullmatch(_letters(name)))
    return {name: fields[name] for name in named if not is_anatomy(name)}


def strata_of(dataset: Dataset) -> Columns:
    """Each sample's study or, without studies, its value of each technical field; "" if blank."""
    if dataset.studies:
        return {"study": dataset.studies}
    return {
        name: ["" if may_be_blank(cell) else fold(cell) for cell in cells]
        for name, cells in technical_fields(dataset.fields).items()
    }


def _letters(name: str) -> str:
    return _WRAPPING.sub("", name.lower())


def _subjects(
    dataset: Dataset, spec: DatasetSpec, nearest: Indices
) -> tuple[list[str] | None, list[str]]:
    """Each sample's subject (empty where unknown), and notes."""
    name = _subject_field(dataset, spec, nearest) if spec.group == AUTO else spec.group
    if not name:
        return None, []
    values = column(dataset.fields, name, "group", spec.place)
    if spec.group_pattern:
        values = [_extract(spec.group_pattern, v, f"{spec.place}, field '{name}'") for v in values]
    subjects = ["" if may_be_blank(value) else value for value in unify(values)]
    notes = [f"Samples with the same '{name}' share a fold; `group: null` turns that off."]
    if unknown := [s for s, subject in zip(dataset.samples, subjects, strict=True) if not subject]:
        notes.append(f"Taken as subjects of their own, having no '{name}': {listed(unknown)}.")
    return subjects, notes


def _subject_field(dataset: Dataset, spec: DatasetSpec, nearest: Indices) -> str | None:
    """A field that names subjects, some of them twice: left unused, it would leak.

    Either its name says so and its values agree, or it pairs the samples that are most alike.
    """
    left_out = {*technical_fields(dataset.fields), spec.batch, spec.label}
    fields = {
        name: ["" if may_be_blank(value) else fold(value) for value in values]
        for name, values in dataset.fields.items()
        if name not in left_out
    }
    for name, values in fields.items():
        if _SUBJECT.fullmatch(_letters(name)) and _could_be_ids(values, dataset.labels):
            return name
    likely = (name for name in fields if _share_paired(fields[name], dataset.labels, nearest) > 0.5)
    return max(likely, key=lambda name: len(set(fields[name])), default=None)


def _could_be_ids(values: list[str], labels: list[str]) -> bool:
    """Not a status, as in `patient: yes`: more values than classes, or several in every class."""
    known = [(value, label) for value, label in zip(values, labels, strict=True) if value]
    in_class = Counter(label for _, label in set(known))
    if 1 in in_class.values() and not re.search(r"\d", "".join(values)):  # healthy, mild, severe
        return False
    ids, classes = len(dict(known)), len(set(labels))
    is_crossed = ids > 2 and len(set(known)) == ids * classes
    return ids < len(known) and (ids > classes or is_crossed)


def _share_paired(values: list[str], labels: list[str], nearest: Indices) -> float:
    """Of the samples whose value recurs, the share whose nearest sample has it too.

    Zero unless the values make many small groups, several in each class, as subjects do.
    """
    sizes = Counter(filter(None, values))
    repeated = [size for size in sizes.values() if size > 1]
    in_class = Counter(label for _, label in set(zip(values, labels, strict=True)))
    if len(repeated) < _FEWEST_REPEATED or np.mean(repeated) > _MOST_SAMPLES_EACH:
        return 0.0
    if min(in_class.values()) < 2:
        return 0.0
    paired = sum(bool(value) and value == values[nearest[row]] for row, value in enumerate(values))
    return paired / sum(repeated)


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
