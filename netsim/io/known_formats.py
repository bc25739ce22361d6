"""The formats that people bring: how each is told, who reads it, and what to do otherwise."""

from typing import NamedTuple

# What a reader wants, in the words of a refusal.
TABLE, XML, ARRAY, TRACE = "a table", "SUMO's XML", "a NumPy array", "a trace"
MAPS = OSM, POLYGONS, GEOJSON = "OpenStreetMap data", "a SUMO polygon file", "GeoJSON"
OSM_PBF, FCD, NS2 = "OpenStreetMap PBF", "SUMO's floating car data", "an ns-2 mobility trace"
MAT = "a MATLAB .mat file"

_SAVE_PATTERN = "Write a table of azimuth_deg and gain_dbi, for an antenna of `kind: measured`"
_UNPACK = "Unpack it, and name the file inside; only gzip is read packed"
_SAVE_CSV = "Save the sheet as CSV (UTF-8)"
_SAVE_ARRAY = "write a table as CSV or Parquet, or antenna weights with numpy.save"
_WRITE_PATHS = "Write a table with a row for each path, with the columns that docs/inputs.md lists"
_OGR = "Convert a map with `ogr2ogr -f GeoJSON -t_srs EPSG:4326 map.geojson FILE`"
_FLATTEN = "Export footprints with heights from QGIS as GeoJSON, for `buildings: {kind: geojson}`"
_TRAJECTORIES = "a CSV table with id, time_s, x_m and y_m (or lon and lat), for `kind: table`"
_EXPORT = f"Export it as {_TRAJECTORIES}"
_PANDAS = f"Load it in Python, and write it with pandas as {_TRAJECTORIES}"
_GPSBABEL = "a track with `gpsbabel -t -i {} -f FILE -o unicsv -F track.csv` to " + _TRAJECTORIES
_RUN_SUMO = "For traffic, run SUMO with `--fcd-output fcd.xml`, and give that file as `kind: fcd`"
_AS_MAP = "For a map, set buildings.kind to "
_ROOT = rb"<(\w+:)?"  # of an XML document, up to its first tag's name
_NUMBERS = rb"[-+\d.eE, \t]+\r?\n"


class Format(NamedTuple):
    """A format, with the way to read or convert it."""

    start: bytes  # a pattern for the file's first bytes, after any prologue of XML
    name: str
    advice: str
    readers: tuple[str, ...] = ()  # those that take it
    map_advice: str = ""  # if it differs for a file that was given as a map


