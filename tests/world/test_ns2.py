import gzip

import numpy as np
import pytest
from traffic_kit import read, written

from netsim import InputError
from netsim.world.mobility import ns2

TRACE = """# nodes: 3
$ns_ at 2.0 "$node_(0) setdest 100 0 10"
$ns_ at 5.0 "$node_(0) setdest 30 20 5"
$ns_ at 1.0 "$god_ set-dist 0 1 2"
$ns_ at 6.0 "$node_(1) set X_ 200"
$ns_ at 10.0 "$node_(1) setdest 200 -40 2e1"; # the last move
$node_(0) set X_ 0
$node_(0) set Y_ 0
$node_(1) set X_ 50
$node_(1) set Y_ 0
$node_(2) set X_ -9
$node_(2) set Y_ 9"""
PLACED = "$node_(0) set X_ 0\n$node_(0) set Y_ 0\n"


def test_nodes_wait_turn_arrive_and_jump_as_in_ns2(tmp_path):
    found = written(tmp_path / "m.tcl", [TRACE], "ns2", 12)
    poses = [found.pose("0", time_s) for time_s in (0, 4.5, 7, 11)]
    assert poses == [(0, 0, 0), (25, 0, 0), (30, 10, 90), (30, 20, 90)]
    assert (found.pose("1", 5.9)[:2], found.pose("1#2", 11)) == ((50, 0), (200, -20, 270))
    assert found.pose("2", 11)[:2] == (-9, 9)
    assert "disagree" not in found.notices


def test_sumos_vehicles_come_and_go(tmp_path):
    lines = []
    for node, start_s in enumerate([0, 5]):
        lines += [PLACED.replace("(0)", f"({node})")]
        lines += [f'$ns_ at {start_s + k} "$node_({node}) setdest {9 * k} 0 9"' for k in range(3)]
    found = written(tmp_path / "m.tcl", lines, "ns2", 7)
    assert (found.tracks.first_ns[1], found.tracks.last_ns[0]) == (5 * 10**9, 3 * 10**9)
    assert "export from SUMO" in found.notices
    assert written(tmp_path / "m.tcl", lines, "ns2", 7, parked=True).pose("1") == (0, 0, 0)


def test_it_reads_as_people_save_it(tmp_path):
    saved = "\ufeff" + TRACE.upper().replace("\n", " \r\n\r\n\t")
    (file := tmp_path / "m.tcl.gz").write_bytes(gzip.compress(saved.encode()))
    scenario = {"duration_s": 12, "mobility": {"kind": "ns2", "file": file}}
    found = read(scenario | {"rsus": [{"reach_m": 500}]})
    clean = written(tmp_path / "m.tcl", [TRACE], "ns2", 12)
    np.testing.assert_array_equal(found.tracks.samples, clean.tracks.samples)
    file.write_bytes(file.read_bytes()[:-20])
    with pytest.raises(InputError, match="cut short"):
        read(scenario)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLACED + '$ns_ at 0 "$node_(0) setdest 1 2 3', "line 3: .*cut short"),
        (PLACED + "exec touch made", "line 3: .*runs no Tcl"),
        (PLACED + "$node_(0) set X_ $x", "plain numbers"),
        (PLACED + '$ns_ at 0 "$node_(0) setdest nan 2 3"', "absurd"),
        (PLACED + '$ns_ at 0 "$node_(0) setdest 1 2 -3"', "negative"),
        (PLACED + '$ns_ at 0 "$node_(0) setdest 1 2 1e-320"', "on the road for over"),
        ('$ns_ at 0 "$node_(4) setdest 1 2 3"', "node 4 has no `set X_`"),
        (PLACED, "no node moves"),
        ("", "holds no"),
        ("#" * 6000, "at most 0 MB"),
        ("\n" * 200, "and 100 lines"),
        (PLACED + TRACE + "\n$node_(3) set X_ 0", "at most 3 nodes"),
    ],
    ids=range(12),
)
def test_faults_are_named(tmp_path, monkeypatch, text, message):
    monkeypatch.setattr(ns2, "MAX_BYTES", 5000)
    monkeypatch.setattr(ns2, "MAX_LINES", 100)
    monkeypatch.setattr(ns2, "MAX_NODES", 3)
    with pytest.raises(InputError, match=message):
        written(tmp_path / "m.tcl", [text], "ns2")


def test_setdests_oracle_is_skipped(tmp_path):
    start = ["set god_ [God instance]", "$node_(0) set X_ 1", "$node_(0) set Y_ 5"]
    lines = [*start, '$ns_ at 0 "$node_(0) setdest 99 5 10"']
    assert written(tmp_path / "t.tcl", lines, "ns2").pose("0", 1) == (11, 5, 0)
