"""The small classic cohorts that the catalogue fetches as files with known checksums."""

import pandas as pd

from invarix.io import golub
from invarix.io.series_matrix import as_columns
from invarix.sources.listing import Listing, Measurements
from invarix.sources.manifest import Manifest, Spec, paths


def list_published(spec: Spec, manifest: Manifest) -> Listing:
    load = {"golub": _load_golub, "r-data": _load_r_data}[spec["published"]["format"]]
    return Listing.of(f"dataset '{spec['name']}'", load(spec, manifest))


def _load_golub(spec: Spec, manifest: Manifest) -> Measurements:
    parts = {subset: golub.read_values(paths(manifest, subset)[0]) for subset in ("train", "test")}
    table = pd.concat(parts)
    table = table.loc[sorted(table.index, key=lambda key: int(key[1]))]
    described = golub.read_samples(paths(manifest, "samples")[0])
    samples = [
        {"sample": f"golub_{int(number):02}", "subset": subset, **described[number]}
        for subset, number in table.index
    ]
    return Measurements(table.to_numpy(), list(table.columns), as_columns(samples), spec["scale"])


def _load_r_data(spec: Spec, manifest: Manifest) -> Measurements:
    from invarix.io.r_data import read_labelled

    source = spec["published"]
    values, labels = read_labelled(
        paths(manifest, "data")[0], source["values"], source.get("labels")
    )
    # The files name neither. Prefixes keep different chips from matching by position.
    samples = [f"{source['sample_prefix']}{row + 1:03}" for row in range(len(values))]
    features = [f"{source['feature_prefix']}{column + 1}" for column in range(values.shape[1])]
    return Measurements(values, features, {"sample": samples, "label": labels}, spec["scale"])
