import runpy
from pathlib import Path

import numpy as np

from netsim.datasets.scoring import FOLDS, folds, scores
from netsim.learning.log_predictors import default
from netsim.world.beam_log import read_beam_log


def test_the_default_predictor_matches_the_published_network(shared, tmp_path):
    convert = runpy.run_path(Path(__file__).with_name("deepsense_logs.py"))["convert"]
    top1_pct = {"pass": [], "shuffled": []}
    for log in map(read_beam_log, convert(shared / "data" / "deepsense", tmp_path)):
        for split, fold_of in folds(log, 0).items():
            ranked = np.empty((len(fold_of), 3), int)
            for asked in fold_of == np.arange(FOLDS)[:, None]:
                ranked[asked] = default(log, np.flatnonzero(~asked), np.flatnonzero(asked))
            top1_pct[split].append(scores(log.levels_db, ranked)["top1_pct"])
    assert np.mean(top1_pct["shuffled"]) >= 43.4
    assert np.mean(top1_pct["pass"]) >= 40
