"""DataFrames given in place of files.

Each is written as Parquet, under a name that its content gives. From there on it is a file like any
other: checked by the same reader, hashed for reuse, and sent to workers.
"""

import hashlib
import re
import sys
from pathlib import Path
from typing import Any

from netsim.base.errors import InputError
from netsim.base.files import file_digest, written_whole
from netsim.base.folders import frames_folder

FRAME_NAME = re.compile(r"DataFrame-[0-9a-f]{16}\.parquet")


def is_frame(value: Any) -> bool:
    pandas = sys.modules.get("pandas")  # a worker need not load it
    return pandas is not None and isinstance(value, pandas.DataFrame)


def as_file(value: Any) -> Any:
    """The file of a DataFrame as it is now. Anything else is returned as it is."""
    return _stored(value) if is_frame(value) else value


def _stored(frame: Any) -> Path:
    import pyarrow as pa
    import pyarrow.parquet

    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    columns = [*((name, frame.index.get_level_values(name)) for name in levels), *frame.items()]
    names, arrays = [str(name) for name, _ in columns], []
    if twice := [name for name in dict.fromkeys(names) if names.count(name) > 1]:
        raise InputError(f"two columns of the DataFrame are called '{twice[0]}'")
    for _, column in columns:
        try:
            arrays.append(pa.array(column, from_pandas=True))
        except (pa.ArrowException, OverflowError):  # mixed cells are text, as in a CSV file
            arrays.append(pa.array(column.map(str, na_action="ignore"), from_pandas=True))
    sink = pa.BufferOutputStream()
    try:
        pyarrow.parquet.write_table(pa.table(arrays, names), sink)
    except pa.ArrowException as error:
        raise InputError(f"the DataFrame is no table of numbers and text: {error}") from error
    content = sink.getvalue()
    digest = hashlib.sha256(content).hexdigest()
    file = frames_folder() / f"DataFrame-{digest[:16]}.parquet"
    if not file.is_file() or file_digest(file) != digest:
        with written_whole(file) as draft:
            draft.write_bytes(content)
    return file
