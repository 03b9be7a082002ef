import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

REPOSITORY = Path(__file__).resolve().parents[1]
os.environ["SCIPY_ARRAY_API"] = "1"  # or scikit-learn skips one of its estimator checks


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    """Keep converted chip layouts out of the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def repository():
    return REPOSITORY


@pytest.fixture(scope="session")
def shared_data():
    """Real files that may not be committed. CI must have them."""
    folder = Path(os.environ.get("INVARIX_TEST_DATA", REPOSITORY.parent / "shared" / "data"))
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"the reference data is not at {folder}; set INVARIX_TEST_DATA")
    return folder


def _read_cohort(folder):
    samples = pd.read_csv(folder / "samples.tsv", sep="\t", dtype=str)
    expression = pd.read_csv(folder / "expression.tsv.gz", sep="\t", index_col=0)
    X = np.ascontiguousarray(expression[samples["sample"]].to_numpy(float).T)
    return X, samples["label"].to_numpy(str)


@pytest.fixture(scope="session")
def golub_train():
    """(X, labels) of the bundled Golub training set, 38 x 3,051."""
    return _read_cohort(REPOSITORY / "resources" / "bundle" / "golub_train")


@pytest.fixture(scope="session")
def bcr_abl():
    """(X, labels) of the bundled BCR/ABL cohort, 79 x 12,625."""
    return _read_cohort(REPOSITORY / "resources" / "bundle" / "bcr_abl")


@pytest.fixture(scope="session")
def shared_cohort(shared_data):
    """A function from a name in the reference matrices to (X, labels)."""
    return lambda name: _read_cohort(shared_data / "matrices" / name)


def pytest_sessionfinish(session):
    """In CI a skipped test is a failure: everything that the tests need must be there."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
