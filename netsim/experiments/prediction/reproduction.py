"""`netsim reproduce prediction`: its tables, and a README whose findings follow from them."""

from pathlib import Path

import pandas as pd

from netsim.base.progress import Progress, silent
from netsim.experiments.prediction import figures, trials
from netsim.experiments.prediction.figures import LEAST_WITHIN_3DB_PCT, RSRP_LIMITS_DB
from netsim.experiments.prediction.trials import LEARNED, LEAST_SNR_DB, Plan
from netsim.experiments.situational.tables import markdown
from netsim.io.csv_out import write_csv
from netsim.study.results.folders import claim_folder

_README = Path(__file__).with_name("templates") / "README.md.txt"


def _space(accuracy: pd.DataFrame) -> tuple[str, str]:
    rows = accuracy.query("links == 'heard' and task != 'time'")
    table = rows[["task", "street", "predictor"]].assign(
        **{
            "pilots": rows["pilots"].map(str),
            "top-1, %": rows["top1_pct"].map("{:.1f}".format),
            "within 3 dB, %": _spread(rows["within_3db_pct"], rows["within_3db_ci95_pct"]),
            "RSRP error at 90%, dB": rows["rsrp_error_p90_db"].map("{:.1f}".format),
        }
    )
    findings = []
    for row in rows[rows["predictor"] == LEARNED].itertuples():
        margin, limit_db = row.within_3db_pct - LEAST_WITHIN_3DB_PCT, RSRP_LIMITS_DB[row.task]
        doubt = " (within the interval)" if abs(margin) <= row.within_3db_ci95_pct else ""
        findings.append(
            f"- `{row.task}` on the {row.street} street {'meets' if margin >= 0 else 'misses'} "
            f"{LEAST_WITHIN_3DB_PCT:g}% within 3 dB{doubt}, and "
            f"{'meets' if row.rsrp_error_p90_db <= limit_db else 'misses'} "
            f"the RSRP's ±{limit_db:g} dB."
        )
    return markdown(table.rename(columns={"task": "Set B"})), "\n".join(findings)


def _spread(values: pd.Series, intervals: pd.Series, sign: str = "") -> list[str]:
    return [f"{one:{sign}.1f} ± {ci95:.1f}" for one, ci95 in zip(values, intervals, strict=True)]


def _time(accuracy: pd.DataFrame) -> tuple[str, str]:
    rows = accuracy.query("links == 'heard' and task == 'time'")
    keys = ["street", "ahead_ms", "speed_kmh"]
    ours, held = (rows[rows["predictor"] == one].set_index(keys) for one in (LEARNED, "hold_best"))
    cells = ours["within_3db_pct"].map("{:.0f} / ".format) + held["within_3db_pct"].map(
        "{:.0f}".format
    )
    table = cells.unstack(sort=False).rename(columns="{} km/h".format).reset_index()
    table["ahead_ms"] = table["ahead_ms"].map("{:g}".format)
    gains, findings = ours["within_3db_pct"] - held["within_3db_pct"], []
    for street, own in gains.groupby("street", sort=False):
        findings.append(
            f"- On the {street} street, holding is as good or better in {(own <= 0).sum()} of "
            f"{len(own)} cases. Learning adds {own.min():+.0f} to {own.max():+.0f} points."
        )
    return markdown(table), "\n".join(findings)


