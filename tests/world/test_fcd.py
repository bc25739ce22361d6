import gzip

import numpy as np
import pandas as pd
import pytest

import netsim
from netsim.base.errors import InputError
from netsim.io import xml_elements
from netsim.world.mobility import collector
from netsim.world.mobility.base import Extent
from netsim.world.mobility.fcd import Fcd

S = 10**9
NET = (
    '<net><location netOffset="-500000.00,-5538630.70" '
    'projParameter="+proj=utm +zone=32 +ellps=WGS84 +datum=WGS84 +units=m +no_defs"/></net>'
)


def fix(time, x, y=0.0, name="a", **more):
    return {"time": time, "id": name, "x": x, "y": y, "angle": 90, "speed": 10} | more


def xml(fixes):
    steps = ['<timestep time="0"/>']
    for one in fixes:
        tag = one.get("tag", "vehicle")
        given = " ".join(f'{k}="{v}"' for k, v in one.items() if k != "time" and v is not None)
        steps.append(f'<timestep time="{one["time"]}"><{tag} {given}/></timestep>')
    return "<fcd-export>\n" + "\n".join(steps) + "\n</fcd-export>\n"


@pytest.fixture
def trace(tmp_path):
    def written(content, name="fcd.xml", **settings):
        text = content if isinstance(content, str) else xml(content)
        (tmp_path / name).write_text(text)
        return Fcd(file=tmp_path / name, **settings)

    return written


def extent(duration_s, circle=(0, 0, 1000), episode=0):
    return Extent(round(duration_s * S), np.array([circle], float), episode, None if episode else 1)


def tracks(source, *args, **kwargs):
    return source.tracks(0, extent(*args, **kwargs))


def eastbound(steps, start=100):
    return [fix(start + k, 10 * k) for k in range(steps)]


