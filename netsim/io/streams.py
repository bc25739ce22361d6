"""Opening data files, gzipped or not, and naming the file when one is damaged."""

import csv
import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from netsim.base.errors import InputError
from netsim.io.formats import refuse_other_format


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def opened(path: Path) -> IO[bytes]:
    """The file's bytes, unpacked if its name ends in `.gz`."""
    return cast(IO[bytes], gzip.open(path)) if is_gzipped(path) else path.open("rb")


@contextmanager
def reading(path: Path, wanted: str = "") -> Iterator[None]:
    """Turns what libraries raise on a damaged file, or one in another format, into an InputError.

    `wanted` is the reader's own format, as in `known_formats`.
    """
    try:
        yield
    except (EOFError, zlib.error) as error:
        raise InputError(f"{path} is cut short or damaged: {error}") from error
    except (OSError, ValueError, RecursionError, NotImplementedError, csv.Error) as error:
        refuse_other_format(path, wanted)
        if isinstance(error, UnicodeDecodeError):
            raise InputError(f"{path} is not UTF-8 text; save it as that") from error
        raise InputError(f"cannot read {path}: {error}") from error


def version(path: Path) -> tuple[int, int]:
    """Changes when the file does, so that what was read from it can be kept until then."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def read_whole(file: Path, max_bytes: int, advice: str) -> bytes:
    """The file's bytes, unpacked. Raises InputError if there are more than `max_bytes`."""
    if file.stat().st_size <= max_bytes:
        with reading(file), opened(file) as stream:
            content = stream.read(max_bytes + 1)
        if len(content) <= max_bytes:
            return content
    raise InputError(f"{file} is over {max_bytes >> 20} MB; {advice}")
