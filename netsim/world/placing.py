"""RSUs given by longitude and latitude, moved into the traffic's metres."""

from netsim.base.errors import InputError
from netsim.base.settings import refuse
from netsim.world.mobility.base import Mobility
from netsim.world.sites import Site


def placed_sites(sites: list[Site], mobility: Mobility) -> list[Site]:
    """For a validator of the list of sites: each with only `x_m` and `y_m`."""
    return [_placed(number, site, mobility) for number, site in enumerate(sites)]


def _placed(number: int, site: Site, mobility: Mobility) -> Site:
    if site.lon_deg is None and site.lat_deg is None:
        return site
    if site.lon_deg is None or site.lat_deg is None:
        refuse((number,), "give both lon_deg and lat_deg")
    try:
        projection = mobility.projection()
        if projection is None:
            raise InputError("the traffic is in metres; give mobility.net or mobility.crs")
        (x_m,), (y_m,) = projection.metres(site.lon_deg, site.lat_deg)
    except InputError as error:
        refuse((number, "lon_deg"), str(error))
    place = {"x_m": round(float(x_m), 3), "y_m": round(float(y_m), 3)}
    return site.model_copy(update={**place, "lon_deg": None, "lat_deg": None})
