"""TCGA cohorts as classes: tumours only and grouped by patient, unless told otherwise."""

import re
from collections import Counter
from pathlib import Path

import numpy as np

from invarix.cohorts.fields import tally
from invarix.cohorts.labels import describe_sizes, sizes_agree
from invarix.cohorts.listing import Fields, Listing, take
from invarix.cohorts.measurements import Measurements
from invarix.errors import InputError
from invarix.formats.firehose import unpacked_table
from invarix.formats.matrix import read_matrix
from invarix.formats.quantification import read_quantifications
from invarix.sources.manifest import Manifest, Spec, entries

_BARCODE = re.compile(r"(TCGA-(\w\w)-\w{4})-(\d\d)")


def list_tcga(spec: Spec, manifest: Manifest) -> Listing:
    place = f"dataset '{spec['name']}'"
    source = spec.get("tcga_source", "firehose")
    if source == "gdc":
        listing = _list_gdc(entries(manifest, "gdc"), spec, place)
    else:
        listing = Listing.of(place, _load_firehose(entries(manifest, "firehose"), spec))
    cohorts = listing.fields["cohort"]
    if spec.get("cohort_sizes") and not sizes_agree(cohorts, spec["cohort_sizes"]):
        raise InputError(
            f"{place}: expected the cohorts {describe_sizes(spec['cohort_sizes'])}, normal tissue "
            f"included, but found {tally(cohorts)}. If the data are right, mend `cohort_sizes:`."
        )
    defaults = {
        "label": "cohort",
        "group": "patient",
        "where": _tissue_filter(spec),
        "citation": "The Cancer Genome Atlas, "
        + ("Genomic Data Commons." if source == "gdc" else "Firehose run of 2016-01-28."),
    }
    return Listing(place, listing.fields, listing.measure, defaults)


def _tissue_filter(spec: Spec) -> dict[str, str]:
    """Tumours only, unless the settings choose or classify by tissue themselves."""
    own_choice = {"tissue", "sample_type"} & {spec.get("label"), *spec.get("where", {})}
    tissue = spec.get("tissue", "all" if own_choice else "tumour")
    return {} if tissue == "all" else {"tissue": tissue}


def describe_barcodes(barcodes: list[str], cohorts: list[str]) -> Fields:
    matches = []
    for barcode, cohort in zip(barcodes, cohorts, strict=True):
        if not (match := _BARCODE.match(barcode)):
            raise InputError(
                f"The {cohort} download names a sample '{barcode}', which is no TCGA barcode. "
                "Delete it and download it again."
            )
        matches.append(match)
    return {
        "sample": barcodes,
        "cohort": cohorts,
        "patient": [match[1] for match in matches],
        "site": [match[2] for match in matches],
        "sample_type": [match[3] for match in matches],
        "tissue": [{"0": "tumour", "1": "normal"}.get(match[3][0], "control") for match in matches],
    }


def _measure(spec: Spec) -> str | None:
    """TPM needs transcript lengths, so it is read from the files and not computed."""
    return spec.get("measure", "tpm" if spec.get("normalise") == "tpm" else None)


def _load_firehose(files: list[dict[str, str]], spec: Spec) -> Measurements:
    raw = spec.get("tcga_source") == "firehose-counts"
    measure = _measure(spec) or ("raw_count" if raw else "normalized_count")
    tables = []
    for file in files:
        with unpacked_table(Path(file["path"])) as path:
            tables.append(read_matrix(path, measure=measure))
        if tables[-1].features != tables[0].features:
            raise InputError(
                f"{file['path']} lists other genes than {files[0]['path']}. "
                "Delete both and download them again."
            )
    barcodes = [barcode for table in tables for barcode in table.samples]
    cohorts = [f["cohort"] for f, table in zip(files, tables, strict=True) for _ in table.samples]
    if len(set(barcodes)) < len(barcodes):
        raise InputError(
            f"tcga: the cohorts {', '.join(file['cohort'] for file in files)} overlap, as KIPAN "
            "does with KIRC. Name each sample's cohort once."
        )
    return Measurements(
        np.vstack([table.values for table in tables]),
        tables[0].features,
        describe_barcodes(barcodes, cohorts),
        "counts" if measure.endswith("_count") else "linear",
        [feature.partition("|")[0].strip("?") for feature in tables[0].features],
        list(dict.fromkeys(note for table in tables for note in table.notes)),
        normalise={"raw_count": "upper-quartile", "normalized_count": "none"}.get(measure, "tpm"),
        reading={} if measure == "raw_count" else {"measure": measure, "level": "gene"},
    )


def _list_gdc(files: list[dict[str, str]], spec: Spec, place: str) -> Listing:
    files = sorted(files, key=lambda file: (file["cohort"], file["barcode"], file["url"]))
    barcodes = [file["barcode"] for file in files]
    fields = describe_barcodes(barcodes, [file["cohort"] for file in files])
    copies = Counter(barcodes)  # a sample can have been sequenced twice
    fields["sample"] = [
        barcode if copies[barcode] == 1 else f"{barcode}.{Path(file['path']).name[:8]}"
        for barcode, file in zip(barcodes, files, strict=True)
    ]

    column = _measure(spec)

    def measure(rows: list[int]) -> Measurements:
        chosen = {fields["sample"][row]: Path(files[row]["path"]) for row in rows}
        table = read_quantifications(chosen, column)
        return Measurements(
            table.values,
            table.features,
            take(fields, rows),
            table.scale or "counts",
            table.symbols,
            table.notes,
            normalise="upper-quartile" if table.scale == "counts" else "none",
            reading={"measure": column, "level": "gene"} if column else {},
        )

    return Listing(place, fields, measure)
