"""What the slot kernel is told of each RSU's vehicles and neighbours."""

import numpy as np
import pandas as pd
from timelines import STREET, simulate

from netsim.network.mac import configuring
from netsim.network.mac.members import Members
from netsim.network.mac.state import LEDGER


def test_each_ledger_holds_its_ues_in_order_of_arrival():
    order, ledgers, rng = np.zeros(12, int), np.zeros(4, LEDGER), np.random.default_rng(0)
    members, present = Members(order, ledgers, stay_open=True), {}
    for ue_index, ledger in rng.integers((12, 5), size=(500, 2)).tolist():
        if ledger < 4:
            members.move(ue_index, ledger)
            present[ue_index] = ledger
        elif present.pop(ue_index, None) is not None:
            members.remove(ue_index)
        for number, (first, end) in enumerate(ledgers[["first_member", "end_member"]].tolist()):
            assert order[first:end].tolist() == [ue for ue, at in present.items() if at == number]


def test_uplink_interference_of_the_neighbours_is_that_of_all_rsus(monkeypatch):
    keys = {"duration_s": 0.2, "mobility.length_m": 400, "protocol.interference": True}
    keys["rsus"] = [{"x_m": x_m, "reach_m": 45} for x_m in (-150, 130, -100, 160, 0)]
    keys |= {"traffic": {"kind": "full_buffer", "direction": "up"}, "channel": "path_loss"}
    keys["protocol.tdd"] = "DDDSU"
    near = simulate(STREET, keys)["vehicles"]
    others = np.array([np.delete(range(5), rsu) for rsu in range(5)])
    monkeypatch.setattr(configuring, "_neighbours", lambda sites: others)
    pd.testing.assert_frame_equal(simulate(STREET, keys)["vehicles"], near, check_exact=True)
    monkeypatch.setattr(configuring, "_neighbours", lambda sites: np.full((5, 1), -1))
    assert not simulate(STREET, keys)["vehicles"].equals(near)
