"""Classes, objects, arrays and names, wherever a scenario takes a part or a sweep."""

import itertools

import numpy as np
import pandas as pd
import pytest
from rich.console import Console
from study_kit import TINY, assert_same

import netsim
from netsim import InputError, load_scenario
from netsim.network.mac.schedulers import SCHEDULERS
from netsim.policies.exhaustive import Exhaustive
from netsim.radio.channels.base import CHANNELS
from netsim.report.console import show
from netsim.scenario import yaml_tree
from netsim.scenario.catalogue import kinds_of, registries
from netsim.scenario.metric import Availability
from netsim.scenario.points import sweep_points
from netsim.world.mobility.roads import Street

ONCE = TINY | {"replications": 1}


class Mine(netsim.Policy):
    period_ms: float = 100
    seen: list[int] = netsim.Setting([])

    def run(self, link):
        self.seen.append(1)
        while True:
            link.use((yield link.sweep(link.codebook.pairs())).best)
            yield link.tick(ms=self.period_ms)


def constant(number):
    class Constant(netsim.Metric):
        def compute(self, tables):
            return {"own": number}

    return Constant


def test_objects_run_as_their_settings_do_and_are_left_alone(tmp_path):
    policy = Mine(period_ms=np.float32(50), seen=np.arange(2))
    objects = {"mobility": Street(mean_gap_m=15), "metrics": [Availability(least_mbps=9)]}
    found = netsim.run(ONCE, tmp_path, policies=[policy], overrides=objects, report=False)
    assert vars(policy) == {"period_ms": 50, "seen": [0, 1]}
    written = ONCE | {
        "policies": {"Mine": {"kind": f"{__name__}:Mine", "period_ms": 50, "seen": [0, 1]}},
        "metrics": [{"kind": "availability", "least_mbps": 9}],
    }
    assert_same(found, netsim.run(written))
    assert load_scenario(tmp_path / "scenario.yaml") == load_scenario(written)


def test_every_built_in_part_is_taken_as_a_class_and_as_an_object():
    count = 0
    for registry, keys in registries().items():
        for name in (kind.name for kind in kinds_of(registry, installed=False)):
            key, cls = keys[0], registry.find(name)
            put = (lambda one: [one]) if key in ("policies", "metrics") else (lambda one: one)
            try:
                named = load_scenario({key: put(name)})
            except InputError:  # it needs a file, or another part
                continue
            for given in cls, cls():
                assert load_scenario({key: put(given)}) == named
                assert load_scenario({}, {key: put(given)}) == named
                assert netsim.Scenario(**{key: put(given)}) == named
            count += 1
    assert count > 30


def test_an_object_takes_nothing_from_the_scenario_but_a_class_does():
    street, site = Street(mix={"bus": 1}), netsim.Site(y_m=-4)
    found = load_scenario("urban_canyon", {"mobility": street, "rsus.0": site}, [Exhaustive()])
    assert (found.mobility.mix, found.mobility.mean_gap_m) == ({"bus": 1}, street.mean_gap_m)
    assert found.rsus[0].model_dump() == site.model_dump()
    assert found.policies["exhaustive"].settings.period_ms == Exhaustive().period_ms != 160
    kept = load_scenario("urban_canyon", policies=[Exhaustive])
    assert kept.policies["exhaustive"].settings.period_ms == 160


def test_labels_of_objects_and_mappings():
    def periods(policies, **overrides):
        found = load_scenario(TINY, overrides, policies).policies
        return {label: entry.settings.period_ms for label, entry in found.items()}

    changed = Mine()
    changed.period_ms = 2.5
    assert periods([Mine(period_ms=20), changed, "often", Mine]) == {
        "Mine(period_ms=20)": 20, "Mine(period_ms=2.5)": 2.5, "often": 2, "Mine": 100,
    }  # fmt: skip
    block = {"a": Mine, "b": changed, "c": {"kind": changed, "seen": (1,)}, Mine: {"period_ms": 7}}
    assert periods(block) == {"a": 100, "b": 2.5, "c": 2.5, "Mine": 7}
    assert load_scenario(TINY | {"policies": block}) == load_scenario(TINY, policies=block)
    assert periods((), **{"policies.often": changed}) == {"often": 2.5, "seldom": 100}


