"""Naming the format of a file that a reader cannot take, with the way to convert it."""

import gzip
import re
import zlib
from contextlib import suppress
from pathlib import Path

from netsim.base.errors import InputError

TABLE, XML, ARRAY = "a table", "SUMO's XML", "a NumPy array"
_HEAD_BYTES = 1 << 16
_UNPACK = "Unpack it, and name the file inside; only gzip is read packed"
_SAVE_CSV = "Save the sheet as CSV (UTF-8)"
_SAVE_ARRAY = "write a table as CSV or Parquet, or antenna weights with numpy.save"
_WRITE_PATHS = "Write a table with a row for each path, with the columns that docs/inputs.md lists"
_GIVE_WEIGHTS = (
    "Give the elements' weights, as a .npy array or a table of beam, row, column, real and imag, "
    "or match the beams' width with `kind: gaussian`"
)
_TO_GEOJSON = "Convert a map with `ogr2ogr -t_srs EPSG:4326 map.geojson FILE`"
_ROOT = rb"\s*(<[?!][^>]*>\s*)*<(\w+:)?"  # of an XML document, up to its first tag's name
_NUMBERS = rb"[-+\d.eE, \t]+\r?\n"

# How the file starts, what it is, and what to do. The first match counts.
_NOT_READ = (
    (rb"PK\x03\x04.*(xl/|\[Content_Types\])", "an Excel or other Office file", _SAVE_CSV),
    (rb"PK\x03\x04.*opendocument", "an OpenDocument spreadsheet", _SAVE_CSV),
    (rb"\xd0\xcf\x11\xe0|" + _ROOT + rb"Workbook\b", "an Excel workbook", _SAVE_CSV),
    (rb"PK\x03\x04.{26}[^\0]{1,99}\.npy", "a NumPy .npz archive", "Save one array with numpy.save"),
    (rb"PK\x03\x04", "a zip archive", _UNPACK),
    (rb"BZh\d1AY", "packed with bzip2", _UNPACK),
    (rb"\xfd7zXZ", "packed with xz", _UNPACK),
    (rb"\x28\xb5\x2f\xfd", "packed with zstd", _UNPACK),
    (rb"7z\xbc\xaf|Rar!\x1a", "a 7z or RAR archive", _UNPACK),
    (rb".{257}ustar[\0 ]", "a tar archive", _UNPACK),
    (rb"MATLAB 7\.3 MAT", "a MATLAB 7.3 .mat file", f"Load it with h5py, and {_SAVE_ARRAY}"),
    (rb"MATLAB \S+ MAT", "a MATLAB .mat file", f"Load it with scipy.io.loadmat, and {_SAVE_ARRAY}"),
    (rb"\x89HDF", "an HDF5 file", f"Load it with h5py, and {_SAVE_ARRAY}"),
    (rb"\x80[\x02-\x05]", "a Python pickle", f"If you trust it, load it and {_SAVE_ARRAY}"),
    (rb"ARROW1|FEA1", "an Arrow (Feather) file", "Load it with pandas, and call to_parquet"),
    (rb"SQLite format 3.{53}GPKG", "a GeoPackage", _TO_GEOJSON),
    (rb"SQLite format 3", "an SQLite database", "Export a table with `sqlite3 -header -csv`"),
    (rb"\0\0\x27\x0a", "a shapefile", _TO_GEOJSON),
    (rb"#ROSBAG|\x89MCAP", "a ROS bag", "Export the topic as CSV"),
    (rb"%PDF-|\x89PNG|\xff\xd8\xff", "a PDF or a picture", "Ask for the numbers behind it, as CSV"),
    (rb"version https://git-lfs", "a Git LFS pointer", "Fetch the data with `git lfs pull`"),
    (rb"(?i:\s*<(!doctype )?html)", "a web page", "Download the raw file that it shows"),
    (_ROOT + rb"gpx\b", "a GPX track", "Convert it with `gpsbabel -t -i gpx -f FILE -o unicsv`"),
    (_ROOT + rb"(kml|CityModel)\b", "a KML or CityGML file", _TO_GEOJSON),
    (_ROOT + rb"OpenDRIVE\b", "an OpenDRIVE network", "Import it into SUMO with netconvert"),
    (
        rb'[\s\[]*\{\s*"TX"\s*:|(0\r?\n)*\d+\r?\n(' + _NUMBERS + rb"){6}[-\d]",
        "a NIST Q-D channel trace",
        f"{_WRITE_PATHS}. Q-D's phases go under phase_rad, and its elevations are zenith angles",
    ),
    (
        rb"(#[^\n]*\n){0,30}#[ <]*(Receiver Set|Transmitter Set)|Format type:\s*keyword",
        "Wireless InSite output",
        f"{_WRITE_PATHS}. Its gain_db is the received power less the transmitted one",
    ),
    (rb".{0,2000}\nHORIZONTAL\s+360\s", "an antenna pattern in MSI Planet format", _GIVE_WEIGHTS),
    (
        rb"[^\n]*\bunit1_pwr1\b",
        "the index of a DeepSense vehicle-to-vehicle scenario",
        "Use a scenario with a fixed unit 1, whose index has the column unit1_pwr_60ghz",
    ),
)
# Formats that some reader does take: how the file starts, what it is, for whom, and what to do.
_READ_ELSEWHERE = (
    (rb"PAR1", "a Parquet file", "", "Where a table is read, its name must end in .parquet"),
    (rb"\x93NUMPY", "a NumPy array", ARRAY, "Only antenna weights may be one, named *.npy"),
    (
        rb"\0.{5}OSMHeader|" + _ROOT + rb"osm\b",
        "an OpenStreetMap file",
        "",
        "A map belongs under `buildings: {kind: osm}`",
    ),
    (
        rb"(.*\n)?[ \t]*(\$node_\(\d+\) set |\$ns_ at )",
        "an ns-2 mobility trace",
        "",
        "Read it with `mobility: {kind: ns2}`",
    ),
    (_ROOT + rb"fcd-export\b", "SUMO's floating car data", XML, "Use `mobility: {kind: fcd}`"),
    (_ROOT + rb"\w+[\s>/]", "XML", XML, "SUMO's tools/xml/xml2csv.py turns XML into CSV"),
    (
        rb'[\s\[]*\{\s*"',
        "JSON",
        "",
        "GeoJSON belongs under `buildings: {kind: geojson}`; convert records to CSV with pandas",
    ),
    (
        rb"([^<\n,;\t\0]*[,;\t]){2}[^<\0]*\Z",
        "a table",
        TABLE,
        "SUMO's CSV needs a name that ends in .csv; other traffic needs `mobility: {kind: table}`",
    ),
)
_ANGLE = re.compile(r"\b(angle|az|azimuth|el|elevation|pan|tilt|theta|phi|deg|degrees?|rad)\b")
_LEVEL = re.compile(r"gain|\b(snr|rssi?|rsrp|power|db[im]?|directivity|amplitude|magnitude)\b")
_NO_PATTERN = re.compile(r"\b(delay|toa|time|timestamp|vehicle|id|x|lat|real|imag|element)\b")


