"""Input past a limit is refused before it takes much memory."""

import io
import os
import struct
import subprocess
import sys
import zipfile
import zlib
from functools import partial

import numpy as np
import openpyxl
import pytest

from dfi.detection import finder
from dfi.errors import ImageError
from identification.files import archives, workbooks
from tests import footage, photos

READERS = {
    ".png": "images.read(path)",
    ".burst": "clips.Burst([images.read_bytes(path)] * 30)",
    ".pair": "clips.Burst([images.read_bytes(path)] * 2)",
    ".mp4": "list(videos.Video(images.read_bytes(path)).frames(float))",
    ".zip": "archives.unpack(path.open('rb'), path.parent)",
    ".csv": "tables.read(path, ['name'])",
    ".json": "coco.read(path)",
    ".safetensors": "cards.read(path)",
}
SCRIPT = """
import resource, sys
from pathlib import Path
from identification.files import archives, tables
from dfi.keypoints import cards
from dfi.media import clips, images, videos
from dfi.errors import InputError
from training.engine.data.formats import coco
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
path = Path(sys.argv[1])
try:
    {}
except InputError as error:
    print(error)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
"""
MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024  # bytes


def huge(path):
    path.touch()
    os.truncate(path, 3 * 2**30)


def empty_objects(path):
    path.write_bytes(b"[" + b"{}," * 7_000_000 + b"{}]")


def pixel_bomb(path, size=(12_000, 12_000)):
    data = photos.encoded(np.zeros((8, 8, 3), np.uint8), "PNG")
    header = b"IHDR" + struct.pack(">II", *size) + data[24:29]
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])


def endless_column(path):
    pixel_bomb(path, (1, 110_000_000))


def large_jpeg_2000(path):
    data = photos.encoded(np.zeros((9, 9, 3), np.uint8), "JPEG2000")
    path.write_bytes(data.replace(struct.pack(">II", 9, 9), struct.pack(">II", 7000, 7000)))


def endless_index(path):
    data = bytearray(footage.encoded([np.zeros((32, 32, 3), np.uint8)], codec="mpeg4"))
    for box, count_at in ((b"stsz", 12), (b"stts", 12), (b"stsc", 16)):
        struct.pack_into(">I", data, data.find(box) + count_at, 40_000_000)
    path.write_bytes(data)


def many_rows(path):
    path.write_text("name\n" + "a\n" * 10_000_000)


def many_cells(path):
    path.write_text("name\n" + "," * 90_000_000)


def wide_rows(path):
    path.write_text("name" + "," * 49 + "\n" + ("ab," * 49 + "ab\n") * 120_000 + "a," * 51)


def large_frame(path):
    path.write_bytes(photos.encoded(np.zeros((3000, 4000), np.uint8)))


def endless_directory(path):
    huge(path)
    with path.open("ab") as file:
        file.write(struct.pack("<4s4H2LH", b"PK\5\6", 0, 0, 1, 1, 3 * 2**30, 0, 0))


def zip_bomb(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a", b"x")
        archive.filelist[0].file_size = archives.MAX_UNPACKED + 1


@pytest.mark.parametrize(
    ("make", "suffix", "message"),
    [
        (huge, ".png", "larger than 100 MB"),
        (huge, ".csv", "larger than 100 MB"),
        (many_rows, ".csv", "200,000 rows"),
        (many_cells, ".csv", "200,000 characters"),
        (wide_rows, ".csv", "Line 120002 has more cells"),
        (huge, ".json", "larger than 100 MB"),
        (empty_objects, ".json", "too many values"),
        (pixel_bomb, ".png", "120 megapixels"),
        (endless_column, ".png", "65,500 pixels across"),
        (large_jpeg_2000, ".png", "up to 32 megapixels"),
        (endless_index, ".mp4", "damaged"),
        (partial(pixel_bomb, size=(10_900, 10_900)), ".pair", "too large for a burst"),
        (large_frame, ".burst", "300 megapixels"),
        (endless_directory, ".zip", "200,000 entries"),
        (zip_bomb, ".zip", "more than 20 GB"),
        (huge, ".safetensors", "at most 400 MB"),
    ],
)
def test_it_is_refused_within_256_megabytes(tmp_path, make, suffix, message):
    make(path := tmp_path / f"input{suffix}")
    command = [sys.executable, "-c", SCRIPT.format(READERS[suffix]), path]
    # Through a small shell that outlives it: a child starts with its parent's peak of memory.
    command = ["sh", "-c", '"$@" || exit 1', "sh", *command]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert message in done.stdout, done.stderr
    growth = int(done.stdout.splitlines()[-1]) * MAXRSS_UNIT
    assert growth < 256 * 2**20


@pytest.mark.models
def test_a_photo_with_too_many_faces_is_refused(pipeline):
    with pytest.raises(ImageError, match="more than 300 faces"):
        pipeline.faces(crowd(18, 18))


@pytest.mark.models
def test_faces_are_counted_only_once_they_are_confirmed(pipeline, monkeypatch):
    def twice_over(pixels, again=False):
        return [one for one in pipeline.detector(pixels, again) for _ in range(2)]

    monkeypatch.setattr(finder, "MAX_FACES", 12)
    assert len(finder.FaceFinder(twice_over, pipeline.keypoint_model)(crowd(3, 4))) == 12


def crowd(rows, columns):
    return np.tile(photos.astronaut()[50:190:2, 160:290:2], (rows, columns, 1))


def test_the_cells_of_all_a_workbooks_sheets_count_against_one_limit(monkeypatch):
    book = openpyxl.Workbook()
    for name in "abc":
        book.create_sheet(name).append(["cell"] * 10)
    book.save(saved := io.BytesIO())
    monkeypatch.setattr(workbooks, "MAX_CELLS", 25)
    with pytest.raises(workbooks.WorkbookError, match="more than 25 cells"):
        workbooks.sheets(saved.getvalue())
