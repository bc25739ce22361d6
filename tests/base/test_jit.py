import shutil
import subprocess
import sys

import pytest

CALLER = """
from netsim.base.jit import kernel
from netsim.inner import value

@kernel
def answer():
    return value()
"""
HELPER = "from netsim.base.jit import helper\n@helper\ndef value():\n    return 1\n"
MAIN = """
import sys, netsim
netsim.__path__.append(sys.argv[1])
from netsim.outer import answer
print(answer(), sum(answer.stats.cache_hits.values()))
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Gives a kernel's answer and its cache hits, in a new process, with `inner` beside it."""
    monkeypatch.setenv("NETSIM_CACHE", str(tmp_path / "cache"))

    def run(inner=HELPER, outer=CALLER):
        (tmp_path / "inner.py").write_text(inner)
        (tmp_path / "outer.py").write_text(outer)
        command = [sys.executable, "-B", "-c", MAIN, str(tmp_path)]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()

    return run


def test_a_kernel_is_cached_until_a_file_that_it_calls_changes(run):
    assert [run(), run(), run(HELPER.replace("1", "2"))] == [["1", "0"], ["1", "1"], ["2", "0"]]


def test_a_kernel_follows_a_constant_that_it_imports(run):
    outer = CALLER.replace("value()", "value")
    assert [run(f"value = {value}", outer)[0] for value in (1, 2)] == ["1", "2"]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_truncated_kernel_file_heals(run, tmp_path, suffix):
    run()
    [file] = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[:40])
    assert [run(), run()] == [["1", "0"], ["1", "1"]]


def test_a_kernel_runs_without_a_cache_that_it_can_write(run, tmp_path):
    (tmp_path / "cache").touch()
    assert run() == ["1", "0"]


def test_a_copy_of_a_file_under_another_module_name_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("NETSIM_CACHE", str(tmp_path / "cache"))
    for name in "first", "second":
        (tmp_path / name).mkdir()
        (tmp_path / name / "own.py").write_text(
            CALLER.replace("from netsim.inner import value", "").replace("value()", "7")
        )
        main = f"from {name}.own import answer; assert answer() == 7"
        subprocess.run([sys.executable, "-B", "-c", main], cwd=tmp_path, check=True)
        shutil.rmtree(tmp_path / name)


STEPPING = """
import sys, netsim
seen = set()
sys.setprofile(lambda frame, *_: seen.add(frame.f_code.co_name))
keys = {"duration_s": 0.02, "rsus": [{}, {"x_m": 30}], "channel": "path_loss"}
keys["traffic"] = [{"kind": "poisson"}, {"kind": "poisson", "direction": "up"}]
keys["protocol"] = {"tdd": "DDDSU"}
runs = netsim.run(keys, policies=["tracking"], jobs=1).runs
columns = ["throughput_mbps", "uplink_throughput_mbps", "overhead_pct"]
print("select_mcs" in seen, *runs[columns].round(6).to_numpy().ravel())
"""


def test_the_networks_kernels_can_run_as_python_with_the_same_results(monkeypatch):
    def run():
        command = [sys.executable, "-c", STEPPING]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()

    compiled = run()
    monkeypatch.setenv("NETSIM_INTERPRET", "1")
    assert compiled[0] == "False" and float(compiled[1]) > 0
    assert run() == ["True", *compiled[1:]]
