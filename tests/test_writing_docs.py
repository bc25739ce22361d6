"""The pages on writing policies and parts, followed as a reader would."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import netsim
from netsim.cli import app
from netsim.radio.antennas.codebook import BeamSet
from netsim.testing import PROVING_GROUND, check_policy

DOCS = Path(__file__).parent.parent / "docs"
SHORT = ["--set", "duration_s=0.5", "--replications", "1", "--jobs", "1"]


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.M | re.S)


def save_files(page, folder):
    """Save each block under the name in its first line."""
    for language, text in blocks(page):
        if language in ("python", "yaml"):
            (folder / text.split()[1]).write_text(text, "utf-8")


@pytest.mark.parametrize(
    ("page", "out", "column"),
    [
        ("writing-policies.md", "second", "throughput_mbps"),
        ("extending.md", "own_parts", "worst_vehicle_mbps"),
        ("sensors.md", "watched", "throughput_mbps"),
    ],
)
def test_the_commands_of_a_page_work(page, out, column, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_files(page, tmp_path)
    lines = [line for kind, text in blocks(page) if kind == "sh" for line in text.splitlines()]
    for program, *words in map(shlex.split, lines):
        if program == "python":
            runpy.run_path(*words)
            continue
        result = CliRunner().invoke(
            app, words + SHORT * (words[0] == "run"), catch_exceptions=False
        )
        assert result.exit_code == 0, result.output
    assert (netsim.load_results(out).summary[column] > 0).all()
    assert (tmp_path / out / "report.html").is_file()


def test_the_tutorial_s_protocol_is_under_thirty_lines():
    assert blocks("writing-policies.md")[0][1].count("\n") < 30


def test_the_reference_names_every_public_member():
    code = " ".join(re.findall(r"`([^`\n]+)`", (DOCS / "writing-policies.md").read_text("utf-8")))
    classes = netsim.Policy, netsim.Link, netsim.Rsu, netsim.Vehicle, netsim.Report, BeamSet
    members = {name for kind in classes for name in dir(kind) if not name.startswith("_")}
    assert members - set(re.findall(r"\w+", code)) == set()


@pytest.fixture(scope="module")
def examples():
    return netsim.load_scenario(DOCS / "examples/compare.yaml")


@pytest.mark.parametrize("file", sorted(DOCS.glob("examples/*.py")), ids=lambda file: file.stem)
def test_an_example_uses_public_names_and_rivals_a_broadcast_sweep(file, examples):
    assert not re.search(r"(from|import) netsim\.", file.read_text("utf-8"))
    longer = {"training.episodes": 4, "training.duration_s": 5}
    rival_mbps = check_policy("exhaustive_broadcast")["throughput_mbps"]
    metrics = check_policy(examples.policies[file.stem].kind, overrides=longer)
    assert metrics["throughput_mbps"] > 0.9 * rival_mbps


def test_the_coordinated_example_hands_over_before_the_reach_ends(examples):
    far = {"rsus.0.reach_m": 200, "rsus.1.reach_m": 200}
    assert check_policy("exhaustive_broadcast", overrides=far)["handovers"] == 0
    assert check_policy(examples.policies["coordinated"].kind, overrides=far)["handovers"] > 0


PARTS = {
    "policy": ("recall", "Recall", "probes"),
    "channel": ("log_distance", "LogDistance", "exponent"),
    "traffic": ("video", "Video", "frame_kbits"),
    "scheduler": ("oldest_first", "OldestFirst", "window_ms"),
    "metric": ("worst_vehicle", "WorstVehicle", "least_s"),
    "association": ("closest", "Closest", "margin_m"),
    "sensor": ("induction_loop", "InductionLoop", "radius_m"),
    "antenna": ("tapered", "Tapered", "beta"),
    "rate": ("four_schemes", "FourSchemes", "loss_db"),
    "mobility": ("roundabout", "Roundabout", "radius_m"),
    "buildings": ("kiosk", "Kiosk", "height_m"),
}


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """The pages' parts as an installed package, with an entry point `mine` for each role."""
    for page in ("writing-policies.md", "extending.md"):
        save_files(page, tmp_path)
    (info := tmp_path / "my_parts-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: my-parts\nVersion: 1.0\n")
    groups = [f"[netsim.{role}]\nmine = {home}:{name}\n" for role, (home, name, _) in PARTS.items()]
    (info / "entry_points.txt").write_text("".join(groups))
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    for home, _, _ in PARTS.values():
        sys.modules.pop(home, None)


def scenario_with(role, part):
    keys = {"policy": {"policies": {"own": part}}, "metric": {"metrics": [part]}}
    keys |= {"antenna": {"rsu_antenna": part}, "mobility": {"mobility": part, "buildings": "none"}}
    keys["sensor"] = {"sensors": {"loop": part}, "policies": ["induction_loop:SearchInTraffic"]}
    base = {"duration_s": 0.6, "channel": "path_loss", "traffic": "sensor_frames", "bounds": []}
    return (
        PROVING_GROUND | base | {"rsus": [{"x_m": -9}, {"x_m": 9}]} | keys.get(role, {role: part})
    )


@pytest.mark.parametrize("role", PARTS)
def test_a_part_loads_alike_from_a_file_a_module_and_an_entry_point(role, installed):
    def runs(scenario):
        return netsim.run(scenario, jobs=1).runs.drop(columns="policy")

    home, name, _ = PARTS[role]
    kinds = f"{installed / home}.py:{name}", f"{home}:{name}", "mine"
    first, *others = (runs(scenario_with(role, {"kind": kind})) for kind in kinds)
    assert all(first.equals(other) for other in others)
    # The path-loss channel does not see buildings.
    assert first.equals(runs(scenario_with("description", ""))) == (role == "buildings")


@pytest.mark.parametrize("role", PARTS)
def test_a_part_s_name_and_settings_are_validated(role, installed):
    home, name, setting = PARTS[role]
    for part, reason in [
        ({"kind": "mine", setting: -1}, f"{setting}: should be greater"),
        ({"kind": "mine", setting[:-1]: 2}, f"Did you mean '{setting}'"),
        ({"kind": "mien"}, "Did you mean 'mine'"),
        ({"kind": f"{home}:{name}s"}, f"Did you mean '{name}'"),
        ({"kind": f"no_{home}.py:{name}"}, "no such file"),
    ]:
        with pytest.raises(netsim.InputError, match=reason):
            netsim.load_scenario(scenario_with(role, part))
