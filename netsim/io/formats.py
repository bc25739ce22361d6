"""Naming the format of a file that a reader cannot take, with the way to convert it."""

import gzip
import re
import zlib
from contextlib import suppress
from pathlib import Path

from netsim.base.errors import InputError
from netsim.io.known_formats import BY_START, BY_SUFFIX, MAPS, MAT, TABLE

_HEAD_BYTES = 1 << 16
_PROLOGUE = re.compile(rb"(?is:\s|<\?.*?\?>|<!--.*?-->|<!doctype (?!html)[^>]*>)*+")
_ANGLE = re.compile(r"\b(angle|az|azimuth|el|elevation|pan|tilt|theta|phi|deg|degrees?|rad)\b")
_LEVEL = re.compile(r"gain|\b(snr|rssi?|rsrp|power|db[im]?|directivity|amplitude|magnitude)\b")
_NO_PATTERN = re.compile(r"\b(delay|toa|time|timestamp|vehicle|id|x|lat|real|imag|element)\b")


def refuse_other_format(path: Path, wanted: str = "") -> str | None:
    """The format's name, if known. Raises InputError if it is not the `wanted` one.

    Text is told by its looks, which a good table may share, so ask once a table has failed.
    Without `wanted`, only formats that no reader takes are refused.
    """
    if (head := head_of(path)) is None:
        return None
    if head.startswith(b"\x1f\x8b"):
        raise InputError(f"{path} is gzipped; unpack it, or let its name end in .gz")
    if wanted in MAPS and not head.strip():
        raise InputError(f"{path} is empty")
    body = _PROLOGUE.sub(b"", head, count=1)
    found = next((one for one in BY_START if re.match(one.start, body, re.DOTALL)), None)
    if found is None or found.name == TABLE:
        found = BY_SUFFIX.get(Path(path.name.lower().removesuffix(".gz")).suffix, found)
    if wanted == TABLE and (found is None or found.name == TABLE) and _is_pattern(head):
        raise InputError(
            f"{path} looks like a measured pattern (gain against angle). An antenna of "
            "`kind: measured` reads those, from columns such as azimuth_deg and gain_dbi."
        )
    if found is None:
        return None
    if wanted in found.readers or (found.readers and not wanted and found.name != MAT):
        return found.name
    fault = (
        f"where {wanted or 'text'} is expected" if found.readers else "which netsim does not read"
    )
    advice = found.map_advice if found.map_advice and wanted in MAPS else found.advice
    raise InputError(f"{path} is {found.name}, {fault}. {advice}.")


def head_of(path: Path) -> bytes | None:
    """The file's first bytes, unpacked; None if it is damaged, which its reader reports."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with suppress(OSError, EOFError, zlib.error):
        try:
            with opener(path, "rb") as file:
                head = file.read(_HEAD_BYTES)
        except gzip.BadGzipFile:
            with path.open("rb") as file:
                head = file.read(_HEAD_BYTES)
            if head.startswith(b"\x1f\x8b"):
                return None
        if head.startswith((b"\xff\xfe", b"\xfe\xff")):  # UTF-16
            return head[2:].replace(b"\0", b"")
        return head.removeprefix(b"\xef\xbb\xbf")
    return None


def _is_pattern(head: bytes) -> bool:
    """Whether the lines above the numbers speak of angles and levels, and not of paths or trips."""
    header = re.split(rb"[\r\n][ \t\"]*[-+.\d]", head[:2000])[0].decode(errors="replace")
    words = re.sub(r"[^a-z]+", " ", header.lower())
    return bool(_ANGLE.search(words) and _LEVEL.search(words) and not _NO_PATTERN.search(words))
