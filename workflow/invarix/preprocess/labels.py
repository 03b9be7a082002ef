"""Which samples a dataset keeps, and the class of each."""

import re
from collections import Counter
from dataclasses import replace
from itertools import compress

import numpy as np

from invarix.dataset import SET_ASIDE, Columns, Dataset, take_rows
from invarix.errors import InputError, listed
from invarix.io.geo import packed_fields
from invarix.preprocess.fields import column, fold, is_blank, may_be_blank, tally, unify
from invarix.spec import DatasetSpec, as_list


def label_samples(cohort: Dataset, spec: DatasetSpec) -> Dataset:
    """The samples that stay, with `label`. The cohort need not have any features yet."""
    rows, notes = filter_rows(cohort.sample_table, spec)
    fields = take_rows(cohort.sample_table, rows)
    if spec.class_words:
        name, labels = _label_by_words(fields, spec)
        notes.append(f"Classes were told by the words in {name}.")
    else:
        name, labels = f"field '{spec.label or 'label'}'", _label_by_value(fields, spec, notes)
    left_out = [sample for sample, label in zip(fields["sample"], labels, strict=True) if not label]
    if left_out:
        notes.append(f"Left out, in no class by {name} ({len(left_out)}): {listed(left_out)}.")
    kept = cohort.take_samples(list(compress(rows, labels)))
    labels = list(filter(None, labels))
    _check_classes(labels, spec, f"{spec.place}, {name}")
    fields = {SET_ASIDE.get(name, name): cells for name, cells in kept.sample_table.items()}
    table = {"sample": kept.samples, "label": labels} | fields
    return replace(kept, sample_table=table, notes=[*notes, *kept.notes])


def label_fields(fields: Columns, spec: DatasetSpec) -> Dataset:
    """`label_samples` before any value is read, for sources that read only the samples kept."""
    return label_samples(Dataset.of(np.empty((len(fields["sample"]), 0)), [], fields), spec)


def sizes_agree(labels: list[str], sizes: dict[str, int | list[int]]) -> bool:
    """Whether the classes are the expected ones, each of an expected size."""
    found = Counter(fold(label) for label in labels if label)
    expected = {fold(str(name)): as_list(size) for name, size in sizes.items()}
    return found.keys() == expected.keys() and all(str(found[k]) in expected[k] for k in found)


def describe_sizes(sizes: dict[str, int | list[int]]) -> str:
    return ", ".join(f"'{name}' ({' or '.join(as_list(size))})" for name, size in sizes.items())


def filter_rows(fields: Columns, spec: DatasetSpec) -> tuple[list[int], list[str]]:
    """The rows that `exclude`, `where` and `subset` keep, and notes of it."""
    excluded, place = set(spec.exclude), spec.place
    if unknown := excluded - set(fields["sample"]):
        raise InputError(f"{place} has no sample {listed(sorted(unknown))}. Mend `exclude:`.")
    rows = [row for row, sample in enumerate(fields["sample"]) if sample not in excluded]
    notes = [f"Left out by `exclude`: {listed(sorted(excluded))}."] if excluded else []
    conditions = dict(spec.where)
    if spec.subset:
        conditions["subset"] = spec.subset
    for name, setting in sorted(conditions.items()):
        values = column(fields, name, "where", place)
        wanted = as_list(setting)
        _check_present(wanted, values, f"{place}, field '{name}'", "where")
        keys = {fold(value) for value in wanted}
        kept = [row for row in rows if fold(values[row]) in keys]
        notes.append(f"Kept the {len(kept)} of {len(rows)} samples with {name} {listed(wanted)}.")
        rows = kept
    return rows, notes


def _check_present(wanted: list[str], values: list[str], place: str, setting: str) -> None:
    present = {fold(value) for value in values}
    for value in wanted:
        if fold(value) not in present:
            hint = " Put yes, no, on and off in quotes." if value in ("True", "False") else ""
            raise InputError(
                f"{place}: no sample has the value '{value}'; found {tally(values)}. "
                f"Mend `{setting}:`.{hint}"
            )


def _label_by_value(fields: Columns, spec: DatasetSpec, notes: list[str]) -> list[str]:
    name, place = spec.label or "label", spec.place
    typed = column(fields, name, "label", place)
    if not spec.classes:
        values = unify(typed)
        _refuse_packed(values, f"{place}, field '{name}'")
        _refuse_doubtful(values, f"{place}, field '{name}'")
        for before, after in sorted(set(zip(typed, values, strict=True))):
            if before != after and not is_blank(after):
                notes.append(f"The label '{before}' was read as '{after}'.")
        return ["" if is_blank(value) else value for value in values]
    rule = spec.classes
    class_of: dict[str, str] = {}
    for label, members in rule.items() if isinstance(rule, dict) else zip(rule, rule, strict=True):
        _check_present(as_list(members), typed, f"{place}, field '{name}'", "classes")
        for value in as_list(members):
            if class_of.setdefault(fold(value), str(label)) != str(label):
                raise InputError(f"{place}: `classes:` puts '{value}' in two classes. Keep one.")
    other = spec.other_class
    return [class_of.get(fold(value), "" if may_be_blank(value) else other) for value in typed]


