"""TCGA's RNA-Seq cohorts, from the Broad's last Firehose run or from today's data at the GDC."""

import json
import re
from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import numpy as np

from invarix.dataset import Columns, Dataset, take_rows
from invarix.errors import InputError, listed
from invarix.io.download import BadContent, NotFound, download, progress_bar
from invarix.io.matrix import read_matrix
from invarix.io.rnaseq import read_quantifications
from invarix.preprocess.fields import tally
from invarix.preprocess.labels import describe_sizes, label_fields, label_samples, sizes_agree
from invarix.sources.fetch import Fetcher, Manifest, entries
from invarix.spec import DatasetSpec

FIREHOSE = (
    "https://gdac.broadinstitute.org/runs/stddata__2016_01_28/data/{cohort}/20160128/"
    "gdac.broadinstitute.org_{cohort}.Merge_rnaseqv2__illumina{instrument}_rnaseqv2__unc_edu__"
    "Level_3__{table}__data.Level_3.2016012800.0.0.tar.gz"
)
FIREHOSE_TABLES = {"firehose": "RSEM_genes_normalized", "firehose-counts": "RSEM_genes"}
ALSO_ON_GA = {"COAD", "COADREAD", "READ", "UCEC"}  # largely run on the older Genome Analyzer
PRIMARY_TYPES = {"01", "03", "09"}  # a solid tumour, or a leukaemia's blood or marrow
GDC_HOST = "api.gdc.cancer.gov"
PAGE_SIZE = 500


def fetch(spec: DatasetSpec, fetcher: Fetcher) -> None:
    source = spec.tcga_source
    for cohort in sorted({name.upper().removeprefix("TCGA-") for name in spec.tcga}):
        if source == "gdc":
            _fetch_gdc(cohort, fetcher)
            continue
        for instrument in ("HiSeq", "GA") if cohort in ALSO_ON_GA else ("HiSeq",):
            table = FIREHOSE_TABLES[source]
            url = FIREHOSE.format(cohort=cohort, instrument=instrument.lower(), table=table)
            facts = {"cohort": cohort, "instrument": instrument}
            fetcher.get("firehose", url, _published_md5(url, fetcher), facts)


def _published_md5(url: str, fetcher: Fetcher) -> str | None:
    def check(path: Path) -> None:
        if not re.match(rb"[0-9a-fA-F]{32}\b", path.read_bytes()):
            raise BadContent("it holds no MD5 sum")

    try:
        sums = download(f"{url}.md5", fetcher.folder, fetcher.mirror, check=check)
    except NotFound:
        return None
    return f"md5:{sums.read_bytes()[:32].decode()}"


def _fetch_gdc(cohort: str, fetcher: Fetcher) -> None:
    hits: dict[str, dict[str, str]] = {}
    total = 1
    while len(hits) < total:
        page, total = _read_page(_fetch_page(cohort, len(hits), fetcher))
        if any(hit["id"] in hits for hit in page):
            raise InputError(
                f"The GDC's list of TCGA-{cohort} files repeats itself from entry {len(hits)}. "
                f"Delete {fetcher.folder / GDC_HOST / 'queries'} and run again."
            )
        hits |= {hit["id"]: hit for hit in page}
    with progress_bar(f"TCGA-{cohort}", len(hits), "file") as bar:
        for file, hit in sorted(hits.items()):
            facts = {"cohort": cohort} | {key: hit[key] for key in ("barcode", "preservation")}
            fetcher.get("gdc", f"https://{GDC_HOST}/data/{file}", f"md5:{hit['md5']}", facts)
            bar.update()


def _fetch_page(cohort: str, start: int, fetcher: Fetcher) -> Path:
    conditions = {
        "cases.project.project_id": f"TCGA-{cohort}",
        "data_type": "Gene Expression Quantification",
        "analysis.workflow_type": "STAR - Counts",
        "access": "open",
    }
    tests = [{"op": "in", "content": {"field": k, "value": [v]}} for k, v in conditions.items()]
    query = {
        "filters": json.dumps({"op": "and", "content": tests}),
        "fields": "file_id,md5sum,cases.samples.submitter_id,cases.samples.preservation_method,"
        "cases.samples.portions.is_ffpe",
        "sort": "file_id:asc",
        "size": PAGE_SIZE,
        "from": start,
    }
    return download(
        f"https://{GDC_HOST}/files?{urlencode(query)}",
        fetcher.folder,
        fetcher.mirror,
        check=partial(_check_page, cohort=cohort),
        stored_as=f"{GDC_HOST}/queries/TCGA-{cohort}-from-{start}.json",
    )