_TABLE = Format(
    rb"([^<\n,;\t\0]*[,;\t]){2}[^<\0]*\Z",
    TABLE,
    "SUMO's CSV needs a name that ends in .csv; other traffic needs `mobility: {kind: table}`",
    (TABLE, TRACE),
    _OGR,
)
# The first match counts.
BY_START = (
    Format(rb"PK\x03\x04.*(xl/|\[Content_Types\])", "an Excel or other Office file", _SAVE_CSV),
    Format(rb"PK\x03\x04.*opendocument", "an OpenDocument spreadsheet", _SAVE_CSV),
    Format(rb"\xd0\xcf\x11\xe0|" + _ROOT + rb"Workbook\b", "an Excel workbook", _SAVE_CSV),
    Format(rb"PK\x03\x04.{26}[^\0]{1,99}\.npy", "a NumPy .npz archive", "Use numpy.save instead"),
    Format(rb"PK\x03\x04", "a zip archive", _UNPACK, map_advice=f"Unpack it. {_OGR}"),
    Format(rb"BZh\d1AY", "packed with bzip2", _UNPACK),
    Format(rb"\xfd7zXZ", "packed with xz", _UNPACK),
    Format(rb"\x28\xb5\x2f\xfd", "packed with zstd", _UNPACK),
    Format(rb"7z\xbc\xaf|Rar!\x1a", "a 7z or RAR archive", _UNPACK),
    Format(rb".{257}ustar(\0|  \0)", "a tar archive", _UNPACK),
    Format(
        rb"MATLAB 7\.3 MAT",
        "a MATLAB 7.3 .mat file",
        f"Save antenna weights again with `save -v7`; or load it with h5py, and {_SAVE_ARRAY}",
    ),
    Format(
        rb"MATLAB \S+ MAT",
        MAT,
        "Only antenna weights may be one, named *.mat. Load others with scipy.io.loadmat, and "
        "write a table as CSV or Parquet",
        (MAT,),
    ),
    Format(rb"# Created by Octave", "Octave's own text", "Save it again with `save -v7`"),
    Format(rb"\x89HDF", "an HDF5 file", f"Load it with h5py, and {_SAVE_ARRAY}"),
    Format(rb"\x80[\x02-\x05]", "a Python pickle", f"If you trust it, load it and {_SAVE_ARRAY}"),
    Format(rb"ARROW1|FEA1", "an Arrow (Feather) file", "Load it with pandas, and call to_parquet"),
    Format(
        rb"SQLite format 3",
        "a GeoPackage or SQLite database",
        "Export a table with `sqlite3 -header -csv`",
        map_advice=_OGR,
    ),
    Format(rb"#ROSBAG|\x89MCAP", "a ROS bag", "Export the topic as CSV"),
    Format(rb"%PDF-|\x89PNG|\xff\xd8\xff", "a PDF or a picture", "Ask for the numbers behind it"),
    Format(rb"version https://git-lfs", "a Git LFS pointer", "Fetch the data with `git lfs pull`"),
    Format(rb"(?i:<(!doctype )?html)", "a web page", "Download the raw file that it shows"),
    Format(rb"PAR1", "a Parquet file", "A table's name must then end in .parquet", (TRACE,), _OGR),
    Format(rb"\x93NUMPY", ARRAY, "Only antenna weights may be one, named *.npy", (ARRAY,)),
    # Maps
    Format(rb"\0.{5}OSMHeader", OSM_PBF, _AS_MAP + "osm", (OSM,)),
    Format(rb"<osm[\s>/]", "OpenStreetMap XML", _AS_MAP + "osm", (OSM,)),
    Format(rb"\xff\xe0\x04o5[mc]", "o5m", "Convert it with `osmium cat FILE -o map.osm`"),
    Format(rb"\0\0\x27\x0a", "a shapefile", _OGR),
    Format(rb"fgb\x03", "FlatGeobuf", _OGR),
    Format(rb"AC10\d\d|0\s+SECTION", "a CAD drawing", _FLATTEN),
    Format(rb"ply\s|glTF|<scene\b|<COLLADA\b", "a 3D scene or mesh", _FLATTEN),
    Format(_ROOT + rb"CityModel\b", "CityGML", _FLATTEN),
    Format(_ROOT + rb"kml\b", "KML", "Convert " + _GPSBABEL.format("kml"), map_advice=_OGR),
    Format(_ROOT + rb"FeatureCollection\b", "GML", _OGR),
    Format(rb"<OpenDRIVE\b", "an OpenDRIVE network", "Import its roads into SUMO with netconvert"),
    Format(rb'\{\s*"type"\s*:\s*"FeatureCollection"', GEOJSON, _AS_MAP + "geojson", (GEOJSON,)),
    Format(rb'\{.*"type"\s*:\s*"CityJSON"', "CityJSON", _FLATTEN),
    Format(rb'\{.*"type"\s*:\s*"Topology"', "TopoJSON", _OGR),
    Format(rb'\{.*"geometryType"\s*:\s*"esri', "Esri JSON", _OGR),
    Format(rb'\{[^\[]*"elements"\s*:\s*\[', "OpenStreetMap JSON", "Ask Overpass for `[out:xml]`"),
    Format(rb'\x1e|\{(?=[^\n]*"Feature")[^\n]*\}[ \r]*\n\{', "a GeoJSON sequence", _OGR),
    # SUMO
    Format(
        rb"<net[\s>]",
        "a SUMO network",
        _RUN_SUMO,
        (XML,),
        "Make its buildings with `polyconvert --net-file FILE --osm-files map.osm "
        "-o map.poly.xml`, or give the .osm file itself with `kind: osm`",
    ),
    Format(rb"<routes[\s>/]", "a SUMO route file", _RUN_SUMO, (XML, POLYGONS)),
    Format(
        rb"<(additional|shapes|polygons)[\s>/]",
        "a SUMO additional or polygon file",
        _RUN_SUMO,
        (XML, POLYGONS),
        _AS_MAP + "sumo",
    ),
    Format(rb"<(sumoC|c)onfiguration\b", "a SUMO configuration", _RUN_SUMO),
    Format(rb"<tripinfos\b", "SUMO's trip summary", _RUN_SUMO),
    Format(rb"<netstate\b", "SUMO's netstate dump", _RUN_SUMO),
    Format(rb"<full-export\b", "SUMO's full output", _RUN_SUMO),
    Format(rb"<trajectories\b", "SUMO's Amitran output", _RUN_SUMO),
    Format(rb"<fcd-export\b", FCD, "Set `mobility.kind: fcd`", (XML, TRACE)),
    # Other traffic
    Format(_ROOT + rb"gpx\b", "a GPX track", "Convert such " + _GPSBABEL.format("gpx")),
    Format(rb"\$G[PNLA][A-Z]{3},", "an NMEA log", "Convert such " + _GPSBABEL.format("nmea")),
    Format(rb"<events\b", "a log of MATSim's events", _EXPORT),
    Format(rb"<OpenSCENARIO\b", "an OpenSCENARIO file", f"Play it, and log {_TRAJECTORIES}"),
    Format(rb"<commonRoad\b", "a CommonRoad scenario", _PANDAS),
    Format(rb"\$VISION", "a Vissim vehicle record", f"Split COORDFRONT. {_EXPORT}"),
    Format(rb"track_id; ?type; ?traveled_d", "pNEUMA data, with a row for each vehicle", _PANDAS),
    Format(
        rb"[-+srdM] (-t )?\d+\.\d+ ",
        "an ns-2 or ns-3 event log",
        "Give the movement file, with its `setdest` lines, as `kind: ns2`",
    ),
    Format(
        rb"(.*\n)?[ \t]*(\$node_\(\d+\) +set |\$ns_? +at )",
        NS2,
        "Set `mobility.kind: ns2`",
        (TRACE,),
    ),
    # Radio
    Format(
        rb'[\s\[]*\{\s*"TX"\s*:|(0\r?\n)*\d+\r?\n(' + _NUMBERS + rb"){6}[-\d]",
        "a NIST Q-D channel trace",
        f"{_WRITE_PATHS}. Q-D's phases go under phase_rad, and its elevations are zenith angles",
    ),
    Format(
        rb"(#[^\n]*\n){0,30}#[ <]*(Receiver Set|Transmitter Set)|Format type:\s*keyword",
        "Wireless InSite output",
        f"{_WRITE_PATHS}. Its gain_db is the received power less the transmitted one",
    ),
    Format(rb".{0,2000}\nHORIZONTAL\s+360\s", "a pattern in MSI Planet format", _SAVE_PATTERN),
    Format(
        rb"[^\n]*\bunit1_pwr1\b",
        "the index of a DeepSense vehicle-to-vehicle scenario",
        "Use a scenario with a fixed unit 1, whose index has the column unit1_pwr_60ghz",
    ),
    # Whatever else has one of the three usual looks
    Format(
        _ROOT + rb"\w+[\s>/]",
        "XML",
        "SUMO's tools/xml/xml2csv.py turns XML into CSV",
        (XML, TRACE, POLYGONS, OSM),
        _OGR,
    ),
    Format(
        rb'[\s\[]*\{\s*"',
        "JSON",
        "Convert its records to CSV with pandas",
        (GEOJSON,),
        "If it is GeoJSON, set buildings.kind to geojson",
    ),
    _TABLE,
)
# Those that their content does not show.
BY_SUFFIX = {
    ".csv": _TABLE,
    ".dbf": Format(b"", "part of a shapefile", _OGR),
    ".prj": Format(b"", "part of a shapefile", _OGR),
    ".movements": Format(b"", "a BonnMotion trace", "Convert it to ns-2 with `bm NSFile -f NAME`"),
    ".tfrecord": Format(b"", "a TFRecord file", _PANDAS),
    ".trj": Format(b"", "an SSAM trajectory file", _EXPORT),
}
