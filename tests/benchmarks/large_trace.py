"""Time and peak memory of reading a large FCD file to its end.

python tests/benchmarks/large_trace.py 250 1000    # megabytes; add --csv for CSV
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

VEHICLES, ROAD_M, STEP_S = 2000, 4000, 0.1
XML = (
    '        <vehicle id="v{}" x="{:.2f}" y="{:.2f}" angle="90.00" type="DEFAULT_VEHTYPE" '
    'speed="10.00" pos="12.34" lane="edge_0" slope="0.00"/>\n'
)
CSV = "@;v{};{:.2f};{:.2f};90.00;DEFAULT_VEHTYPE;10.00;12.34;edge_0;;0.00\n"
HEADER = "timestep_time" + ";id;x;y;angle;type;speed;pos;lane;edge;slope".replace(";", ";vehicle_")


def write(file, megabytes):
    """Forty streets whose traffic repeats each 8 s under new names. Returns the duration."""
    is_csv, numbers = file.suffix == ".csv", np.arange(VEHICLES)
    row = CSV if is_csv else XML
    frames = [
        "".join(
            map(row.format, (f"{n}_~" for n in numbers), numbers % 50 * 80 + k, numbers // 50 * 100)
        )
        for k in range(80)
    ]
    with file.open("w") as out:
        out.write(HEADER + "\n" if is_csv else "<fcd-export>\n")
        step = 0
        while out.tell() < megabytes * 1e6:
            time_s, rows = f"{step * STEP_S:.2f}", frames[step % 80].replace("~", str(step // 80))
            if is_csv:
                out.write(rows.replace("@", time_s))
            else:
                out.write(f'    <timestep time="{time_s}">\n{rows}    </timestep>\n')
            step += 1
        out.write("" if is_csv else "</fcd-export>\n")
    return step * STEP_S


def read(file, duration_s):
    from netsim.world.mobility.base import Extent
    from netsim.world.mobility.fcd import Fcd

    extent = Extent(round(duration_s * 1e9), np.array([[ROAD_M / 2, ROAD_M / 2, 120]]))
    began_s = time.process_time()
    tracks = Fcd(file=file).tracks(0, extent)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{Path(file).stat().st_size / 1e6:.0f} MB: {time.process_time() - began_s:.1f} CPU s, "
        f"{peak_mb:.0f} MB at most, {len(tracks.samples):,} samples kept"
    )


if __name__ == "__main__":
    if sys.argv[1] == "--read":
        read(sys.argv[2], float(sys.argv[3]))
    else:
        for size in filter(str.isdigit, sys.argv[1:]):
            with tempfile.TemporaryDirectory() as folder:
                trace = Path(folder, "fcd.csv" if "--csv" in sys.argv else "fcd.xml")
                length_s = write(trace, int(size))
                command = sys.executable, __file__, "--read", trace, str(length_s)
                subprocess.run(command, check=True)
