"""A run's tables, in memory and on disk."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from netsim.base.errors import InputError
from netsim.scenario import yaml_tree

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Results:
    """Each table is also an attribute: `results.summary`, `results.vehicles` and so on."""

    tables: dict[str, pd.DataFrame]
    scenario: dict[str, Any]
    provenance: dict[str, Any]

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name == "tables" or name not in self.tables:
            raise AttributeError(f"these results have no table {name!r}")
        return self.tables[name]

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name, table in self.tables.items():
            table.to_parquet(folder / f"{name}.parquet")
            table.to_csv(folder / f"{name}.csv", index=False)
        yaml_tree.write(folder / "scenario.yaml", self.scenario)
        (folder / "provenance.json").write_text(json.dumps(self.provenance, indent=2))


def load_results(folder: str | Path) -> Results:
    """Open what a run stored."""
    folder = Path(folder)
    if not (folder / "provenance.json").is_file():
        raise InputError(f"{folder} holds no netsim results")
    tables = {file.stem: pd.read_parquet(file) for file in folder.glob("*.parquet")}
    provenance = json.loads((folder / "provenance.json").read_text())
    return Results(tables, yaml_tree.read(folder / "scenario.yaml")[0], provenance)
