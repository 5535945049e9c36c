"""Photos for tests: two public-domain portraits that PyPI packages ship, and the research data."""

import io
import tempfile
import zipfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from django.core.files.uploadedfile import SimpleUploadedFile
from matplotlib import cbook
from PIL import Image
from skimage import data

from dfi.keypoints import cards
from dfi.keypoints.networks import files
from dfi.keypoints.points import NAMES
from tests.settings import RESEARCH_DATA

DATA = RESEARCH_DATA
ROOT = Path(__file__).parent.parent
# Read off the astronaut's portrait, to within about three pixels.
ASTRONAUT_EYES_NOSE_LIPS = {
    5: (203, 101),
    8: (247, 103),
    10: (224, 127),
    11: (201, 140),
    13: (245, 143),
}
# For each EXIF orientation, how an upright photo is stored.
STORED = {
    2: Image.FLIP_LEFT_RIGHT,
    3: Image.ROTATE_180,
    4: Image.FLIP_TOP_BOTTOM,
    5: Image.TRANSPOSE,
    6: Image.ROTATE_90,
    7: Image.TRANSVERSE,
    8: Image.ROTATE_270,
}


@cache
def astronaut():
    return data.astronaut()


@cache
def admiral():
    return np.asarray(Image.open(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)))


def both():
    return np.hstack([astronaut(), admiral()[:512]])


def retaken(pixels, angle=7):
    """Another exposure and framing of the same portrait."""
    turned = (
        Image.fromarray(pixels[:, ::-1])
        .rotate(angle, Image.BICUBIC)
        .resize((430, 430 * len(pixels) // pixels.shape[1]))
    )
    return (255 * (np.asarray(turned) / 255) ** 1.3).astype(np.uint8)


def nobody():
    return data.coffee()


def encoded(pixels, format="JPEG", **options):
    buffer = io.BytesIO()
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(
        buffer, format, **options
    )
    return buffer.getvalue()


def stored_turned(pixels, orientation, format="JPEG"):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return encoded(
        Image.fromarray(pixels).transpose(STORED[orientation]),
        format,
        exif=exif.tobytes(),
        **({} if format == "TIFF" else {"quality": 95}),
    )


def video(folder, frames, rate=25, name="clip.mp4", codec="mp4v"):
    writer = cv2.VideoWriter(
        str(folder / name), cv2.VideoWriter.fourcc(*codec), rate, frames[0].shape[1::-1]
    )
    for frame in frames:
        writer.write(frame[..., ::-1])
    writer.release()
    return (folder / name).read_bytes()


def upload(content, name="photo.jpg"):
    return SimpleUploadedFile(name, content if isinstance(content, bytes) else encoded(content))


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(
                name, content if isinstance(content, bytes | str) else encoded(content)
            )
    return buffer.getvalue()


def written(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        content = content.encode() if isinstance(content, str) else content
        (folder / name).write_bytes(content if isinstance(content, bytes) else encoded(content))
    return folder


def sheet(rows, delimiter=","):
    header = ["file", *(f"{name}_{axis}" for name in NAMES for axis in "xy")]
    lines = [
        [name, *("" if np.isnan(v) else f"{v:.3f}" for v in points.ravel())]
        for name, points in rows.items()
    ]
    return "\n".join(delimiter.join(line) for line in [header, *lines])


def london(person, pose="neutral"):
    return (DATA / f"london/people/{person:03}/{pose}.jpg").read_bytes()


def in_london(person):
    return (DATA / f"london/people/{person:03}").is_dir()


def renamed_model(name):
    """The shipped weights, as another model."""
    with tempfile.TemporaryDirectory() as folder:
        card = replace(cards.read(cards.SHIPPED), name=name)
        files.save(files.load(cards.SHIPPED), card, Path(folder, "model"))
        return upload(Path(folder, "model").read_bytes(), "model.safetensors")


@cache
def group():
    """London's first six people, twice over."""
    faces = [np.asarray(Image.open(io.BytesIO(london(n, "smiling")))) for n in range(1, 7)]
    return encoded(np.vstack([np.hstack(faces[:3]), np.hstack(faces[3:])] * 2))
