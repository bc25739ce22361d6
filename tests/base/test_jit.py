import shutil
import subprocess
import sys

CALLER = """
from netsim.base.jit import kernel
from netsim.inner import value

@kernel
def answer():
    return value()
"""
MAIN = """
import sys, netsim
netsim.__path__.append(sys.argv[1])
from netsim.outer import answer
print(answer(), sum(answer.stats.cache_hits.values()))
"""


def test_a_kernel_is_cached_until_a_file_that_it_calls_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("NETSIM_CACHE", str(tmp_path / "cache"))
    (tmp_path / "outer.py").write_text(CALLER)

    def run(value):
        inner = f"from netsim.base.jit import helper\n@helper\ndef value():\n    return {value}\n"
        (tmp_path / "inner.py").write_text(inner)
        command = [sys.executable, "-B", "-c", MAIN, str(tmp_path)]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()

    assert [run(1), run(1), run(2)] == [["1", "0"], ["1", "1"], ["2", "0"]]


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