def test_the_front_bumper_and_the_compass_become_a_centre_and_a_heading(trace):
    found = tracks(trace([fix(100 + k, 7, 10 * k, angle=0) for k in range(3)]), 3)
    pose = found.poses([0], [S // 2, 3 * S - 1])[0]
    assert pose["present"].all()
    np.testing.assert_allclose(pose["x_m"], 7, atol=1e-5)
    np.testing.assert_allclose(pose["y_m"], [5 - 2.5, 30 - 2.5], atol=1e-5)
    np.testing.assert_allclose(pose["heading_rad"], np.pi / 2, rtol=1e-6)


def test_a_heading_takes_the_short_way_round(trace):
    found = tracks(trace([fix(0, 0, angle=80), fix(1, 10, angle=100)]), 1)
    assert np.cos(found.poses([0], [S // 2])["heading_rad"]) == pytest.approx(1)


@pytest.mark.parametrize("name", ["f.csv", "f.csv.gz", "f.parquet", "f.xml.gz"])
@pytest.mark.parametrize("prefix", ["vehicle_", "person_", ""])
def test_every_form_gives_the_same_tracks(trace, tmp_path, name, prefix):
    fixes = [fix(5 + k, 10.01 * k, name=n, type="bus", lane="e_0") for k in range(4) for n in "ab"]
    walker = [fix(4 + k, k, name="p", type="walker", edge="e", tag="person") for k in range(4)]
    everyone = sorted(fixes + walker, key=lambda one: one["time"])
    frame = pd.DataFrame([{"time": 0}, *everyone]).drop(columns="tag").add_prefix(prefix)
    frame = frame.rename(columns={f"{prefix}time": "timestep_time" if prefix else "time"})
    if name == "f.xml.gz":
        (tmp_path / name).write_bytes(gzip.compress(xml(everyone).encode()))
    elif name == "f.parquet":
        frame.assign(**{f"{prefix}x": frame[f"{prefix}x"] + 0.001}).to_parquet(tmp_path / name)
    else:
        frame.to_csv(tmp_path / name, sep=";", index=False)
    other, plain = Fcd(file=tmp_path / name), trace(fixes)
    assert tracks(other, 4).names == ["a", "b"]
    assert tracks(other, 4).kinds == ["bus", "bus"]
    np.testing.assert_array_equal(tracks(other, 4).samples, tracks(plain, 4).samples)
    assert other.repeats(plain, extent(4))
    assert not other.repeats(trace([fix(k, 9 * k) for k in range(4)], "other.xml"), extent(4))


def test_sizes_come_from_vtypes_and_then_from_the_class(trace, tmp_path):
    (types := tmp_path / "types.xml").write_text(
        '<routes><vTypeDistribution id="mix"><vType id="lorry" vClass="truck" length="13"/>'
        '</vTypeDistribution><vType id="small" height="1.2"/></routes>'
    )
    named = {"a": "lorry", "b": "small@b", "c": "DEFAULT_BIKETYPE", "d": None}
    fixes = [fix(k, k, name=name, type=type_) for k in range(2) for name, type_ in named.items()]
    found = tracks(trace(fixes, vtypes=types), 1)
    assert found.kinds == ["truck", "car", "bicycle", "car"]
    assert found.bodies_m.tolist() == [
        [13, 2.4, 2.4],
        [5, 1.8, 1.2],
        [1.6, 0.65, 1.7],
        [5, 1.8, 1.5],
    ]
    with pytest.raises(InputError, match=r"line 3: no vType 'lory'.*Did you mean 'lorry'"):
        tracks(trace([fix(0, 0, type="lory")], "other.xml", vtypes=types), 1)


def test_missing_angle_and_speed_follow_from_the_motion(trace):
    fixes = [fix(k, 0, -10 * min(k, 2), angle=None, speed=None) for k in range(6)]
    samples = tracks(trace(fixes), 5).samples
    np.testing.assert_allclose(samples["heading_rad"], -np.pi / 2)  # also once it stands
    assert samples["speed_mps"][[0, 1, 4]].tolist() == [10, 10, 0]


@pytest.mark.parametrize(("time", "x"), [(3, 400), (20, 30)])
def test_a_teleport_or_a_long_gap_splits_a_trip(trace, time, x):
    found = tracks(trace([*eastbound(3, 0), fix(time, x), fix(time + 1, x + 10)]), time + 1)
    assert found.names == ["a", "a#2"]
    assert not len(found.during(5 * S // 2, 5 * S // 2))


def test_unsorted_and_repeated_rows_give_the_sorted_result(trace):
    fixes = eastbound(5)
    muddled = trace([fixes[k] for k in (3, 0, 4, 1, 1, 2, 3)], "muddled.xml")
    np.testing.assert_array_equal(tracks(muddled, 5).samples, tracks(trace(fixes), 5).samples)


def test_training_takes_successive_stretches_and_wraps_round(trace):
    source = trace(eastbound(35))
    starts_m = [tracks(source, 10, episode=n).poses([0], [0])["x_m"].item() for n in range(5)]
    np.testing.assert_allclose(starts_m, np.array([0, 100, 200, 0, 100]) - 2.5)
    late = tracks(trace(eastbound(35), start_s=120.5), 10)
    assert late.poses([0], [0])["x_m"] == pytest.approx(202.5)


def test_only_the_area_is_kept_but_no_crossing_is_lost(trace):
    fast = [fix(4 * k, 160 * k - 1680, speed=40) for k in range(22)]
    far = [fix(4 * k, 0, 900, name="far") for k in range(22)]
    found = tracks(trace(sorted(fast + far, key=lambda f: f["time"])), 80, circle=(0, 0, 20))
    assert found.names == ["a"]
    assert found.samples["x_m"].tolist() == [-82.5, 77.5]


def test_memory_is_bounded(trace, monkeypatch):
    monkeypatch.setattr(collector, "MAX_FIXES", 50)
    monkeypatch.setattr(xml_elements, "_CHUNK_BYTES", 500)
    source = trace(eastbound(99))
    with pytest.raises(InputError, match="over 50 samples"):
        tracks(source, 90)
    assert tracks(source, 30, episode=1).poses([0], [0])["x_m"] == pytest.approx(-2.5)


def test_longitude_and_latitude_land_where_the_network_has_them(trace, tmp_path):
    # On zone 32's central meridian, 50° north is 5,538,630.7 m from the equator.
    (net := tmp_path / "n.net.xml").write_text(NET)
    fixes = [fix(f"00:01:0{k}", 9, f"{50 + 0.00009 * k:.6f}", angle=0) for k in range(3)]
    source = trace(fixes, net=net)
    samples = tracks(source, 2).samples
    np.testing.assert_allclose(samples["x_m"], 0, atol=0.01)
    np.testing.assert_allclose(samples["y_m"][:3], [-2.5, 7.51, 17.51], atol=0.02)
    assert tracks(trace(fixes), 2, circle=(500_000, 5_538_630, 50)).names == ["a"]

    scenario = {"mobility": {"kind": "fcd", "file": source.file, "net": net}}
    site = netsim.load_scenario(scenario | {"rsus": [{"lon_deg": 9, "lat_deg": 50}]}).rsus[0]
    assert (site.x_m, site.y_m) == pytest.approx((0, 0), abs=0.01)
    with pytest.raises(InputError, match=r"rsus.0.lon_deg: .*mobility.net"):
        netsim.load_scenario({"rsus": [{"lon_deg": 9, "lat_deg": 50}]})


BOMB = '<!DOCTYPE a [<!ENTITY a "aaaaaaaa"><!ENTITY b "&a;&a;&a;&a;">]><a>&b;</a>'


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (eastbound(2), "ends at 102 s on its clock, 2 s after the start"),
        ([*eastbound(5), fix(101, 11)], "'a' is in two places at 101.000 s"),
        ([fix(0, 0), fix(1, "nan")], "line 4: x should be a finite number, not 'nan'"),
        ([fix(0, "1,5")], "line 3: x should be a finite number"),
        ([fix(0, None)], "line 3: x is missing"),
        ([fix(0, 0, speed=-1)], "line 3: speed must be from 0"),
        ([fix(1e300, 0)], "absurd"),
        ([fix(0, 1e300)], "absurd"),
        ([fix("1:2", 0)], "line 3: time should be like"),
        (xml(eastbound(5))[:-40], "cut short"),
        ("", "empty"),
        ("<fcd-export/>", "holds no vehicle"),
        (BOMB, "entity declarations"),
        pytest.param("<a>" * 200_000, "left open", id="nesting"),
        pytest.param('<a b="' + "c" * (10 << 20), "longer than 8 MB", id="long tag"),
    ],
)
def test_faults_are_named(trace, content, message):
    with pytest.raises(InputError, match=message):
        tracks(trace(content), 4)
