import pandas as pd
import pytest

from invarix.cli import main


@pytest.fixture
def predict(tmp_path):
    """Run `invarix predict` on paths, or on a table that is saved first, and read its output."""

    def run(model, data, *options):
        if isinstance(data, pd.DataFrame):
            data.to_csv(tmp_path / "new.csv")
            data = tmp_path / "new.csv"
        out = tmp_path / "out.tsv"
        out.unlink(missing_ok=True)
        if main(["predict", str(model), str(data), *map(str, options), "-o", str(out)]):
            assert not out.exists()
            return None
        return pd.read_csv(out, sep="\t", index_col="sample")

    return run


@pytest.fixture
def refusal(predict, capsys):
    """The one line with which `invarix predict` refuses."""

    def run(*arguments):
        capsys.readouterr()
        assert predict(*arguments) is None
        (line,) = capsys.readouterr().err.splitlines()
        return line

    return run
