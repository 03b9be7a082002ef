from collections import Counter

import numpy as np
import pytest

from invarix.errors import InputError
from invarix.preprocess.normalise import Preprocessing
from loopback import gdc_page, serve
from public_files import barcodes, load, put_firehose, put_gdc

KIDNEY = {"tcga": ["KICH", "KIRC"]}
GDC = KIDNEY | {"tcga_source": "gdc"}


def put_kidneys(put, target, **options):
    cohorts = (("KICH", "KL"), ("KIRC", "A3"))
    return [put(target, cohort, barcodes(site), **options) for cohort, site in cohorts]


@pytest.mark.parametrize("raw", [False, True])
def test_firehose_gives_tumours_by_patient(tmp_path, mirror, raw):
    kich, kirc = put_kidneys(put_firehose, mirror, raw=raw)
    dataset = load(KIDNEY | ({"tcga_source": "firehose-counts"} if raw else {}), tmp_path, mirror)
    np.testing.assert_array_equal(dataset.matrix, np.vstack([kich[:4], kirc[:4]]))
    assert dataset.labels == ["KICH"] * 4 + ["KIRC"] * 4
    assert dataset.sample_table["group"][0] == "TCGA-KL-0000"
    assert dataset.symbols[:3] == ["", "SLC35E2", "SLC35E2"]
    assert (dataset.normalise, dataset.transform) == ("upper-quartile" if raw else "none", "log2")


def test_firehose_tpm_is_the_scaled_estimate(tmp_path, mirror):
    kich, _ = put_kidneys(put_firehose, mirror, raw=True)
    entry = KIDNEY | {"tcga_source": "firehose-counts", "normalise": "tpm"}
    dataset = load(entry | {"transform": "none"}, tmp_path, mirror)
    tpm = Preprocessing.of(dataset).apply(dataset.matrix)
    np.testing.assert_allclose(tpm[:4], 1e6 * kich[:4] / kich[:4].sum(axis=1, keepdims=True))


def test_tumour_against_normal_keeps_a_patient_together(tmp_path, mirror):
    put_firehose(mirror, "KICH", barcodes("KL"))
    dataset = load({"tcga": "tcga-kich", "label": "tissue"}, tmp_path, mirror)
    assert dataset.labels == ["tumour"] * 4 + ["normal"] * 2
    assert dataset.sample_table["group"][4:] == dataset.sample_table["group"][:2]


def test_the_protocol_as_published(tmp_path, mirror):
    put_firehose(mirror, "CHOL", barcodes("W5", 36, 9))
    put_firehose(mirror, "PAAD", barcodes("2J", 179, 4))
    assert Counter(load("d26", tmp_path, mirror).labels) == {"CHOL": 36, "PAAD": 179}
    published = load({"from": "d26", "protocol": "published"}, tmp_path, mirror)
    assert Counter(published.labels) == {"CHOL": 45, "PAAD": 183}
    assert published.transform == "none" and "group" not in published.sample_table


def test_cohorts_of_other_sizes_stop_the_run(tmp_path, mirror):
    put_kidneys(put_firehose, mirror)
    with pytest.raises(InputError, match=r"'KICH' \(91\).*found 'KICH' \(6\)"):
        load("d23", tmp_path, mirror)


def test_firehose_checksums_are_checked(tmp_path, mirror, server):
    put_kidneys(put_firehose, mirror)
    next(mirror.rglob("*KIRC*.md5")).write_text("0" * 32)
    with pytest.raises(InputError, match=r"KIRC.*checksum"):
        load(KIDNEY, tmp_path, server.url)


def test_an_archive_writes_nothing_by_its_own_names(tmp_path, mirror):
    members = {
        "../escaped": b"x",
        f"{tmp_path}/escaped": b"x",
        "link": str(tmp_path),
        "link/escaped": b"x",
        "linked__data.data.txt": str(tmp_path / "escaped"),
    }
    put_kidneys(put_firehose, mirror, extra_members=members)
    assert len(load(KIDNEY, tmp_path, mirror).matrix) == 8
    assert not list(tmp_path.parent.rglob("escaped"))


def test_gdc_follows_every_page(tmp_path, server):
    kich, kirc = put_kidneys(put_gdc, server)
    dataset = load(GDC, tmp_path, server.url)
    np.testing.assert_array_equal(dataset.matrix, np.vstack([kich[:4], kirc[:4]]))
    assert sum("/files?" in request for request in server.requests) == 6
    assert (dataset.scale, dataset.normalise) == ("counts", "upper-quartile")
    assert (dataset.features[0], dataset.symbols[0]) == ("ENSG0.1", "G0")


def test_gdc_tpm_is_the_files_own(tmp_path, server):
    kich, _ = put_kidneys(put_gdc, server)
    dataset = load(GDC | {"normalise": "tpm"}, tmp_path, server.url)
    np.testing.assert_allclose(dataset.matrix[:4], kich[:4] / 3)


