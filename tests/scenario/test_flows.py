"""`traffic` as a list of flows, and the metric that follows from it."""

import jsonschema
import pytest

import netsim
from netsim import InputError, load_scenario
from netsim.scenario.json_schema import scenario_schema
from netsim.scenario.points import sweep_points
from netsim.study.outline import outline
from netsim.study.runner import Study

UP = {"kind": "poisson", "direction": "up", "rate_mbps": 5, "deadline_ms": 20}
BOTH = {"protocol": {"tdd": "DDDSU"}, "traffic": ["full_buffer", UP]}


def test_a_flow_is_set_by_its_position():
    down, up = load_scenario(BOTH, {"traffic.1.rate_mbps": 7}).flows
    assert (down.kind, up.rate_mbps, up.deadline_ms) == ("full_buffer", 7, 20)
    with pytest.raises(InputError, match="a position from 0 to 1, not 'rate_mbps'"):
        load_scenario(BOTH, {"traffic.rate_mbps": 7})


@pytest.mark.parametrize(("traffic", "key"), [([UP], "traffic.0.kind"), (UP, "traffic.kind")])
def test_another_kind_has_its_own_defaults_and_the_same_direction(traffic, key):
    [flow] = load_scenario(BOTH | {"traffic": traffic}, {key: "sensor_frames"}).flows
    assert (flow.kind, flow.direction, flow.deadline_ms) == ("sensor_frames", "up", 50)


def test_extending_keeps_the_list_or_replaces_it_whole():
    assert load_scenario({"extends": "sensor_upload"}).flows[0].rate_mbps == 25
    flows = load_scenario({"extends": "sensor_upload", "traffic": [UP, UP]}).flows
    assert [flow.rate_mbps for flow in flows] == [5, 5]


def test_a_flow_s_key_and_the_whole_list_can_be_swept():
    points = sweep_points(load_scenario(BOTH | {"sweep": {"traffic.1.rate_mbps": [1, 2]}}))
    assert [point.scenario.flows[1].rate_mbps for point in points] == [1, 2]
    points = sweep_points(load_scenario(BOTH | {"sweep": {"traffic": [[UP], ["full_buffer", UP]]}}))
    metrics = [point.scenario.ranked_on[0] for point in points]
    assert metrics == ["uplink_throughput_mbps", "throughput_mbps"]


def test_a_fault_in_a_flow_is_told_once_with_its_line(tmp_path):
    (file := tmp_path / "s.yaml").write_text(
        "protocol: {tdd: DDDSU}\ntraffic:\n  - full_buffer\n  - kind: poisson\n    rate_mbs: 3\n"
    )
    with pytest.raises(InputError, match=r"line 5: traffic.1.rate_mbs: .*'rate_mbps'") as caught:
        load_scenario(file)
    assert "\n" not in str(caught.value)


def test_the_json_schema_takes_one_flow_or_many():
    validator = jsonschema.Draft7Validator(scenario_schema())
    assert all(validator.is_valid({"traffic": good}) for good in ("poisson", UP, ["poisson", UP]))
    for bad in [], [UP | {"direction": "left"}], [[UP]], UP | {"rate": 1}:
        assert not validator.is_valid({"traffic": bad})


TUNED = {"policies": {"exhaustive": {"tune": {"period_ms": [20, 40]}}}}


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"ranking": {"metric": "throughput_mbps"}}, "did you mean 'uplink_throughput_mbps'"),
        ({"ranking": {"metric": "uplink_outage"}}, "Did you mean 'uplink_outage_pct'"),
        ({"ranking": {"metric": "uplink_of_oracle_pct"}, "bounds": []}, "needs `oracle`"),
        ({"ranking": {"metric": "latency_p95_ms"}, "traffic": "full_buffer"}, "needs packets"),
        (TUNED | {"training": {"tuning": {"metric": "throughput_mbps"}}}, "direction: down"),
        ({"metrics": ["availability"]}, "no flow goes down"),
        ({"sweep": {"ranking.metric": ["outage_pct"]}}, "cannot be swept"),
    ],
)
def test_nothing_is_judged_on_a_metric_that_has_no_value(keys, reason):
    with pytest.raises(InputError, match=reason):
        load_scenario(BOTH | {"traffic": UP} | keys)


@pytest.mark.parametrize(
    ("control", "said"), [("standard", "NR's procedures, DDDSU"), ("ideal", "ideal, DDDSU")]
)
def test_check_names_the_control_plane_and_the_flows(control, said):
    rows = dict(outline(Study(netsim.load_scenario(BOTH, {"protocol.control": control}))))
    assert rows["control"].startswith(said)
    assert rows["flows"] == "full_buffer down, poisson up"
