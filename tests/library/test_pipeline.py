import io
import itertools
from dataclasses import replace

import cv2
import numpy as np
import onnx
import pytest
import torch
from skimage import data

import dfi
from dfi import disguises, probes
from dfi.detection import turning
from dfi.detection.detectors import Detection
from dfi.detection.finder import FaceFinder
from dfi.keypoints import cards, crops, model, temporal
from dfi.keypoints.crops import CropBox
from dfi.keypoints.networks import export, files
from dfi.keypoints.occlusion import Occlusion
from dfi.keypoints.points import eye_span, from_ibug
from dfi.media import images
from dfi.recognition import alignment, quality
from dfi.recognition.templates import unit
from dfi.runtime import cuda, hub
from tests import photos
from tests.settings import ZOO


def test_the_shipped_model_finds_the_astronauts_points(plain_pipeline):
    (face,) = plain_pipeline.faces(photos.astronaut())
    for point, place in photos.ASTRONAUT_EYES_NOSE_LIPS.items():
        assert face.points[point] == pytest.approx(place, abs=4)
    assert not face.hidden.any()


@pytest.mark.parametrize(
    ("disguise", "cover"),
    [
        ("mask", Occlusion.LOWER),
        ("sunglasses", Occlusion.EYES),
        ("sunglasses+scarf", Occlusion.BOTH),
    ],
)
def test_points_under_a_disguise_are_placed_and_flagged(keypoint_model, samples, disguise, cover):
    sample = samples[0]
    pixels = disguises.wear(sample.read(), sample.points, disguise, np.random.default_rng(1))[0]
    (found,) = keypoint_model(pixels, [CropBox.around(sample.points + 4)])
    assert Occlusion.of(found.hidden) == cover
    assert np.linalg.norm(found.points - sample.points, axis=1).mean() < 4


@pytest.mark.parametrize("shift", [0.03, 0.16])
def test_a_face_takes_two_passes_even_if_its_box_is_far_off(
    keypoint_model, samples, monkeypatch, shift
):
    sample, shown, run = samples[0], [], keypoint_model.run
    monkeypatch.setattr(keypoint_model, "run", lambda crops: shown.extend(crops) or run(crops))
    box = CropBox.around(sample.points)
    (found,) = keypoint_model(sample.read(), [replace(box, x=box.x + shift * box.side)])
    assert len(shown) == 2
    assert found.points == pytest.approx(sample.points, abs=3)


def test_a_box_that_stops_above_the_mouth_gives_way_to_one_around_the_points(
    keypoint_model, samples
):
    points = samples[0].points

    def box_found(height):
        detection = Detection(np.array([178.0, 66, 94, height]), CropBox.around(points))
        (face,) = FaceFinder(lambda _: [detection], keypoint_model).upright(photos.astronaut())
        return face.box

    assert box_found(110).tolist() == [178, 66, 94, 110]
    assert box_found(60) == pytest.approx([178, 66, 94, 110], abs=20)


@pytest.mark.shared
def test_two_faces_that_are_cheek_to_cheek_keep_their_own_points(pipeline):
    path = photos.DATA / "300w/train/lfpw_image_0766.jpg"  # held out for validation
    labelled = from_ibug(np.loadtxt(path.with_suffix(".pts"), skiprows=3, max_rows=68) - 1)
    right, left = sorted(pipeline.faces(images.read(path)), key=lambda face: -face.box[0])
    assert np.linalg.norm(right.points - labelled, axis=1).mean() < 0.06 * eye_span(labelled)
    assert left.points[10:, 0].max() < labelled[10:, 0].min()


