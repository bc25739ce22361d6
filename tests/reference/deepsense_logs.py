"""Turn DeepSense 6G arrays into beam logs: `python deepsense_logs.py FOLDER_OF_NPY OUT_FOLDER`.

The data is by Alkhateeb et al., as packed by Morais et al. (arXiv:2205.09054), CC BY-NC-SA 4.0.
"""

import sys
from pathlib import Path

from netsim.experiments.validation.deepsense import log_table


def convert(source, out):
    """Write scenarioN.csv for each scenario in `source`, and return the files."""
    out.mkdir(parents=True, exist_ok=True)
    files = []
    for passes in sorted(source.glob("scenario*_seq_index_*.npy")):
        name = passes.name.partition("_")[0]
        files.append(out / f"{name}.csv")
        log_table(source, int(name.removeprefix("scenario"))).to_csv(
            files[-1], index=False, mode="x"
        )
    return files


if __name__ == "__main__":
    print(*convert(*map(Path, sys.argv[1:3])), sep="\n")
