import gzip

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from netsim.base.errors import InputError
from netsim.io import numerals, tables
from netsim.io.tables import TableReader

CLEAN = "name,x_m\na,1234.5\nb,-0.25\n"


def read(folder, content, name="t.csv"):
    file = folder / name
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    rows = TableReader(file, ["name", "x_m"]).read(["name", "x_m"])
    return rows.texts("name").tolist(), rows.numbers("x_m").tolist()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("-", "\u2212"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", ", ").strip(),
        CLEAN.replace("\n", ",\n"),
        "name,x_m\na,1234.5,\nb,-0.25,\n",
        "My trips, 2024\n\nName,X (m)\n\na,1234.5\n   \n,\nb,-2.5e-1\n",
        "sep=;\nname;x_m\na;1234,5\nb;-0,25\n",
        "name;x_m\na;1.234,5\nb;-0,25\n",
        "name;x_m\na;1\u00a0234,5\nb;-0,25\n",
        'x_m,other,name\n"1,234.5",?,a\n-0.25,,"b"\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    assert read(tmp_path, content) == (["a", "b"], [1234.5, -0.25])


def test_gzip_and_parquet(tmp_path):
    pq.write_table(pa.table({"Name": [1, 2], "x_m": [1234.5, -0.25]}), tmp_path / "source")
    parquet = (tmp_path / "source").read_bytes()
    assert read(tmp_path, gzip.compress(CLEAN.encode()), "t.CSV.GZ")[1] == [1234.5, -0.25]
    assert read(tmp_path, parquet, "t.parquet") == (["1", "2"], [1234.5, -0.25])
    assert read(tmp_path, gzip.compress(parquet), "t.parquet.gz")[1] == [1234.5, -0.25]


@pytest.mark.parametrize(("other", "value"), [("0,5", 1.234), ("0.5", 1234)])
def test_other_cells_settle_what_a_comma_means(tmp_path, other, value):
    assert read(tmp_path, f"name;x_m\na;1,234\nb;{other}\n")[1] == [value, 0.5]


@pytest.mark.parametrize("cell", ["1.250e-07", "1,250e-07", "1.250E-07", "125e-9"])
@pytest.mark.parametrize("half", ["0,5", "0.5"])
def test_a_number_with_an_exponent_has_no_thousands(tmp_path, cell, half):
    assert read(tmp_path, f"name;x_m;y_m\na;{cell};{half}\n")[1] == [1.25e-7]
    assert read(tmp_path, f"name;x_m\na;{cell}\nb;{half}\n")[1] == [1.25e-7, 0.5]


def test_a_column_settles_its_own_mark_before_the_file_does(tmp_path):
    above = "a;7;0,5\n" * 200
    assert read(tmp_path, f"name;x_m;y_m\n{above}b;1.250;1\nc;0.125;1\n")[1][-2:] == [1.25, 0.125]
    assert read(tmp_path, f"name;x_m;y_m\n{above}b;1.250;1\n")[1][-1] == 1250
    assert read(tmp_path, "name;x_m\na;1,250\nb;0,5\nc;2.5e-1\n")[1] == [1.25, 0.5, 0.25]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("name;x_m\na;1,234\n", "t.csv", "line 2: x_m: is the comma in '1,234' decimal"),
        ("title\n\nname,x_m\n\na,1\nb,nan\n", "t.csv", "line 6: x_m should be a finite number"),
        ("name,x_m\na,-inf\n", "t.csv", "line 2: x_m should be a finite"),
        ("name,x_m\na,\n", "t.csv", "line 2: x_m is missing"),
        ("name,x_m\n,1\n", "t.csv", "line 2: name is missing"),
        ("name,x_m\na,1\nb", "t.csv", "line 3: 1 cells under a header of 2"),
        ("name,x_m\na,1\nb,1,5\n", "t.csv", "line 3: 3 cells"),
        ("name,x_m\n# note\n\na,1\n  \nb,oops\n", "t.csv", "line 6: x_m should be"),
        ("title\nname,x_m\n\n# note\na,1\nb\n", "t.csv", "line 6: 1 cells"),
        ("name x_m\n\na 1\n\nb oops\n", "t.txt", "line 5: x_m should be"),
        ("name x_m\na 1\nb\n", "t.txt", "line 3: 1 cells"),
        ("name,x_m,X_M\na,1,2\n", "t.csv", "two columns are called 'x_m'"),
        ("name,xm\na,1\n", "t.csv", "no column 'x_m'. Did you mean 'xm'"),
        ("a,1\nb,2\n", "t.csv", "no header"),
        ("Trips\nwho;Where\na;1\n", "t.csv", "no column 'name', 'x_m'; the header has who, Where"),
        ("name;x_m\na;0,5\nb;0.5\nc;1.250\n", "t.csv", "line 4: x_m: is the point in '1.250'"),
        ("name;x_m\na;1.250,5e3\n", "t.csv", "line 2: x_m should be a finite number"),
        ("name,x_m\n", "t.csv", "no rows"),
        ("name,x_m", "t.csv", "no rows"),
        ("", "t.csv", "empty"),
        (CLEAN.encode("utf-16"), "t.csv", "not UTF-8"),
        (gzip.compress(CLEAN.encode())[:-9], "t.csv.gz", "cut short"),
        (CLEAN, "t.parquet", "cannot read"),
    ],
)
def test_faults_are_named(tmp_path, content, name, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content, name)


def test_lines_are_right_across_batches_and_the_size_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "_BLOCK_BYTES", 256)
    content = "name,x_m\n" + "a,1\n\n" * 500
    with pytest.raises(InputError, match="line 1002: x_m"):
        read(tmp_path, content + "b,oops\n")
    monkeypatch.setattr(tables, "MAX_CELLS", 100)
    with pytest.raises(InputError, match="at most 100 values"):
        read(tmp_path, content)


@given(st.lists(st.integers(-(10**12), 10**12), min_size=1), st.sampled_from([",.", ".,", " ,"]))
def test_grouped_numbers_keep_their_value(hundredths, marks):
    cells = [f"{n / 100:,.2f}".translate(str.maketrans(",.", marks)) for n in hundredths]
    values = numerals.parsed(pa.array(cells), numerals.decimal_mark(cells))
    np.testing.assert_array_equal(values, np.array(hundredths) / 100)


def test_an_optional_number_may_be_missing_but_not_infinite(tmp_path):
    (file := tmp_path / "t.csv").write_text("a,b\n1,inf\n,1\nNaN,1\nNA,1\n")
    rows = TableReader(file, ["a"]).read(["a", "b"])
    np.testing.assert_array_equal(rows.numbers("a", blank=True), [1, np.nan, np.nan, np.nan])
    with pytest.raises(InputError, match="line 2: b should be a finite number"):
        rows.numbers("b", blank=True)


def test_gzipped_parquet_is_unpacked_only_up_to_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="gunzip it first"):
        read(tmp_path, gzip.compress(bytes(2000)), "t.parquet.gz")
