"""The situational-awareness paper's values beside ours, and which of its claims come out."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from netsim.base.files import written_whole
from netsim.experiments.situational.trials import KNOWLEDGE, Plan
from netsim.io.csv_out import write_csv
from netsim.study.analysis.statistics import estimate

PAPER = {
    "rmse_db_linear": 6.199,
    "rmse_db_svr": 3.645,
    "rmse_db_boosting": 2.814,
    "rmse_db_forest": 1.726,
    "rmse_db_location_only": 4.5,
    "rmse_db_vehicles_0": 4.5,
    "rmse_db_vehicles_4": 1.7,
    "rmse_db_vehicles_8": 1.6,
    "alignment_pct_classifier": 84.6,
    "throughput_ratio_pct_classifier": 98.4,
    "alignment_pct": 82.0,
    "throughput_ratio_pct": 98.8,
    "alignment_pct_cqi_1": 81.1,
    "throughput_ratio_pct_cqi_1": 98.8,
    "alignment_pct_cqi_2": 79.2,
    "throughput_ratio_pct_cqi_2": 98.7,
    "alignment_pct_cqi_5": 72.6,
    "throughput_ratio_pct_cqi_5": 97.8,
}
_FORMS = {
    "Original": "form_original",
    "CQI index": "form_cqi",
    "Regressor": "form_regressor",
    "Ordered, M = 1": "form_top_1",
    "Ordered, M = 4": "form_top_4",
}
_REGRESSORS = {
    "Linear": "linear",
    "SVR": "svr",
    "SVR, distances clipped at 30 m": "svr_clipped",
    "Gradient boosting": "boosting",
    "Random forest": "forest",
    "Baseline: mean power": "mean_power",
    "Baseline: forest on location only": "location_only",
    "Ours: boosting on geometric features": "geometric",
    "Ours: the same with a twin on a wrong map": "best",
}
_SELECTORS = {
    "Classifier": "_classifier",
    "Regression, no quantisation": "",
    **{f"Regression, {step} dB steps": f"_cqi_{step}" for step in (1, 2, 5)},
    "Baseline: one fixed pair": "_fixed_pair",
    "Baseline: location only": "_location_only",
    "Ours: top 1 fed back": "_top_1",
    "Ours: top 4 fed back": "_top_4",
    "Ours: geometric features, top 16": "_geometric",
}
Found = Mapping[str, Sequence[float]]


def claims(found: Found) -> list[tuple[str, bool, str]]:
    """Each claim of the paper, whether our means bear it out, and the figures that decide."""
    ours = {name: float(np.mean(values)) for name, values in found.items()}

    def rmse(name: str) -> float:
        return ours[f"rmse_db_{name}"]

    def below(claim: str, low: str, high: str, by: float = 0) -> tuple[str, bool, str]:
        evidence = f"{low} {ours[low]:.2f}, {high} {ours[high]:.2f}"
        return claim, ours[low] + by < ours[high], evidence

    rival = min(("linear", "svr", "boosting"), key=rmse)
    near = [name for name in PAPER if name.startswith("rmse_db") and "vehicles" not in name]
    return [
        below("The forest is the best regressor", "rmse_db_forest", f"rmse_db_{rival}"),
        *(
            (
                f"The RMSE of `{name.removeprefix('rmse_db_')}` is as printed, to 0.5 dB",
                abs(ours[name] - PAPER[name]) < 0.5,
                f"{ours[name]:.2f} against {PAPER[name]:.2f}",
            )
            for name in near
        ),
        below(
            "Lane 1's trucks halve the error",
            "rmse_db_vehicles_4", "rmse_db_vehicles_0", rmse("vehicles_4"),
        ),
        below(
            "Lane 2's trucks lower it further, by 0.05 dB or more",
            "rmse_db_vehicles_8", "rmse_db_vehicles_4", 0.05,
        ),
        below("Cars make it slightly worse", "rmse_db_vehicles_8", "rmse_db_vehicles_16"),
        below(
            "Steps of 1 dB cost under 0.2 dB", "rmse_db_cqi_45_0_1", "rmse_db_cqi_45_0_0.1", -0.2
        ),
        below("A lower upper limit is worse", "rmse_db_cqi_45_0_1", "rmse_db_cqi_35_0_1"),
        (
            "With 2 dB steps over half of the errors are under 1 dB",
            ours["within_1db_pct_2"] > 50,
            f"{ours['within_1db_pct_2']:.1f}%",
        ),
        below(
            "The classifier leads in PA, by a point or more",
            "alignment_pct", "alignment_pct_classifier", 1,
        ),
        below(
            "Regression leads in RT, by 0.1 points or more",
            "throughput_ratio_pct_classifier", "throughput_ratio_pct", 0.1,
        ),
        below(
            "PA falls by 5 points or more at 5 dB steps", "alignment_pct_cqi_5", "alignment_pct", 5
        ),
    ]  # fmt: skip


def markdown(table: pd.DataFrame) -> str:
    rows = [[*table.columns], ["---"] * table.shape[1], *table.to_numpy().tolist()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def write(found: Found, plan: Plan, folder: Path) -> pd.DataFrame:
    """Write figures.csv, each table, seeds.csv and README.md. Returns the first."""
    figures = pd.DataFrame(
        {"name": name, "paper": PAPER.get(name), "ours": np.mean(values)}
        | {"sd": pd.Series(values).std(), "ci95": float(estimate(values).ci95)}
        for name, values in found.items()
    ).round(4)
    write_csv(folder / "figures.csv", figures)
    each = [(name, *item) for name, values in found.items() for item in enumerate(values)]
    write_csv(folder / "seeds.csv", pd.DataFrame(each, columns=["name", "seed", "value"]).round(4))
    by_name, sections = figures.set_index("name"), []

    def table(stem: str, title: str, rows: Mapping[str, str], measures: Mapping[str, str]) -> None:
        """`measures` gives each column the pattern that makes a figure's name from a row's."""
        numbers, text = pd.DataFrame({"case": [*rows]}), pd.DataFrame({"": [*rows]})
        for measure, pattern in measures.items():
            part = by_name.loc[[pattern.format(row) for row in rows.values()]]
            for column in ("paper", "ours", "sd"):
                numbers[f"{measure}_{column}"] = part[column].to_numpy()
            if part["paper"].notna().any():
                text[f"{measure}, paper"] = [f"{v:g}".replace("nan", "") for v in part["paper"]]
            text[measure] = [f"{row.ours:.2f} ± {row.sd:.2f}" for row in part.itertuples()]
        write_csv(folder / f"{stem}.csv", numbers)
        sections.append(f"## {title}\n\n{markdown(text)}")

    rmse = {"rmse_db": "rmse_db_{}"}
    table("table_1", "Table I: the strongest power from each form of label, 1 dB", _FORMS, rmse)
    regressors = {row: name for row, name in _REGRESSORS.items() if f"rmse_db_{name}" in found}
    table("table_2", "Table II: regression of the strongest power", regressors, rmse)
    selection = {"pa_pct": "alignment_pct{}", "rt_pct": "throughput_ratio_pct{}"}
    table("table_3", "Table III: choosing the pair", _SELECTORS, selection)
    if plan.beyond:
        cases = {"exact": ""} | {name.replace("_", " "): f"_{name}" for name in KNOWLEDGE}
        kinds = {f"{k}_rmse_db": f"rmse_db_{k}{{}}" for k in ("forest", "geometric", "best")}
        table("positions", "Wrong and missing positions", cases, kinds)
        cases = {"With UTD": "forest", "Without diffraction": "forest_no_diffraction"}
        parts = {f"{k}_rmse_db": f"rmse_db_{{}}_{k}" for k in ("clear", "blocked")}
        table("diffraction", "Where the forest's error lies", cases, rmse | parts)
        cases = {name: name for name in ("exhaustive", "exhaustive_broadcast")}
        table("in_service", "Learning in service", cases, {"break_even_s": "break_even_s_{}"})
    verdicts = pd.DataFrame(
        [(claim, "yes" if holds else "**no**", why) for claim, holds, why in claims(found)],
        columns=["The paper's claim", "Comes out", "Ours"],
    )
    head = (
        "# Beam prediction with situational awareness, reproduced\n\n"
        f"Means ± standard deviations over {plan.seeds} seeds, each with {plan.training:,} "
        f"training and {plan.test:,} test drops of `paper_situational`. Forests have 30 trees in "
        f"Table II and {plan.trees} elsewhere. The paper leaves out the street, the traffic and "
        "the estimators' settings, so ours are assumed, and its tracer is another.\n\n"
        f"## What comes out, and what does not\n\n{markdown(verdicts)}"
    )
    pictures = "\n".join(f"![Figure {n}](figure_{n}.png)" for n in (3, 4, 5))
    text = "\n\n".join([head, *sections, f"## Figures\n\n{pictures}\n"])
    with written_whole(folder / "README.md") as draft:
        draft.write_text(text, encoding="utf-8")
    return figures
