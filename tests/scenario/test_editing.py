import pytest

from netsim import InputError, load_scenario
from netsim.cli.common import overrides
from netsim.policies.exhaustive import Exhaustive

BASE = """
radio: {tx_power_dbm: 11, carrier_ghz: 39}
mobility: {kind: street, speed_kmh: 30}
policies:
  a.1: {kind: exhaustive, period_ms: 70}
  b: {kind: exhaustive, tune: {period_ms: [10, 20]}}
  mine: mine.py:Mine
baseline: b
sweep: {policies.a.1.period_ms: [1, 2], radio.tx_power_dbm: [3, 4]}
"""


@pytest.fixture
def base(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/mine.py").write_text(
        "import netsim\nclass Mine(netsim.Tracking): size: int = 1"
    )
    (tmp_path / "in/base.yaml").write_text(BASE)
    return tmp_path / "in/base.yaml"


def child(base, text):
    file = base.parent.parent / "child.yaml"
    file.write_text(f"extends: in/base.yaml\n{text}")
    return load_scenario(file)


def test_extends_merges_blocks_and_keeps_paths_relative_to_their_own_file(base):
    scenario = child(base, "radio: {tx_power_dbm: 20}\nmobility: highway")
    assert (scenario.radio.tx_power_dbm, scenario.radio.carrier_ghz) == (20, 39)
    assert scenario.mobility.speed_kmh != 30
    assert scenario.policies["mine"].kind == f"{base.parent}/mine.py:Mine"
    assert list(scenario.sweep) == ["policies.a.1.period_ms"]
    assert child(base, "sweep: {duration_s: [1]}").sweep == {"duration_s": [1]}


def test_extends_replaces_the_labels_and_drops_what_named_the_others(base):
    scenario = child(base, "policies: [a.1, exhaustive]")
    assert [e.settings.period_ms for e in scenario.policies.values()] == [70, 200]
    assert scenario.baseline is None
    scenario = child(base, "policies: {b: {period_ms: 5}}")
    assert (list(scenario.sweep), scenario.policies["b"].tune) == (["radio.tx_power_dbm"], {})


def test_a_mapping_can_extend_too(base):
    assert load_scenario({"extends": base, "seed": 4}).radio.carrier_ghz == 39


@pytest.mark.parametrize("name", ["x" * 5000, "~nobody_here/x"], ids=["long", "home"])
def test_a_name_that_no_file_can_have_is_refused(name):
    with pytest.raises(InputError, match="no scenario file"):
        load_scenario({"extends": name})


def test_a_circle_of_extends_is_refused(base):
    base.write_text("extends: ../child.yaml")
    with pytest.raises(InputError, match="extends itself"):
        child(base, "")


def test_set_fixes_what_was_swept_or_tuned_and_can_add_either(base):
    typed = ["radio.tx_power_dbm=9", "policies.b.period_ms=15", "sweep.rsus.0.height_m=[4, 6]"]
    scenario = load_scenario(base, overrides([*typed, "policies.mine.tune.size=[2, 3]"]))
    assert list(scenario.sweep) == ["policies.a.1.period_ms", "rsus.0.height_m"]
    assert [e.tune for e in scenario.policies.values()] == [{}, {}, {"size": [2, 3]}]
    assert (scenario.radio.tx_power_dbm, scenario.policies["b"].settings.period_ms) == (9, 15)


def test_policy_chooses_by_label_kind_or_class(base):
    assert list(load_scenario(base, policies=["exhaustive"]).policies) == ["a.1", "b"]
    assert list(load_scenario(base, policies=[Exhaustive]).policies) == ["a.1", "b"]
    scenario = load_scenario(base, policies=[f"{base.parent}/mine.py:Mine", "fixed"])
    assert (list(scenario.policies), scenario.baseline) == (["mine", "fixed"], None)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("radio.tx_power=3", "Did you mean 'tx_power_dbm'"),
        ("rsus.3.x_m=1", "position from 0 to 0"),
        ("rsus.0.antenna=gaussian", "rsus.0.antenna: .*set it in `rsu_antenna`"),
        ("rsus.0.antenna.columns=4", "rsus.0.antenna.columns: .*set it in `rsu_antenna`"),
        ("rsus.0.columns=4", "set it in `rsu_antenna`"),
        ("duration_s", "expected KEY=VALUE"),
        ("baseline=bb", "Did you mean 'b'"),
        ("policies.b.tune.period=[1]", r"policies\.b\.tune\.period: unknown key.*'period_ms'"),
        ("policies.b.tune.period_ms=[1, -1]", r"tune\.period_ms: should be greater"),
        ("policies.b.tune.period_ms=5", "expected a list"),
        (f"policies.b.tune.period_ms={list(range(1, 1002))}", "the limit is 1000"),
        ("sweep=3", "expected `{dotted.key"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_changes_are_refused_with_their_key(base, typed, message):
    with pytest.raises(InputError, match=message):
        load_scenario(base, overrides([typed, "seed=1"]))


def test_policies_given_as_a_mapping_keep_their_settings(base):
    mine = f"{base.parent}/mine.py:Mine"
    given = {
        Exhaustive: {"period_ms": 20},
        "a.1": None,
        "slow": {"kind": Exhaustive, "period_ms": 900},
        mine: {"size": 3},
    }
    entries = load_scenario(base, policies=given).policies
    assert list(entries) == ["exhaustive", "a.1", "slow", "Mine"]
    assert [entry.settings.period_ms for entry in entries.values()] == [20, 70, 900, 100]
    assert entries["Mine"].settings.size == 3
    with pytest.raises(InputError, match=r"policies\.exhaustive\.period: .*'period_ms'"):
        load_scenario(base, policies={"exhaustive": {"period": 20}})


def test_a_key_called_kind_does_not_make_a_part(tmp_path):
    (tmp_path / "t.csv").write_text("id,time_s,x,y,xs,ys,sort\n1,0,3,4,0,1,car\n1,1,9,4,6,1,car\n")
    table = {"mobility": {"kind": "table", "file": "t.csv", "columns": {"x": "xs", "y": "ys"}}}
    (file := tmp_path / "base.yaml").write_text(str(table))
    for scenario in (
        load_scenario(file, {"mobility.columns.kind": "sort"}),
        load_scenario(file, {"mobility.columns": {"kind": "sort"}}),
        load_scenario(file, {"mobility": {"kind": "table", "columns": {"kind": "sort"}}}),
        load_scenario(file, {"mobility.columns.kind": "id", "mobility.columns": {"kind": "sort"}}),
        load_scenario({"extends": file, "mobility": {"columns": {"kind": "sort"}}}),
    ):
        columns = scenario.mobility.model_dump()["columns"]
        assert (columns["x"], columns["y"], columns["kind"]) == ("xs", "ys", "sort")
    listed = {"mobility": {"kind": "listed", "vehicles": [{"x_m": 7, "y_m": 9}]}}
    truck = load_scenario(listed, {"mobility.vehicles.0.kind": "truck"}).mobility.vehicles[0]
    assert (truck.kind, truck.x_m, truck.y_m) == ("truck", 7, 9)


def test_naming_the_same_file_again_keeps_its_settings(base):
    base.write_text("policies: {mine: {kind: 'mine.py:Mine', size: 5}}")
    scenario = child(base, "policies: {mine: {kind: 'in/mine.py:Mine', period_ms: 7}}")
    assert scenario.policies["mine"].settings.size == 5
