"""`import dfi`, as docs/library.md describes it."""

import io
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import dfi
from tests import photos

pytestmark = pytest.mark.models


@pytest.fixture(scope="module")
def probe():
    return photos.retaken(photos.astronaut())


@pytest.fixture
def gallery(pipeline):
    gallery = dfi.Gallery(pipeline=pipeline)
    gallery.add("017", photos.astronaut())
    gallery.add("018", photos.admiral())
    return gallery


def examples(page):
    return re.findall(r"```python\n(.*?)```", (photos.ROOT / page).read_text(), re.S)


def test_the_manuals_examples_run_from_the_wheel_in_another_project(
    installed_wheel, model_dir, probe, tmp_path
):
    files = {
        "people/017/a.jpg": photos.astronaut(),
        "people/018/a.jpg": photos.admiral(),
        "photo.jpg": probe,
        "other.jpg": photos.astronaut(),
        "accounts/__init__.py": "raise ImportError('the project has its own accounts')",
        "training/__init__.py": "raise ImportError('the project has its own training')",
    }
    (readme,) = examples("README.md")
    report = "import sys; print(dfi.__file__, 'django' in sys.modules, 'torch' in sys.modules)"
    files["main.py"] = "\n".join([readme, *examples("docs/library.md"), report])
    photos.written(tmp_path, files)
    settings = {"PYTHONPATH": installed_wheel, "DFI_MODEL_DIR": model_dir, "DFI_DEVICE": "cpu"}
    done = subprocess.run(
        [sys.executable, "main.py"],
        cwd=tmp_path,
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    assert done.stderr == ""
    lines = done.stdout.splitlines()
    assert lines[0] == "match 017"
    assert lines[-1] == f"{installed_wheel}/dfi/__init__.py False False"
    assert Image.open(tmp_path / "result.jpg").width >= 600


def test_a_photo_is_a_path_bytes_an_image_or_an_array(pipeline, tmp_path):
    pixels = photos.astronaut()
    sideways = photos.stored_turned(pixels, 6, "PNG")
    (path := tmp_path / "a.png").write_bytes(sideways)
    image = Image.open(io.BytesIO(sideways))
    forms = [
        path,
        str(path),
        sideways,
        image,
        pixels,
        np.dstack([pixels, np.full((512, 512), 255, np.uint8)]),
    ]
    found = [dfi.detect(form, pipeline=pipeline).to_dict() for form in forms]
    assert found == [found[0]] * len(forms)
    assert image.getexif()[0x0112] == 6  # the caller's image is left as it was
    (face,) = dfi.detect(pixels, pipeline=pipeline)
    assert (len(face.keypoints), face.keypoints[10].name, face.covered) == (14, "nose", [])


@pytest.mark.parametrize(
    ("photo", "message"),
    [
        ("absent.jpg", "No such file"),
        (b"words", "Not an image"),
        (b"", "Not an image"),
        (None, "not NoneType"),
        (np.zeros((9, 9, 3)), "uint8"),
        (np.zeros((3, 9, 9), np.uint8), "shape"),
        (np.zeros((0, 9, 3), np.uint8), "no pixels"),
    ],
)
def test_bad_input_is_one_kind_of_error(pipeline, photo, message):
    with pytest.raises(dfi.InputError, match=message):
        dfi.detect(photo, pipeline=pipeline)
    with pytest.raises(dfi.InputError, match=f"The second photo: .*{message}"):
        dfi.compare(photos.astronaut(), photo, pipeline=pipeline)


def test_compare(pipeline, probe):
    same = dfi.compare(photos.astronaut(), probe, pipeline=pipeline)
    other = dfi.compare(photos.admiral(), probe, pipeline=pipeline)
    assert (same.decision, other.decision) == ("match", "no_match")
    assert json.loads(json.dumps(other.to_dict()))["score"] == round(other.score, 4) < same.score
    assert same.draw().size == (1200, 600)


def test_identify_verify_and_remove(gallery, probe):
    assert [one.subject for one in gallery.identify(photos.both())] in (
        ["017", "018"],
        ["018", "017"],
    )
    assert gallery.identify(photos.nobody()) == []
    assert gallery.verify("017", probe).decision == "match"
    impostor = gallery.verify("018", probe)
    assert (impostor.decision, impostor.subject) == ("no_match", None)
    assert [one.subject for one in impostor.candidates] == ["018"]
    gallery.remove("017")
    assert gallery.subjects == ["018"]
    assert gallery.identify(probe)[0].decision == "no_match"
    with pytest.raises(dfi.InputError, match="'017' is not in the gallery"):
        gallery.verify("017", probe)
    with pytest.raises(dfi.InputError, match="No face"):
        gallery.add("019", photos.nobody())
    assert "019" not in gallery


def test_templates_are_unit_vectors(gallery, pipeline):
    vector = dfi.template(photos.astronaut(), pipeline=pipeline)
    assert vector.shape == (128,)
    assert gallery.templates("017") @ vector == pytest.approx([1], abs=1e-4)


def test_a_result_draws_its_points_where_they_are_even_in_a_large_photo(gallery):
    large = Image.fromarray(photos.admiral()).resize((3072, 3600))
    results = gallery.identify(photos.encoded(large))
    drawn = results.draw()
    nose = results[0].face.keypoints[10]
    scale = drawn.width / large.width
    assert drawn.getpixel((round(nose.x * scale), round(nose.y * scale))) == (255, 255, 0)
    assert gallery.identify(photos.nobody()).draw().size == (600, 400)


def test_a_saved_gallery_answers_as_before(gallery, pipeline, probe, tmp_path):
    gallery.add("Ådmiral 提督", photos.retaken(photos.admiral()))
    gallery.save(path := tmp_path / "staff.gallery")
    loaded = dfi.Gallery.load(path, pipeline=pipeline)
    assert loaded.identify(probe).to_dict() == gallery.identify(probe).to_dict()
    assert (list(tmp_path.iterdir()), path.stat().st_mode & 0o077) == ([path], 0)

    dfi.Gallery(pipeline=pipeline).save(path)
    assert dfi.Gallery.load(path, pipeline=pipeline).subjects == []
    path.write_bytes(path.read_bytes()[:20])
    with pytest.raises(dfi.InputError, match="not a saved gallery"):
        dfi.Gallery.load(path, pipeline=pipeline)


def test_a_flat_folder_names_each_person_by_their_file(pipeline, probe, tmp_path):
    files = {"017.jpg": photos.astronaut(), "G. Hopper.png": photos.admiral(), "notes.txt": "a"}
    gallery = dfi.Gallery.from_folder(photos.written(tmp_path, files), pipeline=pipeline)
    assert gallery.subjects == ["017", "G. Hopper"]
    assert gallery.skipped == {tmp_path / "notes.txt": "Not an image."}
    with pytest.raises(dfi.InputError, match="must be a folder"):
        dfi.Gallery.from_folder(tmp_path / "absent", pipeline=pipeline)


def test_threads_may_search_while_another_changes_the_gallery(gallery, probe):
    def change():
        for _ in range(4):
            gallery.remove("018")
            gallery.add("018", photos.admiral())

    with ThreadPoolExecutor(3) as pool:
        changing = pool.submit(change)
        named = list(pool.map(lambda _: gallery.identify(probe)[0].subject, range(8)))
    changing.result()
    assert named == ["017"] * 8


def test_without_the_two_models_it_ranks_but_names_nobody(probe, tmp_path):
    pipeline = dfi.Pipeline(dfi.Options(model_dir=tmp_path, device="cpu"))
    assert "is missing" in pipeline.fallback
    assert dfi.compare(probe, probe, pipeline=pipeline).decision == "review"
    with pytest.raises(dfi.InputError, match="needs the recogniser"):
        dfi.template(probe, pipeline=pipeline)