def _read_page(path: Path) -> tuple[list[dict[str, str]], int]:
    data: dict[str, Any] = json.loads(path.read_bytes())["data"]
    hits = [
        {
            "id": hit["file_id"],
            "md5": hit["md5sum"],
            "barcode": hit["cases"][0]["samples"][0]["submitter_id"],
            "preservation": _preservation(hit["cases"][0]["samples"][0]),
        }
        for hit in data["hits"]
    ]
    return hits, int(data["pagination"]["total"])


def _preservation(sample: dict[str, Any]) -> str:
    marks = [portion.get("is_ffpe") for portion in sample.get("portions") or []]
    is_ffpe = any(str(mark).lower() == "true" for mark in marks)
    return "FFPE" if is_ffpe else sample.get("preservation_method") or "unknown"


def _check_page(path: Path, cohort: str) -> None:
    try:
        hits, total = _read_page(path)
    except (ValueError, LookupError, TypeError):
        raise BadContent("it is not the GDC's list of files") from None
    if not total:
        raise InputError(
            f"The GDC lists no open STAR counts for TCGA-{cohort}. Check the code under `tcga:`."
        )
    if not hits:
        raise BadContent(f"a page of its {total} results for TCGA-{cohort} is empty")


_BARCODE = re.compile(r"(TCGA-(\w\w)-\w{4})-(\d\d)")


def load(spec: DatasetSpec, manifest: Manifest) -> Dataset:
    """The cohorts are the classes, and only tumours are kept, unless the settings say otherwise."""
    spec = replace(spec, label=spec.label or "cohort", where=_tissue_filter(spec) | spec.where)
    if spec.tcga_source == "gdc":
        cohort, origin = _load_gdc(entries(manifest, "gdc"), spec), "Genomic Data Commons"
    else:
        cohort = _load_firehose(entries(manifest, "firehose"), spec)
        origin = "Firehose run of 2016-01-28"
    return replace(cohort, citation=f"The Cancer Genome Atlas, {origin}.")


def _tissue_filter(spec: DatasetSpec) -> dict[str, str]:
    own_choice = {"tissue", "sample_type"} & {spec.label, *spec.where}
    tissue = spec.tissue or ("all" if own_choice else "tumour")
    return {} if tissue == "all" else {"tissue": tissue}


def _check_cohort_sizes(cohorts: list[str], spec: DatasetSpec) -> None:
    if spec.cohort_sizes and not sizes_agree(cohorts, spec.cohort_sizes):
        raise InputError(
            f"{spec.place}: expected the cohorts {describe_sizes(spec.cohort_sizes)}, normal "
            f"tissue included, but found {tally(cohorts)}. If the data are right, mend "
            "`cohort_sizes:`."
        )


def _describe_barcodes(barcodes: list[str], cohorts: list[str]) -> Columns:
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


def _load_firehose(files: list[dict[str, str]], spec: DatasetSpec) -> Dataset:
    raw = spec.tcga_source == "firehose-counts"
    measure = spec.column_to_read or ("raw_count" if raw else "normalized_count")
    tables = []
    for file in files:
        tables.append(read_matrix(file["path"], measure=measure))
        if tables[-1].features != tables[0].features:
            raise InputError(
                f"{file['path']} lists other genes than {files[0]['path']}. "
                "Delete both and download them again."
            )
    origins = [file for file, table in zip(files, tables, strict=True) for _ in table.samples]
    barcodes = [barcode for table in tables for barcode in table.samples]
    fields = _describe_barcodes(barcodes, [file["cohort"] for file in origins])
    fields["instrument"] = [file["instrument"] for file in origins]
    cohort = Dataset.of(
        np.vstack([table.matrix for table in tables]),
        tables[0].features,
        fields,
        "counts" if measure.endswith("_count") else "linear",
        [feature.partition("|")[0].strip("?") for feature in tables[0].features],
        notes=list(dict.fromkeys(note for table in tables for note in table.notes)),
        normalise={"raw_count": "upper-quartile", "normalized_count": "none"}.get(measure, "tpm"),
        reading={} if measure == "raw_count" else {"measure": measure, "level": "gene"},
    )
    cohort = _on_one_instrument(cohort)
    if len(set(cohort.samples)) < len(cohort.samples):
        names = dict.fromkeys(file["cohort"] for file in files)
        raise InputError(
            f"tcga: the cohorts {', '.join(names)} overlap, as KIPAN does with KIRC. "
            "Name each sample's cohort once."
        )
    _check_cohort_sizes(cohort.sample_table["cohort"], spec)
    return label_samples(cohort, spec)


