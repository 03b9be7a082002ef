"""`invarix inspect`: the sample fields of a GEO study, from which to write its class rule."""

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from invarix.dataset import Dataset
from invarix.sources.geo import choose_platforms, fetch_description, read_tables
from invarix.sources.manifest import Fetcher

VALUES_SHOWN = 10
CHARACTERS_SHOWN = 100


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="invarix inspect",
        description="List the sample fields of a GEO study, with their values and counts.",
    )
    parser.add_argument("accession", type=str.upper, help="a series (GSE...) or dataset (GDS...)")
    parser.add_argument("--platform", type=str.upper, help="show only this platform (GPL...)")
    parser.add_argument("--mirror", help="a folder or URL laid out as <host>/<path>")
    parser.add_argument("--downloads", type=Path, default="resources/downloads", metavar="FOLDER")
    parser.add_argument("--all", action="store_true", help="show every value, in full")
    options = parser.parse_args(arguments)

    platforms = [options.platform] if options.platform else []
    fetcher = Fetcher(options.downloads, options.mirror)
    fetch_description(options.accession, platforms, fetcher)
    tables = read_tables({"files": fetcher.files})
    for table in choose_platforms(tables, platforms, options.accession):
        for line in describe(options.accession, table, options.all):
            print("".join(letter if letter.isprintable() else " " for letter in line))
    print(f"In the config, write `geo: {options.accession}` and name a field with `label:`.")
    return 0


def describe(accession: str, table: Dataset, in_full: bool) -> Iterator[str]:
    def shown(text: str) -> str:
        fits = in_full or len(text) <= CHARACTERS_SHOWN
        return (text if fits else text[:CHARACTERS_SHOWN] + "...") or "(empty)"

    platform = table.reading["platform"]
    yield f"{accession}: {table.reading['title']}"
    yield f"{platform}: {len(table.samples)} samples, {len(table.features)} features"
    if (known := table.matrix[~np.isnan(table.matrix)]).size:
        yield f"Values run from {known.min():g} to {known.max():g}."
    counts = {name: Counter(values) for name, values in table.sample_table.items()}
    for name in sorted(counts, key=lambda name: len(counts[name])):  # likely labels first
        if len(counts[name]) > 1:
            yield ""
            yield f"{name} ({len(counts[name])} values)"
            for value, count in counts[name].most_common(None if in_full else VALUES_SHOWN):
                yield f"{count:7}  {shown(value)}"
            if not in_full and len(counts[name]) > VALUES_SHOWN:
                yield f"         and {len(counts[name]) - VALUES_SHOWN} more (--all shows them)"
    yield ""
    yield "The same in every sample:"
    for name, values in table.sample_table.items():
        if len(counts[name]) == 1:
            yield f"  {name}: {shown(values[0])}"
    yield ""
