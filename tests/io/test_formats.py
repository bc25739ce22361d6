import bz2
import gzip
import io
import lzma
import pickle
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from netsim.base.errors import InputError
from netsim.io.tables import TableReader
from netsim.io.xml_elements import elements

CSV = b"id,x,y\n1,2,3\n"


def written(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def zipped(name):
    def write(buffer):
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.writestr(name, CSV)

    return written(write)


def tarred(buffer):
    member = tarfile.TarInfo("t.csv")
    member.size = len(CSV)
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        archive.addfile(member, io.BytesIO(CSV))


def as_table(file):
    TableReader(file, ["id", "x", "y"]).read(["id", "x", "y"])


def as_xml(file):
    list(elements(file, {"vehicle"}, ["id"]))


NOT_READ = {
    "Excel or other.*CSV": zipped("xl/workbook.xml"),
    "Excel workbook": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(99),
    "zip archive.*Unpack": zipped("t.csv"),
    "tar archive": written(tarred),
    "bzip2": bz2.compress(CSV),
    "xz": lzma.compress(CSV),
    "npz": written(lambda file: np.savez(file, a=[1])),
    "MATLAB .mat.*loadmat": written(lambda file: savemat(file, {"a": [1]})),
    "MATLAB 7.3.*h5py": b"MATLAB 7.3 MAT-file".ljust(512) + b"\x89HDF\r\n\x1a\n",
    "HDF5": b"\x89HDF\r\n\x1a\n" + bytes(99),
    "pickle": pickle.dumps([1]),
    "Parquet file.*end in .parquet": written(pd.DataFrame({"x": [1]}).to_parquet),
    "NumPy array": written(lambda file: np.save(file, [1])),
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n",
    "web page": b"\n<!DOCTYPE html>\n<html><br></html>",
    "GPX": b'<?xml version="1.0"?>\n<gpx version="1.1"><trkpt lat="1" lon="2"/></gpx>',
    "Q-D channel": b"1\r\n6e-08\r\n-87\r\n0\r\n99\r\n90\r\n80\r\n270\r\n",
    "NIST Q-D": b'{"TX":0,"RX":1,"Delay":[[1e-8]]}',
    "Wireless InSite": b"# Receiver Set: cars\n1\n1 2\n1 0.5 6e-8 -87\n",
    "MSI Planet": b"NAME a\nGAIN 17 dBi\nHORIZONTAL 360\n0 0.0\n",
    "ns-2": b"# nodes: 1\n$node_(0) set X_ 1.0\n",
    "JSON": b'[\n  {"id": 1, "x": 2, "y": 3}\n]',
}


@pytest.mark.parametrize("read", [as_table, as_xml])
@pytest.mark.parametrize("message", NOT_READ)
def test_a_format_is_named_whatever_the_file_is_called(tmp_path, read, message):
    content = NOT_READ[message]
    for name, stored in (("data.csv", content), ("data.gz", gzip.compress(content))):
        (tmp_path / name).write_bytes(stored)
        with pytest.raises(InputError, match=f"{name} is .*{message}"):
            read(tmp_path / name)


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (as_table, gzip.compress(CSV), "is gzipped"),
        (as_table, b'<fcd-export>\n<vehicle id="1" x="2"/>\n</fcd-export>', "kind: fcd"),
        (as_table, b'<?xml version="1.0"?>\n<osm version="0.6"/>', "OpenStreetMap"),
        (as_table, b'"Theta [deg]","dB(GainTotal)"\n-90,3\n', "measured pattern"),
        (as_table, b"time,azimuth,gain_db\n1,2,3\n", "no column 'id', 'x', 'y'"),
        (as_xml, CSV, "is a table, where SUMO's XML is expected"),
        (as_xml, b'<fcd-export>\n<vehicle id="1"', "not valid XML.*cut short"),
    ],
)
def test_a_file_for_another_reader_is_told_from_a_damaged_one(tmp_path, read, content, message):
    (tmp_path / "data").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "data")


def test_a_good_table_is_not_refused_for_its_looks(tmp_path):
    (tmp_path / "t.csv").write_bytes(b"<Gain against angle>\n" + CSV)
    as_table(tmp_path / "t.csv")
