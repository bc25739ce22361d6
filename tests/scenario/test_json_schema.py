import json
from pathlib import Path

import pytest

from netsim import load_scenario
from netsim.scenario import yaml_tree
from netsim.scenario.json_schema import scenario_schema
from netsim.scenario.loading import bundled
from netsim.scenario.reference import reference_page

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def validator():
    from jsonschema import Draft7Validator

    schema = json.loads(json.dumps(scenario_schema(), allow_nan=False))
    Draft7Validator.check_schema(schema)
    return Draft7Validator(schema)


def test_every_scenario_of_the_project_fits(validator):
    files = [
        *bundled().values(),
        *ROOT.glob("tests/reference/*.yaml"),
        *ROOT.glob("docs/**/*.yaml"),
    ]
    trees = [yaml_tree.read(file)[0] for file in files]
    trees += [load_scenario(name).model_dump(mode="json") for name in bundled()]
    for tree in trees:
        validator.validate(tree)


@pytest.mark.parametrize(
    ("text", "fits"),
    [
        ("policies: [tracking, 'mine.py:Mine', {kind: fixed, label: f}]", True),
        ("policies: {tracking: , slow: exhaustive, a: {kind: 'm:A', anything: 1}}", True),
        ("policies: {exhaustive: {tune: {period_ms: [1, 2]}}}", True),
        ("mobility: {kind: fcd, vtypes: a.xml}", True),
        ("duraton_s: 5", False),
        ("duration_s: -5", False),
        ("mobility: stret", False),
        ("mobility: {speed: 5}", False),
        ("mobility: {kind: fcd, speed_kmh: 5}", False),
        ("rsus: [{x: 1}]", False),
        ("policies: [exhaustiv]", False),
        ("policies: {exhaustive: {period: 5}}", False),
        ("policies: {slow: {kind: exhaustive, period_ms: often}}", False),
        ("metrics: [{kind: availability, least: 1}]", False),
    ],
)
def test_typos_show(validator, text, fits):
    assert validator.is_valid(yaml_tree.parse(text, "s")[0]) == fits


def test_the_reference_is_current():
    stored = (ROOT / "docs/scenario-reference.md").read_text(encoding="utf-8")
    assert stored == reference_page(), "netsim schema --markdown > docs/scenario-reference.md"
