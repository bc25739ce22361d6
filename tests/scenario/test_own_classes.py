import pytest
from timelines import PARKED

import netsim
from netsim import InputError, load_scenario

RUN = "def run(self, link): link.use((yield link.search()).best)"


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(base, *lines):
        body = "".join(f"\n    {line}" for line in lines)
        (tmp_path / "mine.py").write_text(f"import netsim\nclass Mine(netsim.{base}):{body}")
        return "mine.py:Mine"

    return write


@pytest.mark.parametrize(
    ("base", "lines", "message"),
    [
        ("Policy", ["def Run(self, link): yield"], r"Mine\.Run\. Did you mean 'run'"),
        ("Policy", ["def manage(self, link): yield"], "does nothing"),
        ("Policy", [RUN, "def runVehicle(self, v): yield"], "'run_vehicle'"),
        ("Policy", [RUN, "def prepair(self): pass"], "'prepare'"),
        ("Policy", [RUN, "def train(self): pass"], "'training'"),
        ("Tracking", ["def rnu(self, link): yield"], "'run'"),
        ("Tracking", ["def probes(self, link): yield"], "'probe'"),
    ],
)
def test_a_policy_with_a_misspelt_hook_is_refused(write, base, lines, message):
    with pytest.raises(InputError, match=message):
        load_scenario(PARKED, policies=[write(base, *lines)])


@pytest.mark.parametrize(
    ("key", "base", "line", "message"),
    [
        ("association", "Association", "def chose(self, visit): pass", "'choose'"),
        ("traffic", "Packets", "def arrival(self, *span): pass", "'arrivals'"),
        ("channel", "Channel", "def paths(self): pass", "must define `open`"),
    ],
)
def test_so_is_any_other_part(write, key, base, line, message):
    with pytest.raises(InputError, match=f"{key}: .*{message}"):
        load_scenario(PARKED | {key: write(base, line)})


def test_helpers_may_be_named_like_hooks(write):
    name = write(
        "Policy",
        "def run(self, link): yield [self.closest() for _ in getattr(self, 'loads')()]",
        *(f"def {name}(self): pass" for name in ("closest", "loads", "_fit", "run2", "describe")),
    )
    assert list(load_scenario(PARKED, policies=[name]).policies) == ["Mine"]


def test_a_policy_without_settings_can_end_a_long_list(write):
    policies = ["tracking", "exhaustive", write("Policy", RUN)]
    assert (netsim.run(PARKED, policies=policies, jobs=1).runs["throughput_mbps"] > 0).all()


def test_run_honours_settings_given_with_the_policies():
    runs = netsim.run(PARKED, policies={"exhaustive": {"period_ms": 20}}, jobs=1).runs
    same = netsim.run(PARKED | {"policies": {"exhaustive": {"period_ms": 20}}}, jobs=1).runs
    assert runs.equals(same)
