import pandas as pd
import pytest

from netsim.io import tables
from netsim.io.tables import TableReader

BODY = "note,name,x_m,y_m\n" + "".join(f"n,{'ab'[n % 2]},{n},2\n" for n in range(40))


def x_m(folder, content, names=("name", "x_m", "y_m")):
    (file := folder / "t.csv").write_text(content)
    return TableReader(file, names).read(names).numbers("x_m").tolist()


@pytest.mark.parametrize("block_bytes", [1 << 21, 64, 71, 90])
@pytest.mark.parametrize(
    "below",
    [
        "Total,,780,80",
        ",TOTAL:,780,80",
        "\n,,,\nGrand Total,40,780,80\n,,,\n",
        "Summe,,780,",
        ",Sum,780,80\n,Average,19.5,2\n,Max,39,2",
        ",,780,80",
        "Total: 40 rows",
        "Total,780",
    ],
)
def test_totals_below_a_table_are_left_out(tmp_path, monkeypatch, below, block_bytes):
    monkeypatch.setattr(tables, "_BLOCK_BYTES", block_bytes)
    assert x_m(tmp_path, BODY + below) == list(range(40))


def test_subtotals_and_a_total_on_top_are_left_out(tmp_path):
    content = "name,x_m\nTotal,10\na,1\na,2\na Total,3\nb,3\nSubtotal,3\nc,4\nSubtotal,4\n"
    assert x_m(tmp_path, content, ["name", "x_m"]) == [1, 2, 3, 4]


def test_totals_in_spaced_text_and_in_parquet(tmp_path):
    assert x_m(tmp_path, BODY.replace(",", " ") + "Total 780 80") == list(range(40))
    frame = pd.DataFrame({"x_m": range(9), "y_m": 2.5})
    frame.loc[9] = frame.sum()
    frame.to_parquet(tmp_path / "t.parquet")
    assert len(TableReader(tmp_path / "t.parquet", []).read(["x_m", "y_m"])) == 9


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("name,x_m\nMax,1\nAnn,2\nmax,4\n", [1, 2, 4]),
        ("name,x_m\ntotal,1\ntotal,2\n", [1, 2]),
        ("name,x_m\na,1\nsummer,2\n", [1, 2]),
        ("name,x_m\n0,0\n0,1\n0,2\n0,3\n", [0, 1, 2, 3]),
        ("name,x_m\n1,1\n1,2\n1,3\n9,60\n", [1, 2, 3, 60]),
        ("name,x_m\na,1\na,1\na,1\na,3\n", [1, 1, 1, 3]),
    ],
)
def test_data_that_resembles_a_total_is_kept(tmp_path, content, expected):
    assert x_m(tmp_path, content, ["name", "x_m"]) == expected
