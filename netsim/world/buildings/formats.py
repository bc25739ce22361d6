"""Telling a map's format from its first bytes, so that a refusal can name it."""

import re
from pathlib import Path

from netsim.base.errors import InputError
from netsim.io.streams import opened, reading

_HEAD_BYTES = 1 << 16
_OGR = "convert it with `ogr2ogr -f GeoJSON -t_srs EPSG:4326 map.geojson FILE`, for kind: geojson"
_FLATTEN = (
    "netsim needs footprints with heights; export them from QGIS as GeoJSON, for kind: geojson"
)
_OSM_XML = "download it as XML (`[out:xml]` in Overpass), for kind: osm"
_NET = (
    "it has no buildings; make them with `polyconvert --net-file FILE --osm-files map.osm "
    "-o map.poly.xml`, or give the .osm file itself with kind: osm"
)
OSM_PBF = "OpenStreetMap PBF"

# (pattern at the start, the format, the kind that reads it or else what to do). The first fits.
_FORMATS = (
    (r"....\n\tOSMHeader", OSM_PBF, "osm"),
    (r"\x00\x00\x27\x0a", "a shapefile", _OGR),
    (r"SQLite format 3", "a GeoPackage or SQLite database", _OGR),
    (r"fgb\x03", "FlatGeobuf", _OGR),
    (r"PAR1", "GeoParquet", _OGR),
    (r"\xff\xe0\x04o5[mc]", "o5m", "convert it with `osmium cat FILE -o map.osm`, for kind: osm"),
    (r"PK\x03\x04", "a zip archive (a KMZ or a zipped shapefile?)", f"unpack it, and {_OGR}"),
    (r"BZh\d|\xfd7zXZ", "packed with bzip2 or xz", "unpack it, or gzip it"),
    (r"\x1f\x8b", "gzipped", "unpack it, or end its name in .gz"),
    (r"AC10\d\d|0\s+SECTION", "a CAD drawing", _FLATTEN),
    (r"ply\s|glTF|<scene\b|<COLLADA\b", "a 3D scene or mesh", _FLATTEN),
    (r"version https://git-lfs", "a Git LFS pointer", "fetch the map with `git lfs pull`"),
    (r"<osm[\s>/]", "OpenStreetMap XML", "osm"),
    (r"<net[\s>]", "a SUMO network", _NET),
    (r"<(additional|shapes|polygons)[\s>/]", "a SUMO polygon file", "sumo"),
    (r"<(\w+:)?CityModel\b", "CityGML", _FLATTEN),
    (r"<(\w+:)?kml\b", "KML", _OGR),
    (r"<(\w+:)?FeatureCollection\b", "GML", _OGR),
    (r"<OpenDRIVE\b", "OpenDRIVE", "it describes roads; give an .osm file with kind: osm"),
    (r"(?i:<html\b)", "a web page", "download the map itself"),
    (r'\{\s*"type"\s*:\s*"FeatureCollection"', "GeoJSON", "geojson"),
    (r'\{.*"type"\s*:\s*"CityJSON"', "CityJSON", _FLATTEN),
    (r'\{.*"type"\s*:\s*"Topology"', "TopoJSON", _OGR),
    (r'\{.*"geometryType"\s*:\s*"esri', "Esri JSON", _OGR),
    (r'\{[^\[]*"elements"\s*:\s*\[', "OpenStreetMap JSON", _OSM_XML),
    (r"\x1e|\{[^\n]*\}[ \r]*\n\{", "a GeoJSON sequence", _OGR),
    (r'\{\s*"', "GeoJSON", "geojson"),
)
_KINDS = "osm", "sumo", "geojson"
_BY_SUFFIX = {".dbf": "part of a shapefile", ".prj": "part of a shapefile", ".csv": "a table"}
_PROLOGUE = re.compile(r"(?:\xef\xbb\xbf|\s|<\?.*?\?>|<!--.*?-->|<![Dd][^>]*>)*+", re.DOTALL)


def check_format(file: Path, kind: str) -> str | None:
    """The format's name, if known. Raises InputError if it is not one that `kind` reads."""
    with reading(file), opened(file) as stream:
        head = stream.read(_HEAD_BYTES).decode("latin-1")
    if head.startswith(("\xff\xfe", "\xfe\xff")):  # UTF-16
        head = head[2:].replace("\0", "")
    if not head.strip():
        raise InputError(f"{file} is empty")
    body = _PROLOGUE.sub("", head, count=1)
    for pattern, name, remedy in _FORMATS:
        if re.match(pattern, body, re.DOTALL):
            if remedy == kind:
                return name
            if remedy in _KINDS:
                raise InputError(f"{file} is {name}; set buildings.kind to {remedy}, not {kind}")
            raise InputError(f"{file} is {name}, which netsim does not read as a map; {remedy}")
    if (other := _BY_SUFFIX.get(file.suffix.lower())) and body[:1] not in "<[{":
        raise InputError(f"{file} is {other}, which netsim does not read as a map; {_OGR}")
    return None


def read_whole(file: Path, max_bytes: int, advice: str = "cut it to the area") -> bytes:
    """The file's bytes, unpacked. Raises InputError if there are more than `max_bytes`."""
    if file.stat().st_size <= max_bytes:
        with reading(file), opened(file) as stream:
            content = stream.read(max_bytes + 1)
        if len(content) <= max_bytes:
            return content
    raise InputError(f"{file} is over {max_bytes >> 20} MB; {advice}")