def refuse_other_format(path: Path, wanted: str = "") -> None:
    """Raise an InputError if the file is in a known format other than the `wanted` one.

    For a reader that has failed: text is told by its looks, which a good file may share.
    Without `wanted`, only formats that no reader takes are named.
    """
    head = _head(path)
    if head.startswith(b"\x1f\x8b"):
        raise InputError(f"{path} is gzipped; unpack it, or let its name end in .gz")
    for start, name, advice in _NOT_READ:
        if re.match(start, head, re.DOTALL):
            raise InputError(f"{path} is {name}, which netsim does not read. {advice}.")
    if wanted == TABLE and _is_pattern(head):
        raise InputError(
            f"{path} looks like a measured pattern (gain against angle), which netsim does not "
            f"read. {_GIVE_WEIGHTS}."
        )
    for start, name, reader, advice in _READ_ELSEWHERE if wanted else ():
        if re.match(start, head, re.DOTALL):
            if reader == wanted:
                return
            raise InputError(f"{path} is {name}, where {wanted} is expected. {advice}.")


def _head(path: Path) -> bytes:
    """The file's first bytes, unpacked; none if it is damaged, which its reader reports."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with suppress(OSError, EOFError, zlib.error):
        try:
            with opener(path, "rb") as file:
                return file.read(_HEAD_BYTES).removeprefix(b"\xef\xbb\xbf")
        except gzip.BadGzipFile:
            with path.open("rb") as file:
                head = file.read(_HEAD_BYTES)
            return b"" if head.startswith(b"\x1f\x8b") else head
    return b""


def _is_pattern(head: bytes) -> bool:
    """Whether the lines above the numbers speak of angles and levels, and not of paths or trips."""
    header = re.split(rb"[\r\n][ \t\"]*[-+.\d]", head[:2000])[0].decode(errors="replace")
    words = re.sub(r"[^a-z]+", " ", header.lower())
    return bool(_ANGLE.search(words) and _LEVEL.search(words) and not _NO_PATTERN.search(words))