def test_gdc_downloads_serve_as_a_mirror(tmp_path, server):
    put_kidneys(put_gdc, server)
    first = load(GDC, tmp_path, server.url)
    with serve(tmp_path / "downloads") as plain:
        for number, mirror in enumerate([tmp_path / "downloads", plain.url]):
            again = load(GDC, tmp_path / str(number), mirror)
            np.testing.assert_array_equal(again.matrix, first.matrix)


@pytest.fixture
def colon(server):
    """TCGA-A6-6650 as it is at the GDC: frozen twice, and once in formalin."""
    kinds = ["6650-01A", "6650-01A", "6650-01B", "0001-01A", "0001-01B", "0001-06A", "0002-06A"]
    kinds += ["0003-01A", "0001-11A", "0001-11A", "6650-11A"]
    facts = {
        "TCGA-A6-6650-01B": {"preservation_method": "FFPE"},
        "TCGA-A6-0003-01A": {"portions": [{"is_ffpe": True}]},
    }
    put_kidneys(put_gdc, server)
    return put_gdc(server, "COAD", [f"TCGA-A6-{kind}" for kind in kinds], facts)


def test_gdc_keeps_one_frozen_primary_sample_a_patient(tmp_path, server, colon):
    dataset = load(GDC | {"tcga": ["COAD", "KICH"]}, tmp_path, server.url)
    assert dataset.labels == ["COAD"] * 2 + ["KICH"] * 4
    np.testing.assert_array_equal(dataset.matrix[:2], colon[[3, 0]])
    notes = " ".join(dataset.notes)
    assert "(FFPE) (2): 'TCGA-A6-0003-01A', 'TCGA-A6-6650-01B'" in notes
    assert "further tumours (2): 'TCGA-A6-0001-06A', 'TCGA-A6-0002-06A'" in notes
    assert "sample (3): 'TCGA-A6-0001-01B'" in notes


@pytest.mark.parametrize(
    ("settings", "rows"),
    [
        ({"label": "tissue"}, [3, 8, 0, 10]),
        ({"label": "tissue", "exclude": "TCGA-A6-0001-01A"}, [4, 8, 0, 10]),
        ({"label": "sample_type", "classes": ["01", "06"]}, [3, 5, 6, 0]),
        ({"label": "tissue", "tissue": "all"}, [3, 4, 5, 8, 9, 6, 7, 0, 1, 2, 10]),
    ],
)
def test_gdc_filters_give_way_to_the_settings(tmp_path, server, colon, settings, rows):
    dataset = load(GDC | {"tcga": "COAD"} | settings, tmp_path, server.url)
    np.testing.assert_array_equal(dataset.matrix, colon[rows])


def test_firehose_joins_both_instruments_with_no_sample_twice(tmp_path, mirror):
    put_firehose(mirror, "KICH", barcodes("KL"))
    hiseq = put_firehose(mirror, "UCEC", barcodes("AX", 3, 0))
    entry = {"tcga": ["UCEC", "KICH"]}
    with pytest.raises(InputError, match=r"UCEC.Merge_rnaseqv2__illuminaga"):
        load(entry, tmp_path, mirror)
    older = put_firehose(mirror, "UCEC", barcodes("AX", 6, 0)[2:], instrument="ga")
    dataset = load(entry, tmp_path, mirror)
    np.testing.assert_array_equal(dataset.matrix[4:], np.vstack([hiseq, older[1:]]))
    assert dataset.sample_table["batch"] == ["HiSeq"] * 7 + ["GA"] * 3
    assert "on the HiSeq too (1): 'TCGA-AX-0002" in " ".join(dataset.notes)
    assert "batch" not in load(entry | {"batch": None}, tmp_path, mirror).sample_table


def test_an_empty_page_is_retried_and_never_ends_the_list(tmp_path, server):
    put_kidneys(put_gdc, server)
    first_page = gdc_page(server.gdc["TCGA-KICH"][:2], 6)
    server.script["files"] = [first_page, *[gdc_page([], 6)] * 6]
    with pytest.raises(InputError, match="page of its 6 results for TCGA-KICH is empty"):
        load(GDC, tmp_path, server.url)
    assert len(load(GDC, tmp_path, server.url).matrix) == 8


def test_a_server_that_ignores_paging_is_caught(tmp_path, server):
    put_kidneys(put_gdc, server)
    server.script["files"] = [gdc_page(server.gdc["TCGA-KICH"][:2], 6)] * 2
    with pytest.raises(InputError, match="repeats itself"):
        load(GDC, tmp_path, server.url)


def test_an_unknown_project_is_named(tmp_path, server):
    put_kidneys(put_gdc, server)
    with pytest.raises(InputError, match="no open STAR counts for TCGA-KIRK"):
        load(GDC | {"tcga": ["KICH", "KIRK"]}, tmp_path, server.url)
