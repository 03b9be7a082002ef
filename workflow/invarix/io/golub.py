"""The Broad Institute's three text files of Golub et al. 1999."""

import csv
import re
from pathlib import Path

import pandas as pd


def read_values(path: Path) -> pd.DataFrame:
    """Samples x probes. Values alternate with calls, and a header may end in a stray cell."""
    with open(path, encoding="latin-1") as stream:
        header = stream.readline().rstrip("\n").split("\t")
        columns = [index - 1 for index, name in enumerate(header) if name == "call"]
        rows = [row for row in csv.reader(stream, delimiter="\t", quoting=csv.QUOTE_NONE) if row]
    values = [[float(row[index]) for row in rows] for index in columns]
    return pd.DataFrame(values, [header[index] for index in columns], [row[1] for row in rows])


def read_samples(path: Path) -> dict[str, dict[str, str]]:
    """The fields of each sample, by its number."""
    samples = {}
    for line in path.read_text(encoding="latin-1").splitlines():
        if match := re.match(r"(\d+)\s+(ALL|AML)\s+(BM|PB)\s+([BT]-cell)?", line):
            number, label, tissue, lineage = match.groups(default="")
            samples[number] = {
                "label": label,
                "tissue": tissue,
                "lineage": lineage,
                "hospital": line.split("\t")[-1].strip(),
            }
    return samples
