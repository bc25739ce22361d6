"""Trace a trajectory table in Sionna RT, and write the paths as netsim's path table.

    python export_paths.py tracks.csv paths.csv

It needs only `sionna-rt`, so it can run in an environment of its own.
"""

import csv
import sys
from itertools import groupby

import numpy as np
from sionna import rt

# These must agree with scenario.yaml.
CARRIER_HZ = 28e9
RSUS_M = [(0.0, -6.0, 5.0)]
ANTENNA_HEIGHT_M = 1.6  # a car's roof, and the antenna above it

scene = rt.load_scene(rt.scene.simple_street_canyon)
scene.frequency = CARRIER_HZ
# One isotropic, vertically polarised element at each end: netsim applies its own arrays.
scene.tx_array = scene.rx_array = rt.PlanarArray(
    num_rows=1, num_cols=1, pattern="iso", polarization="V"
)
for number, position_m in enumerate(RSUS_M):
    scene.add(rt.Transmitter(f"rsu{number}", position_m))
solver = rt.PathSolver()

with open(sys.argv[1], newline="") as file:
    fixes = sorted(csv.DictReader(file), key=lambda fix: float(fix["time_s"]))

with open(sys.argv[2], "x", newline="") as file:
    table = csv.writer(file)
    ends = [
        f"{end}_{angle}_deg" for end in ("departure", "arrival") for angle in ("azimuth", "zenith")
    ]
    table.writerow(
        ["time_s", "rsu", "vehicle", "x_m", "y_m", "gain_db", "phase_deg", "delay_s", *ends]
    )
    for time_s, group in groupby(fixes, key=lambda fix: fix["time_s"]):
        vehicles = list(group)
        for name in list(scene.receivers):
            scene.remove(name)
        for number, fix in enumerate(vehicles):
            position_m = float(fix["x_m"]), float(fix["y_m"]), ANTENNA_HEIGHT_M
            scene.add(rt.Receiver(f"vehicle{number}", position_m))
        paths = solver(scene, max_depth=2, refraction=False, samples_per_src=20_000)
        # `a`, unlike `cir()`, leaves out the carrier's phase over the delay, as the table does.
        gains = (paths.a[0].numpy() + 1j * paths.a[1].numpy())[:, 0, :, 0]  # [vehicle, RSU, path]
        angles = paths.phi_t, paths.theta_t, paths.phi_r, paths.theta_r
        rest = np.stack([paths.tau.numpy(), *(np.degrees(a.numpy()) for a in angles)], axis=-1)
        for vehicle, rsu in np.ndindex(len(vehicles), len(RSUS_M)):
            fix = vehicles[vehicle]
            link = [time_s, rsu, fix["id"], fix["x_m"], fix["y_m"]]
            found = np.flatnonzero(gains[vehicle, rsu])
            for path in found:
                gain = gains[vehicle, rsu, path]
                gain_db, phase_deg = 20 * np.log10(abs(gain)), np.angle(gain, deg=True)
                table.writerow([*link, gain_db, phase_deg, *rest[vehicle, rsu, path]])
            if not len(found):
                table.writerow(link + [""] * 7)
