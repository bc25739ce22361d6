"""Turn DeepSense 6G arrays into beam logs: `python deepsense_logs.py FOLDER_OF_NPY OUT_FOLDER`.

The data is by Alkhateeb et al., as packed by Morais et al. (arXiv:2205.09054), CC BY-NC-SA 4.0.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd


def convert(source, out):
    """Write scenarioN.csv for each scenario in `source`, and return the files."""
    out.mkdir(parents=True, exist_ok=True)
    files = []
    for passes in sorted(source.glob("scenario*_seq_index_*.npy")):
        rsu, car, powers = (
            np.load(passes.with_name(passes.name.replace("seq_index", name)))
            for name in ("unit1_loc", "unit2_loc", "unit1_pwr_60ghz")
        )
        names = "lat", "lon", "rsu_lat", "rsu_lon", *(f"power_{n}" for n in range(powers.shape[1]))
        table = pd.DataFrame(np.hstack([car, rsu, powers]), columns=names)
        table.insert(0, "pass", np.load(passes))
        files.append(out / f"{passes.name.partition('_')[0]}.csv")
        table.to_csv(files[-1], index=False, mode="x")
    return files


if __name__ == "__main__":
    print(*convert(*map(Path, sys.argv[1:3])), sep="\n")
