import numpy as np
import pytest

from netsim import InputError
from netsim.learning import set_predictors
from netsim.learning.beam_sets import BeamSets, Layout, task_of, windows

LINE = np.column_stack([np.linspace(-62, 62, 32), np.full(32, 90)])
LAYOUT = Layout(LINE, 2, LINE.reshape(8, 4, 2).mean(axis=1), 1)


def sets_of(layout=LAYOUT, **task):
    return BeamSets(task_of({"history": 1} | task), layout)


def test_an_even_set_b_covers_each_row_of_a_planar_codebook():
    assert sets_of().set_b.tolist() == [2, 6, 10, 14, 18, 22, 26, 30]
    two_rows = LAYOUT._replace(rsu_deg=np.column_stack([LINE[:, 0], np.tile([180, 90], 16)]))
    assert sets_of(two_rows, set_b=4).set_b.tolist() == [8, 9, 24, 25]
    assert sets_of(set_a=range(10, 18), set_b=2).set_b.tolist() == [12, 16]


@pytest.mark.parametrize(
    ("task", "confirm", "pilots"),
    [
        ({}, 0, 8 * 2 + 2),
        ({}, 3, 8 * 2 + 3 * 2),
        ({"predict": "pair"}, 0, 8 * 2),
        ({"predict": "pair", "ahead_ms": [0, 40]}, 3, 8 * 2 + 2 * 3),
        ({"set_b": "ssb"}, 99, 8 + 64),
    ],
)
def test_pilots_include_the_vehicles_beams_and_those_that_confirm(task, confirm, pilots):
    assert sets_of(**task).pilots(confirm) == pilots


def test_without_a_model_the_beams_under_the_strongest_ssb_come_first():
    found = set_predictors.best_of_set_b(sets_of(set_b="ssb"))(-1.0 * (np.arange(8)[None] != 5))
    assert sorted(np.argsort(-found.scores[0, 0])[:4]) == [20, 21, 22, 23]


def test_a_window_never_spans_a_gap_or_another_link():
    links, times_s = np.array([0, 1, 0, 1, 0, 0]), np.array([0.0, 0.3, 0.1, 0.4, 0.2, 0.4])
    assert windows(links, times_s, [-100, 0, 100]).tolist() == [
        [-1, 0, 2], [-1, 1, 3], [0, 2, 4], [1, 3, -1], [2, 4, -1], [-1, 5, -1],
    ]  # fmt: skip
    with pytest.raises(InputError, match="100 ms apart"):
        windows(links, times_s, [0, 80])


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"set_b": 33}, "only 32 beams"),
        ({"set_b": [3, 32]}, "no narrow RSU beam 32"),
        ({"set_b": [3, 3]}, "twice"),
        ({"set_b": "wide"}, "a count, a list of beams or ssb"),
        ({"ahead_ms": [80, 40]}, "must rise"),
        ({"histroy": 2}, "history"),
    ],
)
def test_a_bad_task_is_refused(task, message):
    with pytest.raises(InputError, match=message):
        sets_of(**task)
