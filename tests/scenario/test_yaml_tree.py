import pytest
from hypothesis import given
from hypothesis import strategies as st

from netsim.base.errors import InputError
from netsim.scenario import yaml_tree


def bomb(form):
    levels = (f"a{n}: &a{n} " + form % ", ".join([f"*a{n - 1}"] * 9) for n in range(1, 12))
    return "\n".join(["a0: &a0 {x: 1}", *levels])


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (
            "[28e9, no, 010, 1_000, 2024-01-02, ~, True]",
            [28e9, "no", 10, 1000, "2024-01-02", None, True],
        ),
        ("[50,100,200]", [50, 100, 200]),
        ("[5,10,200]", [5, 10, 200]),
        ("[0,180]", [0, 180]),
        ("[1, 500]", [1, 500]),
        ("{2: car}", {"2": "car"}),
        ("[&a {x: 1, y: 2}, {y: 3, <<: [*a, {x: 4}]}]", [{"x": 1, "y": 2}, {"x": 1, "y": 3}]),
        ("", None),
    ],
)
def test_values(text, value):
    assert yaml_tree.parse(text, "s")[0] == value


def test_each_key_knows_its_line():
    lines = yaml_tree.parse("a: 1\nb:\n  - x: 1\n\n  - y: 2\n", "s")[1]
    assert lines == {
        ("a",): 1,
        ("b",): 2,
        ("b", 0): 3,
        ("b", 0, "x"): 3,
        ("b", 1): 5,
        ("b", 1, "y"): 5,
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: [1,000]", "line 1: is 1,000 one number or two"),
        ("a: [1,500]", "Write 1500, or 1, 500"),
        ("a: [500, 12,500]", "is 12,500 one number"),
        ("a: {x_m: 1,5}", "stray ',5'"),
        ("a: 1\nb: 2\na: 3", "line 3: duplicate key 'a', first on line 1"),
        ("1: a\n'1': b", "duplicate key"),
        ("a:\n\tb: 1", "line 2: .*not tabs"),
        ("a:\u00a01\nb: 2", "no-break space"),
        ("a: {b: [1, 2", "not valid YAML"),
        ("a: 1\n---\na: 2", "not valid YAML"),
        ("? [a]\n: 1", "plain name"),
        ("a: !!python/object/apply:os.getcwd []", "means nothing"),
        ("a: !!int x", "cannot read"),
        ("a: &a [*a]", "aliases expanded"),
        ("a: &a {<<: *a}", "aliases expanded"),
        pytest.param(bomb("[%s]"), "aliases expanded", id="alias bomb"),
        pytest.param(bomb("{<<: [%s]}"), "aliases expanded", id="merge bomb"),
        pytest.param(f"[&a {'x' * 5000}{', *a' * 500}]", "aliases expanded", id="text bomb"),
        pytest.param("- " * 2000, "levels", id="nesting"),
        pytest.param("#" * (1 << 20), "at most 512 kB", id="long"),
        pytest.param("[" + "1," * 60_000, "at most 50,000 values", id="wide"),
    ],
)
def test_faults_are_named(tmp_path, text, message):
    (tmp_path / "s.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        yaml_tree.read(tmp_path / "s.yaml")


WORDS = st.text("ab<:#, 1e.-'\né", max_size=4)
LEAVES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | WORDS


@given(
    st.recursive(
        LEAVES, lambda below: st.lists(below) | st.dictionaries(WORDS, below), max_leaves=9
    )
)
def test_what_is_written_reads_back(tmp_path_factory, tree):
    file = tmp_path_factory.getbasetemp() / "written.yaml"
    yaml_tree.write(file, tree)
    assert yaml_tree.read(file)[0] == tree
