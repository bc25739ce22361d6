"""A user's SUMO configuration, copied so that running it writes nothing of its own."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree

from netsim.base.errors import InputError
from netsim.io.streams import is_gzipped, opened, reading
from netsim.planning.sumo import write_xml

_SHORT = {
    "n": "net-file", "net": "net-file", "r": "route-files", "routes": "route-files",
    "a": "additional-files", "additional": "additional-files", "b": "begin", "e": "end",
}  # fmt: skip
# The options that shape the traffic. The rest are outputs, servers, and sumo-gui's.
_KEPT = re.compile(
    r"begin|end|step-length|step-method\.ballistic|scale|lateral-resolution|no-internal-links"
    r"|ignore-(route-errors|junction-blocker|accidents)|time-to-(teleport|impatience)[\w.-]*"
    r"|max-(num-vehicles|depart-delay)|random-depart-offset|(eager|sloppy)-insert|route-steps"
    r"|collision\.[\w.-]+|lanechange\.[\w-]+|default\.[\w.-]+|carfollow\.model|tls\.[\w.-]+"
    r"|pedestrian\.striping\.[\w.-]+|routing-algorithm|weights\.[\w-]+"
    r"|device\.rerouting\.(probability|period|pre-period|adaptation-\w+)"
)
_READS_ITS_FILE = {"variableSpeedSign", "rerouter", "calibrator"}
_MOST_NESTED = 10


class Configuration(NamedTuple):
    net: Path
    options: dict[str, str]  # for `sumo`, with the files by their names in the working folder
    departs: list[str]  # when each vehicle or flow starts


def copy_as(source: Path, folder: Path, stem: str) -> Path:
    """Copy an XML file, gzipped or not, to a name that SUMO can take."""
    return Path(shutil.copyfile(source, folder / f"{stem}.xml{'.gz' * is_gzipped(source)}"))


def read_configuration(file: Path, work: Path, vtypes: Path, polygons: Path) -> Configuration:
    """Copy its inputs to `work`. Write its vehicle types, and its buildings if it has any."""
    given = {
        _SHORT.get(one.tag, one.tag): value
        for one in _parsed(file).iter()
        if (value := one.get("value", one.get("v", one.text or "")).strip())
    }
    if "net-file" not in given:
        raise InputError(f"{file} names no net-file; is it a SUMO configuration?")
    net = _input(file, given["net-file"])
    options = {key: value for key, value in given.items() if _KEPT.fullmatch(key)}
    types, shapes = ElementTree.Element("additional"), ElementTree.Element("additional")
    departs = []
    for key in "additional-files", "route-files":
        names: list[str] = []
        for name in filter(str.strip, re.split("[,;]", given.get(key, ""))):
            root = ElementTree.Element("routes" if key == "route-files" else "additional")
            root.extend(_without_outputs(_input(file, name)))
            types.extend(root.iter("vType"))
            shapes.extend(p for p in root.iter("poly") if p.get("type", "").startswith("building"))
            demand = (one for one in root.iter() if one.tag in ("vehicle", "trip", "flow"))
            starts = (one.get("depart", one.get("begin", "0")) for one in demand)
            departs += [start if start[:1].isdigit() else "0" for start in starts]
            names.append(f"{key}-{len(names)}.xml")
            write_xml(root, work / names[-1])
        if names:
            options[key] = ",".join(names)
    write_xml(types, vtypes)
    if len(shapes):
        write_xml(shapes, polygons)
    return Configuration(net, options, departs)


def _input(naming: Path, name: str) -> Path:
    for spelling in name.strip(), unquote(name.strip()), name.strip().replace("\\", "/"):
        if os.path.isfile(found := naming.parent / os.path.expandvars(spelling)):
            return found.absolute()
    raise InputError(f"{naming} names '{name.strip()[:200]}', and there is no such file")


def _parsed(file: Path) -> ElementTree.Element:
    try:
        with reading(file), opened(file) as stream:
            return ElementTree.parse(stream).getroot()
    except (ElementTree.ParseError, LookupError) as error:
        raise InputError(f"{file} is empty, cut short or not valid XML: {error}") from None


def _without_outputs(file: Path, depth: int = 0) -> Iterator[ElementTree.Element]:
    """A file's elements and those that it includes, with detectors and devices writing nowhere."""
    if depth > _MOST_NESTED:
        raise InputError(f"{file} includes itself")
    for top in _parsed(file):
        if top.tag == "include":
            yield from _without_outputs(_input(file, top.get("href", "")), depth + 1)
        elif top.tag != "timedEvent":
            for one in top.iter():
                for key in one.attrib.keys() & {"file", "dest", "output", "href", "edgesFile"}:
                    is_read = key in ("href", "edgesFile")
                    is_read |= key == "file" and one.tag in _READS_ITS_FILE
                    one.set(key, str(_input(file, one.attrib[key])) if is_read else "NUL")
                if one.tag == "param" and one.get("key", "").rpartition(".")[2] == "file":
                    one.set("value", "NUL")
            yield top
