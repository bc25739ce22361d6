import numpy as np
import pytest

from netsim.base.errors import InputError
from netsim.world.beam_log import read_beam_log


@pytest.fixture
def read(tmp_path):
    def from_lines(*lines):
        (tmp_path / "log.csv").write_text("\n".join(lines))
        return read_beam_log(tmp_path / "log.csv")

    return from_lines


def test_columns_go_by_name_and_number_not_by_place(read):
    names = [f"Power_{n}" for n in sorted(range(12), key=str)]
    cells = [str(10 ** int(name[6:])) for name in names]
    log = read("Drive test", ";".join([*names, "Y_m", "X_m"]), "", ";".join([*cells, "2,5", "1,5"]))
    np.testing.assert_allclose(log.levels_db, [10 * np.arange(12)])
    assert log.positions_m.tolist() == [[1.5, 2.5]]


def test_degrees_become_metres_from_the_rsu(read):
    log = read("lat,lon,rsu_lat,rsu_lon,power_db_0", "60.001,10.002,60,10,-70")
    # At 60° a degree of longitude is 55,800 m on WGS 84, and one of latitude 111,412 m.
    np.testing.assert_allclose(log.positions_m, [[111.6, 111.41]], atol=0.02)
    np.testing.assert_allclose(log.rsus_m, [[0, 0]], atol=1e-6)


def test_blanks_and_zeros_are_the_weakest_level_and_useless_rows_are_counted(read):
    log = read("x_m,y_m,power_0,power_1", "0,0,0.1,", "1,0,0,10", ",0,1,1", "2,0,,")
    np.testing.assert_allclose(log.levels_db, [[-10, -10], [-10, 10]])
    assert log.skipped == 2


def test_passes_are_as_labelled_or_else_end_at_a_jump(read):
    rows = "0,0,1,b", "1,0,1,a", "50,0,1,B."
    assert read("x_m,y_m,power_0,pass", *rows).passes.tolist() == [0, 1, 0]
    assert read("x_m,y_m,power_0,note", *rows).passes.tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (("x_m,y_m,power_0", "0,0,1", "0,0,-70"), "line 3: power_0 is negative.*power_db_0"),
        (("x_m,y_m,power_0,power_2", "0,0,1,1"), "power_1 is missing"),
        (("x_m,y_m,power_0,power_db_0", "0,0,1,1"), "it has both"),
        (("x_m,y_m,rssi", "0,0,1"), "it has neither"),
        (("x_m,power_0", "0,1"), "no column 'y_m'"),
        (("east,north,power_1", "0,0,1"), "position is missing.*header has east, north, power_1"),
        (("east,north,rssi", "0,0,1"), "position is missing.*it has neither"),
        (("lat,lon,power_0", "-111.9,33.4,1"), "line 2: lat is off the globe"),
        (("lat,lon,rsu_x_m,rsu_y_m,power_0", "1,1,0,0,1"), "no column 'rsu_lon'"),
        (("x_m,y_m,rsu_x_m,rsu_y_m,power_0", "0,0,0,0,1", "0,0,500,0,1"), "column `rsu`"),
    ],
)
def test_a_bad_log_is_refused_with_its_cause(read, lines, message):
    with pytest.raises(InputError, match=message):
        read(*lines)


def test_a_row_of_zero_powers_is_left_out_and_not_a_tie_that_any_beam_wins(read):
    log = read("x_m,y_m,power_0,power_1", "0,0,1,10", "1,0,0,0", "2,0,0,")
    assert (len(log.levels_db), log.skipped) == (1, 2)


def test_a_row_without_a_satellite_fix_is_left_out(read):
    log = read("lat,lon,power_0", "51.5,0,1", "0,0,1", "51.5,0.0001,1")
    assert (log.passes.tolist(), log.skipped) == ([0, 0], 1)
