"""`netsim.new`."""

import keyword
import re
from enum import StrEnum
from pathlib import Path
from string import Template

from netsim.base.errors import InputError, suggest

_TEMPLATES = Path(__file__).parent / "templates"


class Kind(StrEnum):
    POLICY = "policy"
    SCENARIO = "scenario"


def new(kind: str, name: str | Path) -> Path:
    """Write a short working "policy" or "scenario" to start from. Returns the new file."""
    if kind == Kind.POLICY:
        file = _with_suffix(Path(name), ".py")
        template = Template((_TEMPLATES / "policy.py.txt").read_text(encoding="utf-8"))
        text = template.substitute(class_name=class_name(file.stem))
    elif kind == Kind.SCENARIO:
        file = _with_suffix(Path(name), ".yaml", ".yml")
        text = (_TEMPLATES / "scenario.yaml").read_text(encoding="utf-8")
    else:
        raise InputError(f"cannot start a '{kind}'. {suggest(kind, Kind)}")
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with file.open("x", encoding="utf-8") as opened:
            opened.write(text)
    except FileExistsError:
        raise InputError(f"{file} exists already; choose another name") from None
    except OSError as error:
        raise OSError(f"cannot write {file}: {error.strerror}") from error
    return file


def _with_suffix(name: Path, *suffixes: str) -> Path:
    if name.name in ("", ".."):
        raise InputError(f"'{name}' is a folder; give the new file a name")
    return name if name.suffix in suffixes else name.with_name(name.name + suffixes[0])


def class_name(stem: str) -> str:
    """The class in a new policy's file of this name."""
    name = "".join(word[:1].upper() + word[1:] for word in re.split(r"[\W_]+", stem))
    if not name.isidentifier():
        raise InputError(f"'{stem}' makes no Python class name; start it with a letter")
    if stem == "netsim":
        raise InputError("a file called netsim.py would hide the package; choose another name")
    is_taken = keyword.iskeyword(name) or name in ("Link", "Policy", "Process", "Setting")
    return f"My{name}" if is_taken else name
