"""TCGA's RNA-Seq files: the Broad's last Firehose run, or today's data at the GDC."""

import json
import re
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from tqdm import tqdm

from invarix.errors import InputError
from invarix.sources.catalogue import as_list
from invarix.sources.content import BadContent
from invarix.sources.download import NotFound, download
from invarix.sources.manifest import Fetcher, Spec

FIREHOSE = (
    "https://gdac.broadinstitute.org/runs/stddata__2016_01_28/data/{cohort}/20160128/"
    "gdac.broadinstitute.org_{cohort}.Merge_rnaseqv2__illuminahiseq_rnaseqv2__unc_edu__Level_3__"
    "{table}__data.Level_3.2016012800.0.0.tar.gz"
)
FIREHOSE_TABLES = {"firehose": "RSEM_genes_normalized", "firehose-counts": "RSEM_genes"}
GDC_HOST = "api.gdc.cancer.gov"
PAGE_SIZE = 500


def fetch_cohorts(spec: Spec, fetcher: Fetcher) -> None:
    source = spec.get("tcga_source", "firehose")
    for cohort in sorted({name.upper().removeprefix("TCGA-") for name in as_list(spec["tcga"])}):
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