def test_a_mirrored_pass_names_the_same_points(keypoint_model, samples):
    pixels, boxes = samples[0].read(), [CropBox.around(samples[0].points)]
    (direct,) = keypoint_model.predict(pixels, boxes)
    (mirrored,) = keypoint_model.predict(pixels, boxes, mirrored=True)
    assert mirrored.points == pytest.approx(direct.points, abs=3)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_pytorch_and_the_compiled_graph_agree(keypoint_model, samples, device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("No CUDA device.")
    crop = crops.warp(photos.astronaut(), CropBox.around(samples[0].points).matrix(128), 128)[None]
    eager = export.TorchSession(files.load(cards.SHIPPED), device)(crop)
    compiled = keypoint_model.run(crop)
    assert eager["points"] == pytest.approx(compiled["points"], abs=0.004)  # either may use 16 bits
    assert eager["hidden"] == pytest.approx(compiled["hidden"], abs=0.5)


def test_the_shipped_graph_is_the_compact_networks():
    def operators(graph):
        return [node.op_type for node in onnx.load_from_string(graph).graph.node]

    exported = export.weightless_graph(files.load(cards.SHIPPED))
    assert operators(model.COMPACT_GRAPH.read_bytes()) == operators(exported)


@pytest.mark.shared
@pytest.mark.parametrize("shape", [(1, 1), (1, 4000), (3000, 2), (33, 31)])
def test_a_photo_of_any_shape_can_be_searched(pipeline, plain_pipeline, shape):
    pixels = np.full((*shape, 3), 128, np.uint8)
    assert pipeline.faces(pixels) == plain_pipeline.faces(pixels) == []


@pytest.mark.shared
def test_a_face_in_cap_sunglasses_and_scarf_is_found(pipeline, samples):
    for sample, seed in itertools.product(samples, range(3)):
        pixels = disguises.wear(
            sample.read(), sample.points, "sunglasses+cap+scarf", np.random.default_rng(seed)
        )[0]
        (face,) = pipeline.faces(pixels)
        assert np.linalg.norm(face.points - sample.points, axis=1).mean() < 10


def test_the_main_face_is_the_large_central_one(plain_pipeline):
    pixels = np.pad(photos.admiral(), ((0, 0), (200, 200), (0, 0)))
    pixels[:200, :200] = photos.astronaut()[20:220, 124:324]
    first, second = plain_pipeline.faces(pixels)
    assert first.box[0] > 200 > second.box[0]


@pytest.mark.shared
def test_our_sface_graph_agrees_with_opencvs(pipeline, samples):
    aligned = alignment.align(photos.astronaut(), samples[0].points)
    theirs = cv2.FaceRecognizerSF.create(str(hub.find(ZOO).recogniser.file), "").feature(
        aligned[..., ::-1].copy()
    )
    in_every_lane = pipeline.recogniser.embed(np.stack([aligned] * 16))
    assert (unit(in_every_lane) @ unit(theirs)[0]).min() > 0.998


@pytest.mark.shared
@pytest.mark.parametrize(
    "name",
    ["coffee", "rocket", "brick", "grass", "gravel", "coins", "clock", "page", "moon", "chelsea"],
)
def test_no_face_is_found_in_a_photo_without_people(pipeline, name):
    pixels = getattr(data, name)()
    assert pipeline.faces(pixels if pixels.ndim == 3 else np.dstack([pixels] * 3)) == []


@pytest.mark.shared
def test_a_face_that_fills_the_frame_and_tiny_faces_in_a_large_photo_are_found(pipeline):
    assert len(pipeline.faces(cv2.resize(photos.astronaut()[65:175, 178:272], (1880, 2200)))) == 1
    tiny = cv2.resize(photos.astronaut(), None, fx=1 / 3, fy=1 / 3, interpolation=cv2.INTER_AREA)
    group = np.full((3000, 4000, 3), 128, np.uint8)
    for top, left in ((100, 200), (1500, 2000), (2700, 3700)):
        group[top : top + len(tiny), left : left + len(tiny)] = tiny
    assert [round(face.box[2], -1) for face in pipeline.faces(group)] == [30] * 3


def test_a_small_or_blurred_face_is_called_so(samples):
    points = samples[0].points
    aligned = alignment.align(photos.astronaut(), points)
    sharp, blurred = map(quality.sharpness, (aligned, cv2.GaussianBlur(aligned, (0, 0), 5)))
    assert quality.faults(points, sharp) == []
    assert quality.faults(points / 5, sharp) == ["too small"]
    assert quality.faults(points, blurred) == ["blurred"]


@pytest.mark.shared
@pytest.mark.parametrize("disguise", ["mask", "sunglasses"])
def test_two_strangers_in_the_same_disguise_do_not_match(pipeline, samples, disguise):
    worn = [
        disguises.wear(s.read(), s.points, disguise, np.random.default_rng(1))[0] for s in samples
    ]
    gallery = dfi.Gallery(pipeline=pipeline)
    gallery.add("astronaut", worn[0])
    searched = worn[1], photos.retaken(photos.astronaut())
    decisions = [gallery.identify(pixels)[0].decision for pixels in searched]
    assert decisions == ["no_match", "match"]


def test_each_face_of_a_clip_is_followed_and_gives_one_track(plain_pipeline):
    still = plain_pipeline.faces(photos.both())
    probe = probes.of_frames(
        plain_pipeline, [np.roll(photos.both(), 6 * n, axis=1) for n in range(5)]
    )
    assert (probe.length, len(probe.tracks)) == (5, 2)
    for track in probe.tracks:
        back = track.face.points - [6 * track.frame, 0]
        assert min(np.abs(back - face.points).max() for face in still) < 4
        assert len(track.aligned) > 1


@pytest.mark.shared
def test_neighbours_with_another_expression_do_not_drag_visible_points(pipeline):
    neutral, smiling = (
        images.read(io.BytesIO(photos.london(1, pose))) for pose in ("neutral", "smiling")
    )
    frames = [smiling] * 3 + [neutral] + [smiling] * 3
    faces = [pipeline.faces(frame)[0] for frame in frames]
    pooled = temporal.Clip(pipeline.keypoint_model, frames, [face.points for face in faces]).pooled(
        3, faces[3].hidden
    )
    assert np.linalg.norm(pooled - faces[3].points, axis=1).max() < 0.025 * eye_span(pooled)


@pytest.mark.shared
def test_two_people_in_one_place_of_a_clip_stay_two_tracks(pipeline, samples):
    frames = []
    for sample in samples:
        frame = CropBox.around(sample.points)
        frames += [
            crops.warp(sample.read(), CropBox(frame.x, frame.y, 2 * frame.side).matrix(240), 240)
        ] * 3
    picture = probes.of_frames(pipeline, frames).as_one_picture()
    assert picture.pixels.shape == (480, 240, 3)
    assert [int(track.face.points[:, 1].mean() // 240) for track in picture.tracks] == [0, 1]


@pytest.mark.shared
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_sface_in_onnx_runtime_agrees_with_openvino(pipeline, samples, device):
    if device == "cuda" and not cuda.has_runtime():
        pytest.skip("ONNX Runtime for CUDA is not installed.")
    provider = cuda.provider(device) if device == "cuda" else ("CPUExecutionProvider", {})
    graph = pipeline.recogniser.spec.file.read_bytes()
    faces = np.stack([alignment.align(one.read(), one.points) for one in samples])
    vectors = cuda.OnnxRuntimeSession(graph, provider, 0, 1)(faces)["fc1"]
    assert (unit(vectors) * unit(pipeline.recogniser.embed(faces))).sum(axis=1).min() > 0.998


@pytest.mark.models
def test_a_tiny_face_behind_a_close_up_is_found(pipeline):
    pixels = cv2.resize(photos.admiral()[:384], (4000, 3000))
    pixels[200:400, 100:300] = images.reduced(photos.astronaut(), 200)
    probe = probes.read(pipeline, [photos.encoded(pixels)])
    assert [track.face.box[2] < 45 for track in probe.tracks] == [False, True]


@pytest.mark.models
def test_a_face_is_found_once_wherever_the_detectors_tiles_meet(pipeline):
    face = images.reduced(photos.astronaut()[40:200, 145:305], 80)
    pixels = np.full((2400, 2400, 3), 128, np.uint8)
    places = [(1160 + 16 * n, 200 + 130 * n) for n in range(-1, 5)] + [(1180, 1180), (300, 1180)]
    for left, top in places:
        pixels[top : top + 80, left : left + 80] = face
    noses = sorted(found.points[10].tolist() for found in pipeline.faces(pixels))
    assert len(noses) == len(places)
    for place in places:
        assert np.abs(np.array(noses) - place - (39.5, 43.5)).max(axis=1).min() < 4


@pytest.mark.models
@pytest.mark.parametrize("turns", [1, 2, 3])
@pytest.mark.parametrize("disguise", ["", "mask"])
def test_a_turned_photo_gives_the_upright_face_in_its_own_frame(pipeline, samples, turns, disguise):
    pixels = photos.astronaut()[:400]
    if disguise:
        pixels = disguises.wear(pixels, samples[0].points, disguise, np.random.default_rng(1))[0]
    (upright,) = pipeline.faces(pixels)
    (face,) = dfi.detect(np.rot90(pixels, turns), pipeline=pipeline)
    # For each pixel of the turned photo, where it lay in the upright one.
    origins = np.rot90(np.dstack(np.meshgrid(range(512), range(400))), turns)
    x, y = face.points.round().astype(int).T
    assert origins[y, x] == pytest.approx(upright.points, abs=3)
    assert face.covered == upright.covered
    assert (face.box[:2] < face.points).all()
    assert (face.points < face.box[:2] + face.box[2:]).all()


@pytest.mark.models
def test_an_ordinary_photo_is_not_tried_turned(pipeline, monkeypatch):
    monkeypatch.setattr(turning, "turned", lambda *_: pytest.fail("It was turned."))
    assert len(pipeline.faces(photos.both())) == 2


@pytest.mark.models
def test_a_face_far_along_a_panorama_is_found(pipeline):
    pixels = np.full((600, 40_000, 3), 128, np.uint8)
    pixels[:, 35_000:35_512] = photos.admiral()
    (face,) = dfi.detect(pixels, pipeline=pipeline)
    (alone,) = pipeline.faces(photos.admiral())
    assert face.points - [35_000, 0] == pytest.approx(alone.points, abs=5)
    cut_out = crops.warp(pixels, CropBox(35_255.5, 255.5, 512).matrix(512), 512)
    assert np.array_equal(cut_out, photos.admiral()[:512])
