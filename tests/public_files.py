"""Small files in the formats and places of GEO, Firehose and the GDC, written into a mirror."""

import gzip
import hashlib
import io
import tarfile

import numpy as np

from invarix.sources.catalogue import resolve
from invarix.sources.fetch import fetch
from invarix.sources.load import load_dataset

SERIES = "ftp.ncbi.nlm.nih.gov/geo/series/GSE1nnn/GSE1234"
GENES = 60


def load(entry, folder, mirror):
    assert mirror
    spec = resolve(entry if isinstance(entry, str) else {"name": "test", **entry})
    return load_dataset(spec, fetch(spec, folder / "downloads", str(mirror)))


def put(mirror, place, content):
    path = mirror / place
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def tar_of(members, mode="w"):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode=mode) as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                member.type, member.linkname, content = tarfile.SYMTYPE, content, b""
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return stream.getvalue()


def tsv(rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows).encode()


def series_matrix(attributes, platform="GPL96", first=1, values=None, probes=None):
    """`attributes` are (name, one text per sample); `values` are probes x samples."""
    ids = [f"GSM{first + i}" for i in range(len(attributes[0][1]))]
    probes = [f"p{i}_at" for i in range(GENES)] if probes is None else probes
    if values is None:
        values = np.random.default_rng(first).normal(8, 1, (len(probes), len(ids))).round(3)
    attributes = [("geo_accession", ids), *attributes, ("platform_id", [platform] * len(ids))]
    rows = [
        ["!Series_title", '"A made-up series"'],
        *([f"!Sample_{name}", *(f'"{cell}"' for cell in cells)] for name, cells in attributes),
        ["!series_matrix_table_begin"],
        ['"ID_REF"', *ids],
        *([f'"{probe}"', *row] for probe, row in zip(probes, values, strict=True)),
        ["!series_matrix_table_end"],
    ]
    return gzip.compress(tsv(rows))


def put_platforms(mirror, accession="GSE1234"):
    for platform, first, genes in (("GPL96", 1, GENES), ("GPL571", 11, GENES - 5)):
        states = [("characteristics_ch1", ["state: ill", "state: well"] * 3)]
        matrix = series_matrix(states, platform, first, probes=[f"p{i}_at" for i in range(genes)])
        place = f"{SERIES}/matrix/GSE1234-{platform}_series_matrix.txt.gz"
        put(mirror, place.replace("GSE1234", accession), matrix)


def put_raw_series(mirror, shared_data):
    """A series of the four real Test3 arrays, with a fifth that is no array at all."""
    arrays = sorted((shared_data / "affy/test3/cel_xda").iterdir())
    members = {
        f"GSM{i}_{p.name}.gz": gzip.compress(p.read_bytes()) for i, p in enumerate(arrays, 1)
    }
    put(mirror, f"{SERIES}/suppl/GSE1234_RAW.tar", tar_of(members | {"GSM5.CEL": b"unreadable"}))
    matrix = series_matrix([("title", ["A 1", "A 2", "B 1", "B 2", "other"])], probes=[])
    put(mirror, f"{SERIES}/matrix/GSE1234_series_matrix.txt.gz", matrix)
    layout = (shared_data / "affy/test3/layout/test3cdf.BUILT.rda").read_bytes()
    package = tar_of({"test3cdf/data/test3cdf.rda": layout}, "w:gz")
    put(mirror, "bioarchive.galaxyproject.org/test3cdf_2.18.0.tar.gz", package)
    words = {"A": "a", "B": "b"}
    return {"geo": "GSE1234", "geo_files": "cel", "class_words": words}


def barcodes(site, tumours=4, normals=2):
    """Each normal comes from a patient who has a tumour."""
    kinds = [(i, "01A") for i in range(tumours)] + [(i, "11A") for i in range(normals)]
    return [f"TCGA-{site}-{patient:04}-{kind}" for patient, kind in kinds]


def counts(seed, samples):
    return np.random.default_rng(seed).lognormal(5, 2, (GENES, samples)).round()


def put_firehose(mirror, cohort, samples, raw=False, extra_members=(), instrument="hiseq"):
    table = "RSEM_genes" if raw else "RSEM_genes_normalized"
    measures = ["raw_count", "scaled_estimate", "transcript_id"] if raw else ["normalized_count"]
    values = counts(sum((cohort + instrument).encode()), len(samples)) + 0.25
    genes = ["?|100130426", "SLC35E2|728661", "SLC35E2|9906"]
    genes += [f"GENE{i}|{i}" for i in range(3, GENES)]
    rows = [
        ["Hybridization REF", *(f"{s}-11R-2315-07" for s in samples for _ in measures)],
        ["gene_id", *measures * len(samples)],
    ]
    for gene, row in zip(genes, values, strict=True):
        rows.append([gene, *(c for v in row for c in (v, v / 1e6, "uc001.1")[: len(measures)])])
    stem = f"rnaseqv2__illumina{instrument}_rnaseqv2__unc_edu__Level_3__{table}__data"
    name = f"gdac.broadinstitute.org_{cohort}.Merge_{stem}.Level_3.2016012800.0.0"
    members = {**dict(extra_members), f"{name}/{cohort}.{stem}.data.txt": tsv(rows)}
    archive = tar_of(members, "w:gz")
    place = f"gdac.broadinstitute.org/runs/stddata__2016_01_28/data/{cohort}/20160128/{name}.tar.gz"
    put(mirror, f"{place}.md5", f"{hashlib.md5(archive).hexdigest()}  {name}.tar.gz\n".encode())
    put(mirror, place, archive)
    return values.T


def put_gdc(server, cohort, samples, facts=None):
    """`facts` maps a barcode to more fields of its sample."""
    values = counts(sum(cohort.encode()), len(samples)).astype(int).T
    server.gdc[f"TCGA-{cohort}"] = hits = []
    for number, (barcode, sample) in enumerate(zip(samples, values, strict=True)):
        rows = [
            ["# gene-model: GENCODE v36"],
            ["gene_id", "gene_name", "gene_type", "unstranded", "stranded_first", "tpm_unstranded"],
            *([f"N_{kind}", "", "", 9999, 9999, ""] for kind in ("unmapped", "noFeature")),
            *([f"ENSG{i}.1", f"G{i}", "lncRNA", n, 0, n / 3] for i, n in enumerate(sample)),
        ]
        file = f"{number:04}{cohort}-uuid"
        put(server.folder, f"api.gdc.cancer.gov/data/{file}", tsv(rows))
        case = {"samples": [{"submitter_id": barcode, **(facts or {}).get(barcode, {})}]}
        hits.append(
            {"file_id": file, "md5sum": hashlib.md5(tsv(rows)).hexdigest(), "cases": [case]}
        )
    return values
