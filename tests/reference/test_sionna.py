import subprocess
import sys
from pathlib import Path


def test_the_tracer_agrees_with_sionna_rt(shared, tmp_path):
    sionna, traced = shared / "peers" / "sionna", tmp_path / "traced.jsonl"
    cases, script = sionna / "cases.jsonl", Path(__file__).with_name("trace_cases.py")
    with traced.open("w") as out:
        subprocess.run([sys.executable, script, cases], stdout=out, check=True)
    judge = [sys.executable, sionna / "compare_paths.py", cases, traced]
    verdict = subprocess.run(judge, capture_output=True, text=True, check=False)
    assert verdict.stdout == "60 of 60 cases agree with Sionna RT\n"
