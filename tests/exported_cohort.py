"""One small cohort, for the tests that save it as other programs do."""

import numpy as np
import pandas as pd

from invarix.sources.load import load_dataset
from invarix.spec import DatasetSpec

RANDOM = np.random.default_rng(0)
GENES = ["EGFR", *(f"ZNF{number}" for number in range(100, 118)), "MYC"]
SAMPLES = [f"S{number}" for number in range(1, 13)]
LABELS = ["ill", "well"] * 6
VALUES = pd.DataFrame(RANDOM.normal(8, 2, (20, 12)).round(2), GENES, SAMPLES).rename_axis("gene")
SHEET = pd.DataFrame({"sample": SAMPLES, "label": LABELS})
FLAT = VALUES.reset_index()


def text(frame, **options):
    return frame.to_csv(**{"sep": "\t", "index": False} | options)


def loader(tmp_path):
    """A function that saves a table and a sheet in this folder, and loads them as a dataset."""

    def load(table=None, sheet=SHEET, **settings):
        files = {"expression": FLAT if table is None else table, "samples": sheet}
        for key, content in files.items():
            if content is not None and key not in settings:
                (tmp_path / key).write_text(content if isinstance(content, str) else text(content))
                settings[key] = str(tmp_path / key)
        if "quantifications" in settings:
            del settings["expression"]
        else:
            settings.setdefault("scale", "log2")
        return load_dataset(DatasetSpec("d", **settings))

    return load


def assert_whole(dataset, samples=SAMPLES):
    assert (dataset.samples, dataset.features) == (samples, GENES)
    np.testing.assert_array_equal(dataset.matrix, VALUES.T)
