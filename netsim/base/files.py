"""Writing files so that none is ever seen half done, and hashing them."""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

_COARSEST_FILE_TIME_S = 2


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yields a draft's path, which becomes `path` only if the block ends without error."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        draft.replace(path)
    except OSError as error:  # which names the draft, or after a full disk nothing
        reason = os.strerror(error.errno) if error.errno else error
        raise OSError(f"cannot write {path}: {reason}") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def text_digest(value: object) -> str:
    """The SHA-256 of a value's `repr`."""
    return hashlib.sha256(repr(value).encode()).hexdigest()


def file_digest(path: Path) -> str:
    """The SHA-256 of a file's content, which is read again only if it may have changed."""
    status = path.stat()
    # Two quick edits can leave the same times.
    is_fresh = time.time() - status.st_ctime < _COARSEST_FILE_TIME_S and status.st_size < 1 << 20
    read = _read_digest.__wrapped__ if is_fresh else _read_digest
    return read(path, status.st_ino, status.st_size, status.st_ctime_ns, status.st_mtime_ns)


@cache
def _read_digest(path: Path, *stamp: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