def _gains(gains: pd.DataFrame) -> tuple[str, str]:
    is_clear = gains["gain_pct"].abs() > gains["gain_ci95_pct"]
    texts = pd.Series(_spread(gains["gain_pct"], gains["gain_ci95_pct"], "+"))
    cells = gains.assign(text=texts.where(~is_clear, "**" + texts + "**"))
    table = cells.pivot_table("text", ["policy", "over"], "case", "first", sort=False).reset_index()
    findings = []
    for rival, title in (
        ("_same_pilots", "the best of Set B with the same pilots"),
        ("_tuned", "the best of Set B, tuned"),
        ("nr_ssb", "`nr_ssb`"),
    ):
        own = gains.loc[gains["over"].str.endswith(rival), "gain_pct"]
        findings.append(f"- Over {title}, the gain is {own.min():+.1f} to {own.max():+.1f}%.")
    for case, own in gains.assign(wins=is_clear & (gains["gain_pct"] > 0)).groupby(
        "case", sort=False
    ):
        for policy, rows in own.groupby("policy", sort=False):
            if rivals := ", ".join(f"`{name}`" for name in rows.loc[~rows["wins"], "over"]):
                findings.append(f"- {case}: `{policy}` shows no gain over {rivals}.")
    return markdown(table), "\n".join(findings)


def _headlines(accuracy: pd.DataFrame, rates: pd.DataFrame, gains: pd.DataFrame) -> pd.DataFrame:
    """figures.csv: each number of the README and the figures, with any limit that it has."""
    found: list[tuple[str, float, float | None, float | None]] = []
    for row in accuracy.query("links == 'heard'").itertuples():
        when = f"_{row.speed_kmh}_kmh_{row.ahead_ms:g}_ms" if row.task == "time" else ""
        name = f"{row.task}_{row.street}{when}_{row.predictor}"
        is_held = row.predictor == LEARNED and not when
        least, most = (LEAST_WITHIN_3DB_PCT, RSRP_LIMITS_DB[row.task]) if is_held else (None, None)
        found.append((f"{name}_within_3db_pct", row.within_3db_pct, row.within_3db_ci95_pct, least))
        if not when:
            found.append((f"{name}_top1_pct", row.top1_pct, None, None))
            found.append((f"{name}_rsrp_error_p90_db", row.rsrp_error_p90_db, None, most))
    for row in rates.itertuples():
        name = f"{row.case}_{row.policy}_throughput_mbps"
        found.append((name, row.throughput_mbps, row.throughput_ci95_mbps, None))
    for row in gains.itertuples():
        name = f"{row.case}_{row.policy}_over_{row.over}_pct"
        found.append((name, row.gain_pct, row.gain_ci95_pct, None))
    return pd.DataFrame(found, columns=["name", "ours", "ci95", "limit"])


def reproduce(
    out: Path | None, plan: Plan, jobs: int | None = None, progress: Progress = silent
) -> tuple[Path, dict[str, pd.DataFrame]]:
    """Write the tables, figures and README to a new folder. Returns it, and the tables."""
    folder = claim_folder(out, "prediction")
    accuracy = trials.accuracy(plan, progress)
    rates, gains = trials.throughput(plan, jobs, progress)
    tables = {"accuracy": accuracy, "throughput": rates, "gains": gains}
    tables["figures"] = _headlines(accuracy, rates, gains)
    for name, table in tables.items():
        write_csv(folder / f"{name}.csv", table.round(2))
    write_findings(folder, plan, accuracy, rates, gains)
    return folder, tables


def write_findings(
    folder: Path, plan: Plan, accuracy: pd.DataFrame, rates: pd.DataFrame, gains: pd.DataFrame
) -> None:
    """The figures and the README."""
    figures.draw_space(accuracy, folder / "space")
    figures.draw_time(accuracy, folder / "time")
    figures.draw_throughput(rates, folder / "throughput")
    names = "space", "space_findings", "time", "time_findings", "gains", "gain_findings"
    parts = dict(zip(names, (*_space(accuracy), *_time(accuracy), *_gains(gains)), strict=True))
    pilots = accuracy.query("task == 'time'").groupby("predictor")["pilots"].first()
    caveat = (
        "" if plan == trials.FULL else "\nA quick run: too small for its figures to be quoted.\n"
    )
    text = _README.read_text(encoding="utf-8").format(
        **parts, plan=plan, caveat=caveat, least_snr_db=LEAST_SNR_DB,
        hold_pilots=pilots["hold_best"], time_pilots=pilots[LEARNED],
    )  # fmt: skip
    (folder / "README.md").write_text(text, encoding="utf-8")
