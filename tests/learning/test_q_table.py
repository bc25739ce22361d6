import pytest

from netsim.learning.q_table import QTable


def test_converges_to_the_bellman_values_and_survives_storing():
    table = QTable(2, learning_rate=0.5, discount=0.5)
    for _ in range(100):
        table.update((0,), 0, 1, (0,))  # 1 + 0.5 × the best
        table.update((0,), 1, 3, None)
    assert table.arrays()["values"][0] == pytest.approx([2.5, 3])
    stored = QTable(2, 0.5, 0.5)
    stored.restore(table.arrays())
    assert [stored.best((0,), draw) for draw in (0, 0.9)] == [1, 1]
    assert [stored.best((7,), draw) for draw in (0, 0.9)] == [0, 1]
