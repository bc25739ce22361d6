"""A beam log as a channel. Logged beam b is a path that only the antenna's beam b hears."""

import math
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, field_validator

from netsim.base.errors import InputError
from netsim.base.settings import InputFile, Setting
from netsim.radio.antennas.base import Antenna, BeamPattern
from netsim.radio.channels.base import Channel, Propagation, Stretch
from netsim.radio.paths import MAX_PATHS, PathSet, unit_vectors
from netsim.world.mobility.logged_passes import LoggedTracks, logged
from netsim.world.noise_floor import floor_phrase, without_floor_db
from netsim.world.sites import World

_SECTOR_RAD = math.pi / MAX_PATHS


def _azimuths_rad(beams: int) -> np.ndarray:
    """Where each logged beam is put. These are labels, not the directions it was measured in."""
    if beams > MAX_PATHS:
        raise InputError(f"a log of {beams} beams cannot be replayed; the limit is {MAX_PATHS}")
    return (np.arange(beams) + 0.5) * _SECTOR_RAD - math.pi / 2


def _logged_tracks(world: World) -> LoggedTracks:
    if not isinstance(world.tracks, LoggedTracks) or len(world.sites) > 1:
        raise InputError("channel: a beam_log needs `mobility: {kind: beam_log}` and one RSU")
    return world.tracks


class LoggedBeams(Antenna):
    """The beams of a log, whose gain is part of its powers."""

    needs: ClassVar[frozenset[str]] = frozenset({"logged beams"})

    file: InputFile = Setting(..., "The beam log, which says how many beams there are.")

    def patterns(self) -> Iterator[BeamPattern]:
        for azimuth_rad in _azimuths_rad(logged(self.file).levels_db.shape[1]):
            yield BeamPattern.lobe(azimuth_rad, _SECTOR_RAD / 2, gain=1)


class LoggedChannel(Channel):
    """The powers of the log that `mobility` replays, interpolated in dB between its rows."""

    provides: ClassVar[frozenset[str]] = frozenset({"logged beams"})

    median_gain_db: float | None = Setting(
        -76,
        "Scales the log so that its median best beam has this gain; null takes it as gains.",
        ge=-200,
        le=50,
    )
    noise_floor_db: Literal["auto"] | Annotated[float, Field(ge=-1000, le=1000)] | None = Setting(
        "auto", "Taken off the powers: a level in the log's dB, `auto` to find any, null for none."
    )

    @field_validator("noise_floor_db", mode="wrap")
    @classmethod
    def _one_message(cls, given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            return validate(given)
        except ValidationError:
            raise ValueError("should be auto, null, or a number from -1000 to 1000") from None

    def _floors_db(self, tracks: LoggedTracks) -> np.ndarray | float | None:
        return tracks.floors_db if self.noise_floor_db == "auto" else self.noise_floor_db

    def floor_notices(self, world: World) -> list[str]:
        """What is taken off the log, if anything."""
        tracks = _logged_tracks(world)
        if (floors_db := self._floors_db(tracks)) is None:
            return []
        return [
            f"The replay takes {floor_phrase(tracks.levels_db, floors_db)}, off the log's powers. "
            "`channel.noise_floor_db: null` leaves it in."
        ]

    def open(self, world: World, rsu: int, carrier_hz: float, seed: int) -> Propagation:
        tracks = _logged_tracks(world)
        signals_db = tracks.levels_db
        if (floors_db := self._floors_db(tracks)) is not None:
            if np.min(floors_db) >= signals_db.max():
                raise InputError(
                    f"channel.noise_floor_db: the log's strongest power is {signals_db.max():.1f} "
                    "dB, so this floor leaves no signal"
                )
            signals_db = without_floor_db(signals_db, floors_db)
        beams, offset_db = signals_db.shape[1], 0.0
        if self.median_gain_db is not None:
            offset_db = self.median_gain_db - float(np.median(signals_db.max(axis=1)))
        departures = unit_vectors(_azimuths_rad(beams), math.pi / 2) @ world.sites[rsu].axes

        def levels_db(vehicle: int, times_ns: np.ndarray) -> np.ndarray:
            own = slice(*tracks.starts[vehicle : vehicle + 2])
            rows = tracks.rows[own]
            at = np.interp(times_ns, tracks.samples["time_ns"][own], np.arange(len(rows)))
            before = np.minimum(at.astype(int), len(rows) - 2)
            first_db, second_db = (signals_db[rows[before + n]] for n in (0, 1))
            return first_db + (at - before)[:, None] * (second_db - first_db)

        def propagate(stretch: Stretch) -> PathSet:
            links = zip(stretch.vehicles[stretch.receivers], stretch.wanted, strict=True)
            gains_db = np.concatenate([levels_db(v, stretch.times_ns[:-1][at]) for v, at in links])
            paths = stretch.direct_paths()[0].repeat(beams)
            paths["gain"] = 10 ** ((gains_db.ravel() + offset_db) / 20)
            paths["departure"] = np.tile(departures, (len(gains_db), 1))
            return PathSet(paths, np.zeros(stretch.wanted.shape, np.int8))

        return propagate