def _on_one_instrument(cohort: Dataset) -> Dataset:
    """Of a sample that was sequenced on both instruments, the HiSeq's values stay."""
    fields = cohort.sample_table
    runs = list(zip(fields["patient"], fields["sample_type"], fields["instrument"], strict=True))
    on_hiseq = {(patient, kind) for patient, kind, instrument in runs if instrument == "HiSeq"}
    again = {row for row, run in enumerate(runs) if run[2] != "HiSeq" and run[:2] in on_hiseq}
    if not again:
        return cohort
    names = [cohort.samples[row] for row in sorted(again)]
    kept = cohort.take_samples([row for row in range(len(runs)) if row not in again])
    return kept.noting(f"Left out, being on the HiSeq too ({len(names)}): {listed(names)}.")


def _load_gdc(files: list[dict[str, str]], spec: DatasetSpec) -> Dataset:
    files = sorted(files, key=lambda file: (file["cohort"], file["barcode"], file["url"]))
    barcodes = [file["barcode"] for file in files]
    fields = _describe_barcodes(barcodes, [file["cohort"] for file in files])
    copies = Counter(barcodes)  # a sample can have been sequenced twice
    fields["sample"] = [
        barcode if copies[barcode] == 1 else f"{barcode}.{Path(file['path']).name[:8]}"
        for barcode, file in zip(barcodes, files, strict=True)
    ]

    _check_cohort_sizes(fields["cohort"], spec)
    fields["preservation"] = [file["preservation"] for file in files]
    rows, notes = _one_for_each_patient(fields, spec)
    chosen, column = label_fields(take_rows(fields, rows), spec), spec.column_to_read
    path_of = {name: Path(file["path"]) for name, file in zip(fields["sample"], files, strict=True)}
    table = read_quantifications({name: path_of[name] for name in chosen.samples}, column)
    return replace(
        table,
        sample_table=chosen.sample_table,
        notes=[*notes, *chosen.notes, *table.notes],
        normalise="upper-quartile" if table.scale == "counts" else "none",
        reading={"measure": column, "level": "gene"} if column else {},
    )


def _one_for_each_patient(fields: Columns, spec: DatasetSpec) -> tuple[list[int], list[str]]:
    """The rows of each patient's first frozen primary tumour and first normal sample, and notes.

    A rule gives way where the settings choose or classify by its field themselves.
    """
    if spec.tissue == "all":
        return list(range(len(fields["sample"]))), []
    named = {spec.label, *spec.where}
    alike = {"patient", "tissue"} | {
        name for name in ("sample_type", "preservation") if name in named
    }
    rows, seen, left_out = [], set(), defaultdict(list)
    for row, sample in enumerate(fields["sample"]):
        own = {name: cells[row] for name, cells in fields.items()}
        is_later_tumour = own["tissue"] == "tumour" and own["sample_type"] not in PRIMARY_TYPES
        key = tuple(own[name] for name in alike)
        if sample in spec.exclude:
            rows.append(row)  # it goes by `exclude`, and the patient's next sample stays
        elif own["preservation"] == "FFPE" and "preservation" not in named:
            left_out["fixed in formalin (FFPE)"].append(sample)
        elif is_later_tumour and "sample_type" not in named:
            left_out["as metastases, recurrences or further tumours"].append(sample)
        elif key in seen:
            left_out["as repeats of a patient's sample"].append(sample)
        else:
            seen.add(key)
            rows.append(row)
    return rows, [f"Left out, {why} ({len(ids)}): {listed(ids)}." for why, ids in left_out.items()]
