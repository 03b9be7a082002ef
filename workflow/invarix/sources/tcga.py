"""TCGA's RNA-Seq cohorts, from the Broad's last Firehose run or from today's data at the GDC."""

import json
import re
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import numpy as np
from tqdm import tqdm

from invarix.dataset import Columns, Dataset
from invarix.errors import InputError
from invarix.io.download import BadContent, NotFound, download
from invarix.io.matrix import read_matrix
from invarix.io.rnaseq import read_quantifications
from invarix.preprocess.fields import tally
from invarix.preprocess.labels import describe_sizes, label_fields, label_samples, sizes_agree
from invarix.sources.fetch import Fetcher, Manifest, entries
from invarix.spec import DatasetSpec

FIREHOSE = (
    "https://gdac.broadinstitute.org/runs/stddata__2016_01_28/data/{cohort}/20160128/"
    "gdac.broadinstitute.org_{cohort}.Merge_rnaseqv2__illuminahiseq_rnaseqv2__unc_edu__Level_3__"
    "{table}__data.Level_3.2016012800.0.0.tar.gz"
)
FIREHOSE_TABLES = {"firehose": "RSEM_genes_normalized", "firehose-counts": "RSEM_genes"}
GDC_HOST = "api.gdc.cancer.gov"
PAGE_SIZE = 500


def fetch(spec: DatasetSpec, fetcher: Fetcher) -> None:
    source = spec.tcga_source
    for cohort in sorted({name.upper().removeprefix("TCGA-") for name in spec.tcga}):
        if source == "gdc":
            _fetch_gdc(cohort, fetcher)
        else:
            url = FIREHOSE.format(cohort=cohort, table=FIREHOSE_TABLES[source])
            fetcher.get("firehose", url, _published_md5(url, fetcher), cohort=cohort)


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
    for file, hit in tqdm(sorted(hits.items()), f"TCGA-{cohort}", unit="file", delay=2):
        url = f"https://{GDC_HOST}/data/{file}"
        fetcher.get("gdc", url, f"md5:{hit['md5']}", cohort=cohort, barcode=hit["barcode"])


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
        "fields": "file_id,md5sum,cases.samples.submitter_id",
        "sort": "file_id:asc",
        "size": PAGE_SIZE,
        "from": start,
    }
    place = f"{GDC_HOST}/queries/TCGA-{cohort}-from-{start}.json"
    fetch = partial(
        download,
        folder=fetcher.folder,
        mirror=fetcher.mirror,
        check=partial(_check_page, cohort=cohort),
        stored_as=place,
    )
    try:
        return fetch(f"https://{GDC_HOST}/files?{urlencode(query)}")
    except NotFound:
        if not fetcher.mirror:
            raise
        return fetch(f"https://{place}")  # a plain file server has only the stored reply


def _read_page(path: Path) -> tuple[list[dict[str, str]], int]:
    data: dict[str, Any] = json.loads(path.read_bytes())["data"]
    hits = [
        {
            "id": hit["file_id"],
            "md5": hit["md5sum"],
            "barcode": hit["cases"][0]["samples"][0]["submitter_id"],
        }
        for hit in data["hits"]
    ]
    return hits, int(data["pagination"]["total"])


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


def describe_barcodes(barcodes: list[str], cohorts: list[str]) -> Columns:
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


def _measure(spec: DatasetSpec) -> str | None:
    """TPM needs transcript lengths, so it is read from the files and not computed."""
    return spec.measure or ("tpm" if spec.normalise == "tpm" else None)


def _load_firehose(files: list[dict[str, str]], spec: DatasetSpec) -> Dataset:
    raw = spec.tcga_source == "firehose-counts"
    measure = _measure(spec) or ("raw_count" if raw else "normalized_count")
    tables = []
    for file in files:
        tables.append(read_matrix(file["path"], measure=measure))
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
    _check_cohort_sizes(cohorts, spec)
    cohort = Dataset.of(
        np.vstack([table.matrix for table in tables]),
        tables[0].features,
        describe_barcodes(barcodes, cohorts),
        "counts" if measure.endswith("_count") else "linear",
        [feature.partition("|")[0].strip("?") for feature in tables[0].features],
        notes=list(dict.fromkeys(note for table in tables for note in table.notes)),
        normalise={"raw_count": "upper-quartile", "normalized_count": "none"}.get(measure, "tpm"),
        reading={} if measure == "raw_count" else {"measure": measure, "level": "gene"},
    )
    return label_samples(cohort, spec)


def _load_gdc(files: list[dict[str, str]], spec: DatasetSpec) -> Dataset:
    files = sorted(files, key=lambda file: (file["cohort"], file["barcode"], file["url"]))
    barcodes = [file["barcode"] for file in files]
    fields = describe_barcodes(barcodes, [file["cohort"] for file in files])
    copies = Counter(barcodes)  # a sample can have been sequenced twice
    fields["sample"] = [
        barcode if copies[barcode] == 1 else f"{barcode}.{Path(file['path']).name[:8]}"
        for barcode, file in zip(barcodes, files, strict=True)
    ]

    _check_cohort_sizes(fields["cohort"], spec)
    chosen, column = label_fields(fields, spec), _measure(spec)
    path_of = {name: Path(file["path"]) for name, file in zip(fields["sample"], files, strict=True)}
    table = read_quantifications({name: path_of[name] for name in chosen.samples}, column)
    return Dataset.of(
        table.matrix,
        table.features,
        chosen.sample_table,
        table.scale,
        table.symbols,
        notes=[*chosen.notes, *table.notes],
        normalise="upper-quartile" if table.scale == "counts" else "none",
        reading={"measure": column, "level": "gene"} if column else {},
    )
