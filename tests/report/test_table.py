import io
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt
from report_kit import AWKWARD, made_up
from rich.console import Console

from netsim.report.console import show
from netsim.report.data import ReportData
from netsim.report.table import latex, markdown, tabulate

POINT = {
    AWKWARD[0]: [101, 110, 120],
    AWKWARD[1]: [100, 112, 118],
    AWKWARD[2]: [50, 61, 69],
    "oracle": [150, 160, 170],
}


def written(form, *points):
    data = ReportData(made_up(*points))
    return form(data, tabulate(data, data.summary))


def printed(*points):
    console = Console(file=io.StringIO(), width=80)
    show(made_up(*points), console)
    return console.file.getvalue()


def test_markdown_shows_each_label_as_it_was_typed():
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(written(markdown, POINT))
    cells = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for cell in cells for child in cell} == {"text"}
    texts = [cell[0].content for cell in cells]
    assert [texts[texts.index(label) - 1] for label in POINT] == ["1=", "1=", "3", "bound"]
    assert texts[texts.index("oracle") + 1] == "160.0 ± 24.8"  # t = 4.303, s = 10, n = 3


def test_latex_escapes_labels():
    text = written(latex, POINT)
    assert r"\textless{}script\textgreater{}window.ran=1" in text
    assert r"& \_a \$x\textasciicircum{}\$ \& 5\% {[}b{]}\textbar{}{*}\textbackslash{} \{\#" in text
    assert "& =1+1 &" in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_short_and_long_latex_tables_compile(tmp_path):
    short, long = written(latex, POINT), written(latex, *[POINT] * 12)
    assert r"\begin{longtable}" in long
    head = r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}"
    (tmp_path / "a.tex").write_text(f"{head}\n{short}\n{long}\\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "a.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout


def test_the_terminal_gets_the_verdict_then_policies_then_bounds():
    text = printed(POINT)
    marks = "No clear winner", "Policy", "1= =1+1", f"3  {AWKWARD[2]}", "bounds", "160.0 ± 24.8"
    places = [text.index(mark) for mark in marks]
    assert places == sorted(places)


def test_a_long_label_wraps_and_costs_no_number():
    text = printed({"x" * 100: [1000.4], "b": [2]})
    table = text[text.index("───") :]
    assert table.count("x") == 100
    assert " 1000 " in table
    assert "±" not in text


def test_a_long_sweep_gets_a_line_for_each_point():
    lines = printed(*({"a": [n + 9, n + 9.1], "b": [1, 1.08]} for n in range(40))).splitlines()
    assert ["7", "*16.1", "1.0"] in [line.split() for line in lines]
    assert "… and 4 more points" in lines
