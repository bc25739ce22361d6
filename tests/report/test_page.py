"""The written report, opened in headless Chromium."""

import csv
import shutil

import numpy as np
import pytest
from report_kit import AWKWARD
from study_kit import TINY, probe_study
from timelines import PARKED, STREET
from typer.testing import CliRunner

import netsim
from netsim.cli import app

FIGURES = {"throughput_overhead", "differences", "losses", "airtime", "cdfs", "road"}
QUIET = [
    "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync",
]  # fmt: skip


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a lone copy of a report, and fails the test on any console message or request."""
    page, trouble, copy = browser.new_page(), [], tmp_path / "alone.html"
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    own = "data:", copy.as_uri()
    page.on("request", lambda sent: sent.url.startswith(own) or trouble.append(sent.url))

    def open_report(folder):
        shutil.copy(folder / "report.html", copy)
        page.goto(copy.as_uri())
        if page.locator("#replay").count():
            page.wait_for_selector("#clock:not(:empty)")
        assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
        return page

    yield open_report
    page.close()
    assert trouble == []


@pytest.fixture(scope="module")
def street(tmp_path_factory):
    policies = {
        label: {"kind": "exhaustive", "period_ms": period_ms}
        for label, period_ms in zip(AWKWARD, (20, 50, 200), strict=True)
    }
    scenario = STREET | {"policies": policies, "description": AWKWARD[0]}
    return netsim.run(scenario, tmp_path_factory.mktemp("street"), replications=2, jobs=1)


def names(folder, suffix):
    return {file.stem for file in (folder / "figures").glob(f"*.{suffix}")}


def test_a_run_writes_the_report_and_the_command_rebuilds_it(street):
    assert names(street.folder, "png") == names(street.folder, "pdf") == FIGURES
    files = [street.folder / name for name in ("report.html", "table.tex", "table.md")]
    before = [file.read_bytes() for file in files]
    for file in files:
        file.unlink()
    done = CliRunner().invoke(app, ["report", str(street.folder)])
    assert "report.html" in done.output
    assert [file.read_bytes() for file in files] == before


def test_labels_stay_text(street, visit):
    page = visit(street.folder)
    assert page.evaluate("window.ran") is None
    assert page.text_content("h1") == AWKWARD[0]
    for place in ("#summary tbody th", "#policy option", "#rows b"):
        assert set(AWKWARD) <= set(page.locator(place).all_text_contents())
    with (street.folder / "summary.csv").open(encoding="utf-8") as file:
        assert "'=1+1" in [row["policy"] for row in csv.DictReader(file)]


def test_the_slider_moves_vehicles_to_their_recorded_places(street, visit):
    page = visit(street.folder)
    poses = street.replay_poses.set_index(["vehicle", "frame"])["x_m"].unstack().dropna()
    vehicle, shown_m = poses.index[0], []
    for frame in (0, 150):
        page.fill("#time", str(frame))
        car = page.locator(f'[data-vehicle="{vehicle}"]')
        shown_m.append(car.evaluate("(car) => car.transform.baseVal[0].matrix.e"))
    np.testing.assert_allclose(shown_m, poses.loc[vehicle, [0, 150]], atol=0.01)
    assert abs(shown_m[1] - shown_m[0]) > 5
    assert page.text_content("#clock") == "t = 0.755 s"
    assert page.locator("#beams .chosen").count() == len(AWKWARD)
    assert page.locator("#beams .best").count() == 1
    assert page.locator("#rays path").count() > 1
    assert page.get_attribute("#buildings", "d").count("Z") > 4


def test_the_controls_work(street, visit):
    page = visit(street.folder)
    page.locator(".row").nth(2).click()
    assert page.input_value("#policy") == "2"
    other = page.locator("#vehicles path:not(.unserved, .followed)").first
    number = other.get_attribute("data-vehicle")
    other.click()
    assert page.input_value("#vehicle") == number
    box = page.get_attribute("#map", "viewBox")
    page.select_option("#view", "all")
    assert page.get_attribute("#map", "viewBox") != box
    lane = page.locator(".row canvas").first
    picture = lane.evaluate("(canvas) => canvas.toDataURL()")
    page.select_option("#span", "20000")
    assert lane.evaluate("(canvas) => canvas.toDataURL()") != picture
    page.uncheck("#show-rays")
    assert page.locator("#rays path").count() == 0
    page.fill("#time", "199")
    page.click("#play")
    page.wait_for_selector("#clock:text('t = 0.')")


def test_a_long_run_makes_a_small_page(tmp_path):
    netsim.run(PARKED, tmp_path, overrides={"duration_s": 200, "cqi.period_ms": 100}, jobs=1)
    assert (tmp_path / "report.html").stat().st_size < 1e6


def test_one_learner_alone_with_packets_and_no_time_series(tmp_path, visit):
    keys = {"bounds": [], "traffic": "poisson", "output": {"sample_ms": None}, "replications": 1}
    study = probe_study(tmp_path, {"tune": {"period_ms": [20, 50]}}, **keys)
    results = netsim.run(study, tmp_path / "out", policies=["probe"], jobs=1)
    expected = FIGURES - {"differences", "road"} | {"latency", "learning"}
    assert names(results.folder, "pdf") == expected
    text = visit(results.folder).text_content("#verdict")
    assert "±" not in text
    for words in ("probe delivers", "Airtime spent in training", "probe has period_ms=", "Latency"):
        assert words in text


def test_a_shared_sweep_with_a_point_where_nobody_is_served(tmp_path, visit):
    passing = {"kind": "listed", "trip_m": 1, "vehicles": [{"x_m": 5}, {"x_m": 20}]}
    overrides = {"mode": "shared", "mobility": passing, "sweep": {"warmup_s": [0, 0.15]}}
    results = netsim.run(TINY, tmp_path / "out", overrides=overrides, jobs=1)
    assert results.summary["throughput_mbps"].isna().any()
    page = visit(results.folder)
    assert "Point 2: warmup_s=0.15" in page.text_content("#summary")
    assert page.text_content("#rows").count("does not serve it") == 1
    assert CliRunner().invoke(app, ["report", str(results.folder), "--point", "2"]).exit_code == 0
    assert "At warmup_s=0.15" in visit(results.folder).text_content("#causes")