def _refuse_packed(values: list[str], place: str) -> None:
    """Each combination of several facts in one cell would become a class."""
    facts = [dict(packed_fields(value)) for value in dict.fromkeys(values) if value]
    if facts and all(len(fact) > 1 for fact in facts):
        raise InputError(
            f"{place}: holds several facts, as in '{max(values)[:80]}'. "
            f"Set `label:` to one of {listed(list(facts[0]))}."
        )


def _refuse_doubtful(values: list[str], place: str) -> None:
    """Beside a single class, "none" or "-" can only be the other. Beside two, it may be none."""
    labels = sorted({value for value in values if not is_blank(value)})
    doubtful = [label for label in labels if may_be_blank(label)]
    if doubtful and len(labels) > 2:
        raise InputError(
            f"{place}: {listed(doubtful)} may be a class or a missing label; found "
            f"{tally(values)}. List the classes to use under `classes:`."
        )


def _words(text: str) -> str:
    """Lower-case words and numbers, with single spaces between and around them."""
    return " ".join(["", *re.findall(r"[^\W\d_]+|\d+", text.casefold()), ""])


def _class_in(text: str, phrases: list[tuple[str, str]], other: str) -> str:
    rest, found = _words(text), set()
    for phrase, label in phrases:
        if phrase in rest:
            found.add(label)
            rest = rest.replace(phrase, " | ")
    if not found and not may_be_blank(text):
        return other
    return found.pop() if len(found) == 1 else ""


def _label_by_words(fields: Columns, spec: DatasetSpec) -> tuple[str, list[str]]:
    """Try each field, and all together; fields that fit equally well must agree."""
    # Longest first, so that "non-tumour" is used up before "tumour" is looked for.
    words = {**spec.class_words, "": spec.ignore_words}
    phrases = sorted(
        ((_words(word), str(label)) for label, own in words.items() for word in as_list(own)),
        key=lambda phrase: (-len(phrase[0]), phrase),
    )
    other, place = spec.other_class, spec.place
    if spec.label:
        texts = {f"field '{spec.label}'": column(fields, spec.label, "label", place)}
    else:
        texts = {f"field '{name}'": v for name, v in fields.items() if len(set(v)) > 1}
        texts["all fields together"] = [
            " xx ".join(row) for row in zip(*texts.values(), strict=True)
        ]
    tried = {name: [_class_in(t, phrases, other) for t in values] for name, values in texts.items()}
    classes = {other, *(label for _, label in phrases)} - {""}
    fitting = {name: labels for name, labels in tried.items() if classes <= set(labels)}
    if spec.sizes:
        fitting = {n: labels for n, labels in fitting.items() if sizes_agree(labels, spec.sizes)}
    if not fitting:
        wanted = describe_sizes(spec.sizes) if spec.sizes else listed(sorted(classes))
        found = "; ".join(f"{n}: {tally(filter(None, v))}" for n, v in tried.items() if any(v))
        raise InputError(
            f"{place}: no field's words give the classes {wanted}. Found {found or 'none'}. "
            "List the fields with `invarix inspect`, then set `label:` and `classes:`."
        )
    fewest_left_out = min(labels.count("") for labels in fitting.values())
    best = {name: v for name, v in fitting.items() if v.count("") == fewest_left_out}
    if len({tuple(labels) for labels in best.values()}) > 1:
        raise InputError(
            f"{place}: the class words label the samples differently in {'; '.join(best)}. "
            "Name the right field with `label:`."
        )
    return next(iter(best.items()))


def _check_classes(labels: list[str], spec: DatasetSpec, place: str) -> None:
    if spec.sizes and not sizes_agree(labels, spec.sizes):
        raise InputError(
            f"{place}: expected the classes {describe_sizes(spec.sizes)} but found "
            f"{tally(labels)}. Mend the class rule or, if the data are right, `sizes:`."
        )
    counts = Counter(labels)
    if len(counts) < 2:
        raise InputError(
            f"{place}: {'only one class' if counts else 'no class'}, found {tally(labels)}. "
            "A classifier needs two classes: set `label:` to a field that tells them apart."
        )
    if lonely := sorted(label for label, count in counts.items() if count == 1):
        raise InputError(
            f"{place}: only one sample is labelled {listed(lonely)}, too few to learn and test. "
            "Mend the label, or choose the classes with `classes:`."
        )
