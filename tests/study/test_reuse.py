"""A model, a score or a run is used again exactly while nothing that it rests on has changed."""

import errno
import shutil
import subprocess
import sys
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pytest
from study_kit import TINY, learned, learner, trainings

import netsim
from netsim.base.files import written_whole
from netsim.study.results.store import Store

CHANNEL = """
from netsim.radio.channels.base import CHANNELS
import law

class Own(CHANNELS.find("path_loss")):
    pass
"""
SCHEDULER = """
from netsim import Scheduler
{}

class Own(Scheduler):
    @staticmethod
    def priority(waited_s, rate_bps, average_bps, queued_bits, oldest_s):
        return SIGN * waited_s
"""
TUNED = {"tune": {"period_ms": [20, 50]}}
ALL = {"Training learner", "Tuning"}
ONCE = {"training": {"tuning": {"replications": 1}}}


@pytest.fixture(autouse=True)
def importable(tmp_path, monkeypatch):
    """A folder on the import path, whose modules no other test meets."""
    (folder := tmp_path / "importable").mkdir()
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("NETSIM_MODELS", str(tmp_path / "models"))
    yield folder
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(folder)):
            del sys.modules[name]


def python(code, folder):
    """What a script prints in a process of its own."""
    homes = [str(Path(netsim.__file__).parent.parent), str(Path(__file__).parent.parent)]
    command = [sys.executable, "-c", f"import sys; sys.path[1:1] = {homes}\n{code}"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert not done.returncode, done.stderr
    return done.stdout.split()


READ = "int((HERE / 'v.txt').read_text())"
WAYS = {
    "a module": ("importable/mod.py", {"top": "from mod import V", "fit": "value = V"}),
    "a module in fit": ("importable/mod.py", {"fit": "from mod import V as value"}),
    "a module by name": (
        "importable/mod.py",
        {"top": "import importlib", "fit": "value = importlib.import_module('mod').V"},
    ),
    "a package's": ("importable/a/b/mod.py", {"fit": "from a.b import mod; value = mod.V"}),
    "a sibling": ("mod.py", {"top": "import mod", "fit": "value = mod.V"}),
    "a sibling in fit": ("mod.py", {"fit": "from mod import V as value"}),
    "a sibling package": ("pack/__init__.py", {"fit": "import pack; value = pack.V"}),
    "data in fit": ("v.txt", {"fit": f"value = {READ}"}),
    "data at import": ("v.txt", {"top": f"V = {READ}", "fit": "value = V"}),
    "data in prepare": ("v.txt", {"prepare": f"self.v = {READ}", "fit": "value = self.v"}),
    "data remembered": (
        "v.txt",
        {
            "top": f"import functools; v = functools.cache(lambda: {READ})",
            "prepare": "v()",
            "fit": "value = v()",
        },
    ),
    "numpy": ("v.txt", {"fit": "value = np.loadtxt(HERE / 'v.txt')"}),
    "pandas": (
        "v.txt",
        {"fit": "import pandas; value = pandas.read_csv(HERE / 'v.txt', header=None)[0][0]"},
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_model_follows_what_its_policy_uses(tmp_path, way):
    name, lines = WAYS[way]
    tree, file = learner(tmp_path, **lines), tmp_path / name
    file.parent.mkdir(parents=True, exist_ok=True)
    for value in 1, 2:
        file.write_text(f"V = {value}" if file.suffix == ".py" else str(value))
        assert [learned(netsim.run(tree)) for _ in "12"] == [value, value]
        assert trainings(tmp_path) == value


def test_a_new_process_reuses_a_model_until_a_helper_of_fit_changes(tmp_path):
    tree = learner(tmp_path / "own", fit="import rich; from helper import V as value")
    code = f"import netsim, study_kit; print(study_kit.learned(netsim.run({tree})))"
    for value, count in (1, 1), (1, 1), (2, 2):
        (tmp_path / "helper.py").write_text(f"V = {value}")
        assert python(code, tmp_path) == [str(value)]
        assert trainings(tmp_path / "own") == count


def test_a_model_follows_a_file_that_appears(tmp_path):
    (data := tmp_path / "data").mkdir()
    listing = learner(tmp_path / "a", fit="value = len(list(HERE.parent.glob('data/*')))")
    top = f"try:\n    V = int(open({str(data / 'v')!r}).read())\nexcept OSError:\n    V = 0"
    trying = learner(tmp_path / "b", top, fit="value = V")
    assert [learned(netsim.run(tree)) for tree in (listing, trying)] == [0, 0]
    (data / "v").write_text("1")
    assert [learned(netsim.run(tree)) for tree in (listing, trying)] == [1, 1]


@pytest.mark.parametrize("name", ["v", "v/part.parquet"])
def test_a_model_follows_a_parquet_file_that_pandas_reads(tmp_path, name):
    tree = learner(tmp_path, "import pandas", fit="value = pandas.read_parquet(HERE / 'v').v[0]")
    (tmp_path / name).parent.mkdir(exist_ok=True)
    for value in 1, 2:
        pd.DataFrame({"v": [value]}).to_parquet(tmp_path / name)
        assert [learned(netsim.run(tree)) for _ in "12"] == [value, value]
        assert trainings(tmp_path) == value


def test_importing_netsim_leaves_pythons_import_alone(tmp_path):
    code = "import builtins; plain = __import__; import netsim; print(builtins.__import__ is plain)"
    assert python(code, tmp_path) == ["True"]


def test_a_module_may_change_its_own_globals(tmp_path):
    tree = learner(tmp_path, "calls = 0", fit="global calls; calls += 1; value = 1")
    assert [learned(netsim.run(tree)) for _ in "12"] == [1, 1]
    assert trainings(tmp_path) == 1


def test_a_library_counts_by_its_version(tmp_path):
    results = netsim.run(learner(tmp_path, "import jinja2"))
    assert version("markupsafe") in results.provenance["sha256"]["module jinja2"]


def test_two_folders_each_have_their_own_helper(tmp_path):
    policies = {}
    for value in 1, 2:
        tree = learner(tmp_path / str(value), fit="from helper import V as value")
        (tmp_path / str(value) / "helper.py").write_text(f"V = {value}")
        policies[f"p{value}"] = tree["policies"]["learner"]
    records = netsim.run(tree | {"policies": policies}).records
    assert dict(zip(records["policy"], records["learned"], strict=True)) == {"p1": 1, "p2": 2}
    assert "helper" not in sys.modules


def test_a_copied_folder_does_not_get_the_originals_model(tmp_path):
    tree = learner(tmp_path / "a", fit="from helper import V as value")
    (tmp_path / "a/helper.py").write_text("V = 1")
    netsim.run(tree)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    (tmp_path / "b/helper.py").write_text("V = 2")
    assert learned(netsim.run(tree, policies=[f"{tmp_path}/b/learner.py:Learner"])) == 2


def test_editing_one_policy_keeps_anothers_model(tmp_path):
    kept = learner(tmp_path / "kept")
    for value in 1, 2:
        edited = learner(tmp_path / "edited", fit=f"value = {value}")["policies"]["learner"]
        netsim.run(kept | {"policies": kept["policies"] | {"edited": edited}})
    assert (trainings(tmp_path / "kept"), trainings(tmp_path / "edited")) == (1, 2)


def own_channel(folder):
    """Keys that choose a `module:Class` channel, which imports the module `law`."""
    (folder / "own_channel.py").write_text(CHANNEL)
    (folder / "law.py").write_text("EXPONENT = 2")
    return {"channel": "own_channel:Own"}


def work(action, *arguments, **options):
    """The titles of what `netsim.run` or `netsim.train` had to do."""
    titles = set()
    action(*arguments, jobs=1, progress=lambda title, *_: titles.add(title), **options)
    return titles


def test_models_and_scores_follow_a_channels_module(tmp_path, importable):
    scenario = netsim.load_scenario(learner(tmp_path, **TUNED) | ONCE | own_channel(importable))
    for exponent, expected in (2, ALL), (2, set()), (3, ALL):
        (importable / "law.py").write_text(f"EXPONENT = {exponent}")
        assert work(netsim.train, scenario) == expected


def test_scores_follow_what_only_the_training_used(tmp_path):
    tree = learner(tmp_path, fit=f"value = {READ}", **TUNED) | ONCE
    for value in "12":
        (tmp_path / "v.txt").write_text(value)
        assert work(netsim.train, tree) == ALL


def test_retrain_tunes_again_and_trains_each_model_once(tmp_path):
    tree = learner(tmp_path, **TUNED) | ONCE
    assert [work(netsim.train, tree, retrain=again) for again in (False, True)] == [ALL, ALL]
    assert trainings(tmp_path) == 2 * 2


def test_a_study_never_mixes_two_channels(tmp_path, importable, monkeypatch):
    tree, out, add = TINY | own_channel(importable), tmp_path / "out", Store.add

    def add_then_edit(*arguments):
        add(*arguments)
        (importable / "law.py").write_text("EXPONENT = 3")

    with monkeypatch.context() as patch:
        patch.setattr(Store, "add", add_then_edit)
        with pytest.raises(netsim.InputError, match="module law changed while the study ran"):
            netsim.run(tree, out, jobs=1, report=False)
    with pytest.raises(netsim.InputError, match="module law has changed since"):
        netsim.run(tree, out, jobs=1, report=False)
    (importable / "law.py").write_text("EXPONENT = 2")
    assert "Resuming after 1 runs" in work(netsim.run, tree, out, report=False)


def test_a_scheduler_follows_a_constant_that_it_imports(tmp_path):
    (tmp_path / "own.py").write_text(SCHEDULER.format("from sign import SIGN"))
    tree, found = TINY | {"scheduler": "own:Own", "replications": 1}, []
    for sign in "+1", "-1.0":
        (tmp_path / "sign.py").write_text(f"SIGN = {sign}")
        code = f"import netsim; print(netsim.run({tree}).vehicles.throughput_mbps.std())"
        found.append(python(code, tmp_path))
    assert found[0] != found[1]


def test_a_notebooks_globals_and_helpers_are_never_taken_as_unchanged(tmp_path):
    tree = learner(tmp_path, fit="value = helper()", kind="__main__:Learner")
    tree["scheduler"] = "__main__:Own"
    cells = (tmp_path / "learner.py").read_text() + SCHEDULER.format("")
    code = f"""{cells}
import netsim, study_kit
for SIGN, helper in (1, lambda: 1), (-1, lambda: 2):
    results = netsim.run({tree})
    print(study_kit.learned(results), results.vehicles.throughput_mbps.std())
print(results.provenance["sha256"]["module __main__"])
"""
    first, spread, second, other_spread, source = python(code, tmp_path)
    assert (first, second, source) == ("1", "2", "unknown")
    assert spread != other_spread


def test_a_global_that_a_notebook_sets_in_a_module_is_not_hidden_by_the_cache(tmp_path):
    tree = learner(tmp_path, "V = 1", fit="value = V", kind="learner:Learner")
    code = f"""
import netsim, study_kit, learner
for learner.V in 1, 1, 2, 1:
    print(study_kit.learned(netsim.run({tree})))
"""
    assert python(code, tmp_path) == ["1", "1", "2", "1"]
    assert trainings(tmp_path) == 3


def test_a_module_loaded_before_netsim_is_not_labelled_with_its_edited_source(tmp_path):
    tree = learner(tmp_path / "own", "import early", fit="value = early.V")
    (tmp_path / "early.py").write_text("V = 1")
    run = f"import netsim, study_kit; print(study_kit.learned(netsim.run({tree})))"
    edit = "import early; open('early.py', 'w').write('V = 22')"
    assert [python(f"{edit}; {run}", tmp_path), python(run, tmp_path)] == [["1"], ["22"]]


def test_a_class_whose_module_was_edited_after_its_import_is_loaded_again(importable):
    tree = learner(importable)
    policy = import_module("learner").Learner
    learner(importable, fit="value = 2")
    assert learned(netsim.run(tree, policies=[policy])) == 2


def test_netsims_own_code_is_hashed_as_loaded_and_never_mixed(tmp_path):
    shutil.copytree(Path(netsim.__file__).parent, tmp_path / "netsim")
    show = "from netsim.base.provenance.own_code import simulator_digest; print(simulator_digest())"
    edit = """
import netsim
open("netsim/base/units.py", "a").write("# edited")
try:
    import netsim.base.units
except netsim.InputError:
    print("refused")
"""
    before = python(show, tmp_path)
    assert python(edit + show, tmp_path) == ["refused", *before]
    assert python(show, tmp_path) != before


def test_an_unwritable_cache_only_costs_the_caching(tmp_path, monkeypatch, capsys):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NETSIM_MODELS", str(tmp_path / "file/models"))
    assert learned(netsim.run(learner(tmp_path, **TUNED) | ONCE)) == 1
    assert "Models are not cached: cannot write" in capsys.readouterr().err


def test_a_failed_write_names_its_file(tmp_path):
    with (
        pytest.raises(OSError, match=r"cannot write .*runs\.csv: No space"),
        written_whole(tmp_path / "runs.csv"),
    ):
        raise OSError(errno.ENOSPC, "as a full disk fails, with no name")
