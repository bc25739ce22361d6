import csv

import pandas as pd
import pyarrow as pa
import pytest

from netsim.io.csv_out import write_csv


def cells(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", '=T("a,b")'])
def test_a_formula_stays_text_in_cells_and_header(tmp_path, text):
    frame = pd.DataFrame({text: [text], "kind": pd.Categorical([text])})
    write_csv(tmp_path / "t.csv", frame)
    assert cells(tmp_path / "t.csv") == [[f"'{text}", "kind"], [f"'{text}", f"'{text}"]]


def test_other_values_read_back_exactly(tmp_path):
    frame = pd.DataFrame(
        {
            "label": ['a,"b"\nc', "é<script>", "-12.5", None],
            "value": [-0.1, 1 / 3, float("nan"), 1e300],
            "flag": [True, False, True, False],
        }
    )
    write_csv(tmp_path / "t.csv", frame)
    back = pd.read_csv(tmp_path / "t.csv")
    pd.testing.assert_frame_equal(back, frame, rtol=1e-15)


def test_pieces_share_one_header_and_mixed_columns_become_text(tmp_path):
    write_csv(tmp_path / "t.csv", [pa.table({"a": ["x"]}), pa.table({"a": ["y,z"]})])
    assert (tmp_path / "t.csv").read_text() == 'a\nx\n"y,z"\n'
    write_csv(tmp_path / "t.csv", pd.DataFrame({"a": [1.5, "=x"]}))
    assert cells(tmp_path / "t.csv") == [["a"], ["1.5"], ["'=x"]]
