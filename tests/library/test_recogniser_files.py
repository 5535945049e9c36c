"""Recognisers' ONNX files, in the forms in which they are published, and bad ones."""

import json

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from dfi.errors import ModelError
from dfi.recognition import onnx_files, recogniser, specs
from dfi.recognition.recogniser import Recogniser
from dfi.runtime import cuda
from tests import graphs

FACES = np.random.default_rng(0).integers(0, 256, (5, 112, 112, 3), np.uint8)


@pytest.fixture(scope="module")
def expected():
    """What ONNX's own reference implementation makes of the faces."""
    pixels = (FACES.transpose(0, 3, 1, 2).astype(np.float32) - 127.5) / 127.5
    return ReferenceEvaluator(graphs.transformer()).run(["vector"], {"faces": pixels})[0]


def load(file, side_file=None, device="cpu"):
    return Recogniser(specs.describe(file, "rgb", 127.5, 127.5, side_file), device)


def saved(model, folder):
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder / "model.onnx"


@pytest.mark.parametrize("runtime", ["OpenVINO", "ONNX Runtime"])
@pytest.mark.parametrize(("batch", "norm_first"), [("N", False), (1, True), (4, False)])
def test_a_transformer_with_two_outputs_and_a_side_file_runs_at_any_batch(
    tmp_path, expected, monkeypatch, runtime, batch, norm_first
):
    monkeypatch.setattr(cuda, "has_runtime", lambda: True)
    monkeypatch.setattr(cuda, "provider", lambda _: ("CPUExecutionProvider", {}))
    files = graphs.with_side_file(graphs.transformer(batch, norm_first), tmp_path)
    loaded = load(*files, device="cpu" if runtime == "OpenVINO" else "cuda")
    recogniser._session.cache_clear()
    assert loaded.dimensions == 512
    assert (loaded.embed(FACES) * expected).sum(axis=1).min() > 0.999
    assert loaded.embed(FACES[3:4])[0] @ expected[3] > 0.999


def test_weights_that_are_listed_before_the_faces_are_no_inputs(tmp_path, expected):
    model = graphs.transformer()
    model.graph.input.insert(0, helper.make_tensor_value_info("gain", 1, [graphs.WIDTH]))
    assert load(saved(model, tmp_path)).embed(FACES[:1])[0] @ expected[0] > 0.999


def test_a_description_may_name_a_side_file_which_is_part_of_the_identity(tmp_path):
    file, side_file = graphs.with_side_file(graphs.transformer(), tmp_path)
    fields = {"file": file.name, "side_file": side_file.name, "channels": "rgb"}
    description = tmp_path / "model.json"
    description.write_text(json.dumps(fields | {"mean": 127.5, "scale": 127.5}))
    before = specs.read(description)
    assert Recogniser(before).dimensions == 512
    side_file.write_bytes(side_file.read_bytes() + b"more")
    assert specs.read(description).identity != before.identity


def external(location, **place):
    tensor = numpy_helper.from_array(np.ones(graphs.WIDTH, np.float32), "elsewhere")
    onnx.external_data_helper.set_external_data(tensor, location, **place)
    tensor.ClearField("raw_data")
    return tensor


def hide(tensor, model, where):
    constant = helper.make_node("Constant", [], ["hidden"], value=tensor)
    if where == "initializer":
        model.graph.initializer.append(tensor)
    elif where == "constant":
        model.graph.node.append(constant)
    elif where == "sparse":
        model.graph.sparse_initializer.add().values.CopyFrom(tensor)
    elif where == "branch":
        branch = helper.make_graph([constant], "branch", [], [])
        model.graph.node.append(helper.make_node("If", ["x"], ["y"], then_branch=branch))
    else:
        model.functions.add().node.append(constant)
    return model


@pytest.mark.parametrize("where", ["initializer", "constant", "sparse", "branch", "function"])
def test_a_graph_reads_no_file_but_the_side_file_that_it_is_given(tmp_path, monkeypatch, where):
    monkeypatch.chdir(tmp_path)
    private, given = tmp_path / "private", tmp_path / "given"
    private.write_bytes(b"P" * 128)
    given.write_bytes(b"G" * 128)

    def read(location, side_file):
        model = hide(external(location), graphs.transformer(), where)
        return onnx_files.read(saved(model, tmp_path), side_file).graph

    for location in (str(private), f"../{tmp_path.name}/private", "..\\private", ""):
        with pytest.raises(ModelError, match="do not lie beside it"):
            read(location, given)
    with pytest.raises(ModelError, match="keeps its weights in private"):
        read("private", None)
    whole = read("private", given)
    assert given.read_bytes() in whole
    assert b"private" not in whole


def test_weights_must_lie_within_the_side_file_and_the_limit(tmp_path, monkeypatch):
    file, side_file = graphs.with_side_file(graphs.transformer(), tmp_path)
    weights = side_file.read_bytes()
    side_file.write_bytes(weights[:-1])
    with pytest.raises(ModelError, match="does not hold the weights"):
        onnx_files.read(file, side_file)

    side_file.write_bytes(weights)
    model = onnx.load(file, load_external_data=False)
    model.graph.initializer.extend([external(side_file.name)] * 3)  # each takes the whole file
    monkeypatch.setattr(onnx_files, "MAX_BYTES", 2 * len(weights))
    with pytest.raises(ModelError, match="at most"):
        onnx_files.read(saved(model, tmp_path), side_file)


def with_second_input(model):
    model.graph.input.add(name="mask")
    model.graph.node.append(helper.make_node("Abs", ["mask"], ["masked"]))


def channels_last(model):
    model.graph.input[0].CopyFrom(helper.make_tensor_value_info("faces", 1, ["N", 112, 112, 3]))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (channels_last, r"takes \(N, 112, 112, 3\)"),
        (lambda model: model.CopyFrom(graphs.transformer(500)), "500 faces at once"),
        (with_second_input, "has 2 inputs"),
        (lambda model: model.graph.output.pop(0), "into a vector"),
        (lambda model: model.graph.node.add(op_type="EPContext"), "compiled for one device"),
        (lambda model: setattr(model.graph.node[0], "op_type", "Unheard"), "an operation that"),
        (lambda model: model.Clear(), "not an ONNX network"),
        (lambda model: model.graph.initializer.extend(map(external, "ab")), "several files"),
    ],
)
def test_a_network_that_is_no_recogniser_is_refused_with_the_reason(tmp_path, spoil, message):
    model = graphs.transformer()
    spoil(model)
    with pytest.raises(ModelError, match=message):
        load(saved(model, tmp_path))


def test_a_vector_that_is_not_finite_never_reaches_the_matcher(tmp_path):
    model = graphs.transformer()
    model.graph.node[-1].CopyFrom(helper.make_node("Log", ["raw"], ["vector"]))
    with pytest.raises(ModelError, match="not finite"):
        load(saved(model, tmp_path)).embed(FACES)
