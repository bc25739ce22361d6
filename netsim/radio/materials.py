"""Electrical constants of surfaces (ITU-R P.2040 Table 3), air (TR 38.901 §7.6.1) and foliage."""

from typing import NamedTuple

import numpy as np

from netsim.base.errors import InputError


class _Fit(NamedTuple):
    permittivity: float
    conductivity_s_per_m: float  # at 1 GHz
    exponent: float  # of the frequency in GHz, in the conductivity
    lowest_ghz: float
    highest_ghz: float


_FITS = {
    "concrete": _Fit(5.24, 0.0462, 0.7822, 1, 100),
    "brick": _Fit(3.91, 0.0238, 0.16, 1, 40),
    "glass": _Fit(6.31, 0.0036, 1.3394, 0.1, 100),
    "metal": _Fit(1, 1e7, 0, 1, 100),
    "asphalt": _Fit(4.83, 0.0108, 1.3969, 1, 40),
}
_OXYGEN_DB_PER_KM = [0, 1, 2.2, 4, 6.6, 9.7, 12.6, 14.6, 15, 14.6, 14.3, 10.5, 6.8, 3.9, 1.9, 1, 0]
_VACUUM_F_PER_M = 8.8541878128e-12


def complex_permittivity(
    relative: float, conductivity_s_per_m: float, carrier_hz: float
) -> complex:
    """ε − jσ/(ωε₀), for time dependence exp(+jωt)."""
    return complex(relative, -conductivity_s_per_m / (2 * np.pi * carrier_hz * _VACUUM_F_PER_M))


def permittivity(material: str, carrier_hz: float) -> complex:
    """The complex relative permittivity of a named material, within the band of its fit."""
    fit, carrier_ghz = _FITS[material], carrier_hz / 1e9
    if not fit.lowest_ghz <= carrier_ghz <= fit.highest_ghz:
        raise InputError(
            f"ITU-R P.2040 gives {material} from {fit.lowest_ghz:g} to {fit.highest_ghz:g} GHz, "
            f"not at {carrier_ghz:g} GHz"
        )
    conductivity_s_per_m = fit.conductivity_s_per_m * carrier_ghz**fit.exponent
    return complex_permittivity(fit.permittivity, conductivity_s_per_m, carrier_hz)


def oxygen_db_per_km(carrier_hz: float) -> float:
    """Absorption by oxygen; zero outside 52 to 68 GHz."""
    return float(np.interp(carrier_hz / 1e9, np.arange(52, 69), _OXYGEN_DB_PER_KM))


def foliage_db_per_m(carrier_hz: float) -> float:
    """The loss in the first metres of trees in leaf (Weissberger 1982, from 0.23 to 95 GHz)."""
    return 0.45 * (carrier_hz / 1e9) ** 0.284