def test_what_would_be_lost_or_is_wrong_is_refused():
    with_state, wrong = Mine(), Mine()
    with_state.network, wrong.period_ms = object(), "soon"
    for options, message in (
        ({"policies": [with_state]}, r"Mine\.network is not a setting"),
        ({"policies": [wrong]}, r"Mine\.period_ms: should be a valid number"),
        ({"policies": [Mine(), Mine(), 3]}, "expected a policy's name"),
        ({"policies": [Street()]}, "unknown policy 'street'"),
        ({"overrides": {"channel": constant(1)}}, "Constant is no Channel"),
        ({"overrides": {"channel": "__main__:Gone"}}, "defined in a notebook or a script"),
        ({"overrides": {"sweep.duration_s": range(10**30)}}, "at most 50,000"),
        ({"overrides": {"sweep.duration_s": itertools.count()}}, "at most 50,000"),
        ({"overrides": {"sweep.duration_s": [object()]}}, "expected a number, a text"),
        ({"overrides": {"duration_s": np.True_}}, "not true or false"),
    ):
        with pytest.raises(InputError, match=message):
            load_scenario(TINY, **options)


def test_classes_of_one_name_from_a_function_stay_apart():
    sweep = {"metrics": [[constant(1)], [constant(2)()]]}
    results = netsim.run(ONCE | {"sweep": sweep}, policies=["often"])
    assert results.summary["own"].tolist() == [1, 1, 2, 2]
    assert list(results.provenance["sha256"].values()).count("unknown") == 2


@pytest.mark.parametrize(
    "values", [np.arange(5, 20, 5), range(5, 20, 5), (5, np.int8(10), 15), pd.Series([5, 10, 15])]
)
def test_a_sweep_takes_any_sequence(values, tmp_path):
    found = load_scenario(TINY, {"sweep.radio.tx_power_dbm": values, "seed": np.int64(3)})
    assert found == load_scenario(TINY | {"sweep": {"radio.tx_power_dbm": [5, 10, 15]}, "seed": 3})
    yaml_tree.write(tmp_path / "plain.yaml", found.model_dump(mode="json"))


def test_swept_objects_are_shown_by_what_differs():
    loss = CHANNELS.find("path_loss")
    channels = [loss(step_ms=1), loss(step_ms=2), CHANNELS.find("ray_traced")()]
    sweep = {"channel": channels, "scheduler": [SCHEDULERS.find("round_robin")]}
    points = sweep_points(load_scenario(TINY | {"sweep": sweep}))
    names = ["path_loss(step_ms=1)", "path_loss(step_ms=2)", "ray_traced"]
    assert [point.keys["channel"] for point in points] == names
    assert [point.scenario.channel.step_ms for point in points[:2]] == [1, 2]


def test_names_of_points_reach_the_tables_the_console_and_the_report(tmp_path):
    sweep = [{"name": "as is: base"}, {"name": "<weak>", "radio.tx_power_dbm": -10}]
    yaml_tree.write(file := tmp_path / "s.yaml", TINY | {"sweep": sweep, "replications": 2})
    assert dict(netsim.check(file).outline)["points"] == "as is: base, <weak>"
    results = netsim.run(file)
    for name in "summary", "comparisons", "runs", "vehicles":
        assert list(results.tables[name]["name"].unique()) == ["as is: base", "<weak>"]
    assert set(results.runs.query("name == '<weak>'")["radio.tx_power_dbm"]) == {-10}
    show(results, console := Console(record=True, width=120))
    assert "\n<weak>" in console.export_text()
    page = results._repr_html_()
    assert "&lt;weak&gt;" in page
    assert "<weak>" not in page
    ticks = netsim.report(results)._charts(brief=True)[0].figure.axes[0].get_xticklabels()
    assert [tick.get_text() for tick in ticks] == ["as is: base", "<weak>"]
    assert not load_scenario(file, {"radio.tx_power_dbm": 3}).sweep


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ([{"name": "a"}, {"duration_s": 1}], "give every point a name"),
        ([{"name": "a"}, {"name": "a", "duration_s": 1}], "two points are called 'a'"),
        ([{"name": "a", "duration_s": -1}], "at a: duration_s"),
        ({"low": {"duration_s": 1}}, "to name points, list them"),
    ],
)
def test_bad_names_are_refused(sweep, message):
    with pytest.raises(InputError, match=message):
        load_scenario(TINY | {"sweep": sweep})
