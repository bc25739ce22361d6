"""Finding and running SUMO's programs."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

from netsim.base.errors import InputError

_INSTALL = "install it with `pip install eclipse-sumo`, which is netsim's extra `sumo`"


def locate(program: str) -> tuple[Path, Path | None]:
    """A program and its SUMO_HOME: from `eclipse-sumo`, else from SUMO_HOME, else on the PATH."""
    package = find_spec("sumo")
    homes = [*((package and package.submodule_search_locations) or ()), os.getenv("SUMO_HOME")]
    for home in filter(None, homes):
        if found := shutil.which(program, path=Path(home, "bin")):
            return Path(found).absolute(), Path(home).absolute()
    if found := shutil.which(program):
        return Path(found).absolute(), None
    raise InputError(f"importing a map needs SUMO, and its `{program}` was not found; {_INSTALL}")


def run(program: str, folder: Path, options: Mapping[str, object]) -> None:
    """Run it in a folder. Give files by their names there, since SUMO splits paths at commas."""
    file, home = locate(program)
    environment = dict(os.environ)
    if home:
        environment["SUMO_HOME"] = str(home)
        if (proj := home / "data" / "proj").is_dir():
            environment |= {"PROJ_DATA": str(proj), "PROJ_LIB": str(proj)}
    # Validation would look up schemas on the web.
    checks = ("", ".net", ".routes") if program == "sumo" else ("", ".net")
    options = {**options, **{f"xml-validation{which}": "never" for which in checks}}
    command = [str(file), "--no-warnings", *(f"--{key}={value}" for key, value in options.items())]
    done = subprocess.run(
        command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True
    )
    if done.returncode:
        said = " ".join(done.stderr.decode(errors="replace").split())[-600:]
        said = "".join(filter(str.isprintable, said)) or f"exit code {done.returncode}"
        raise InputError(f"SUMO's {program} failed: {said}")


def write_xml(root: ElementTree.Element, file: Path) -> None:
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(file, "utf-8", xml_declaration=True)


def add(parent: ElementTree.Element, tag: str, **attributes: object) -> ElementTree.Element:
    """A new child, with its attributes as text."""
    return ElementTree.SubElement(parent, tag, {k: str(v) for k, v in attributes.items()})
