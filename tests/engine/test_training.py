import ctypes
import itertools
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from dfi import disguises
from dfi.errors import InputError
from dfi.keypoints import cards, heatmaps
from dfi.keypoints.networks import files
from dfi.keypoints.networks.base import Output
from dfi.keypoints.points import HEAD
from training.engine.data import augmentation, examples
from training.engine.data.samples import Sample
from training.engine.evaluation import metrics
from training.engine.train import losses, tuning
from training.engine.train.loop import Trainer
from training.engine.train.provenance import Provenance
from training.engine.train.recipes import NETWORKS, RECIPES, TrainingError

TINY = replace(RECIPES["fine-tune"], batch=2, epochs=6)
NARROW = replace(RECIPES["spatialnet"], batch=2)


def flushes_denormals():
    return sys.float_info.min / 2 == 0


@pytest.mark.paper
@pytest.mark.parametrize(
    ("name", "count"), [("spatialnet", 14_301_710), ("spatial-fusion", 17_619_484)]
)
def test_the_papers_networks_have_their_full_width_parameter_counts(name, count):
    with torch.device("meta"):
        network = files.build(name, 1)
        assert sum(weight.numel() for weight in network.parameters()) == count
        assert network(torch.zeros(1, 3, 256, 256)).stages[-1].shape == (1, 14, 64, 64)


@pytest.mark.paper
def test_equation_1_sums_squared_differences_on_both_outputs():
    points = torch.full((2, 82, 2), 0.5)
    perfect = heatmaps.encode(points[:, :14], 1.5)
    output = Output(points[:, :14], stages=(perfect + 0.1, perfect - 0.2), regressed=True)
    assert losses.loss(output, points, torch.zeros(2, 14)) == pytest.approx(
        14 * 64 * 64 * (0.1**2 + 0.2**2), rel=1e-4
    )


@pytest.mark.paper
def test_the_paper_recipe_is_the_papers():
    recipe = RECIPES["paper"]
    assert (recipe.batch, recipe.epochs, recipe.optimiser, recipe.rate, recipe.width) == (
        20,
        90,
        "sgd",
        1e-5,
        1,
    )


@pytest.mark.paper
@pytest.mark.training
@pytest.mark.parametrize("network", NETWORKS)
def test_each_network_can_learn(samples, network, tmp_path):
    # CoordinateNet starts from an average face, which leaves it little to gain in a few steps.
    epochs = 200 if network == "coordinatenet" else 80
    recipe = replace(RECIPES[network], pretrained_trunk="", disguised=0, augmentation="light")
    trainer = Trainer(replace(recipe, batch=2, epochs=epochs), samples, samples, device="cpu")
    before = trainer.validate().nme
    for _ in trainer.steps():
        pass
    after = trainer.validate().nme
    assert after < 0.7 * before
    trainer.save_model(tmp_path / "model", Provenance())
    crops = trainer.validation[0].crop[None].permute(0, 3, 1, 2).float()
    with torch.no_grad():
        assert files.load(tmp_path / "model")(crops).points == pytest.approx(
            trainer.average(crops).points, abs=2e-3
        )


@pytest.mark.paper
@pytest.mark.training
def test_the_paper_recipe_lowers_its_loss_and_then_its_rate(samples):
    trainer = Trainer(
        RECIPES["paper"].changed(width=0.06, batch=2, epochs=18), samples, [], device="cpu"
    )
    rates, curve = [], []
    for _ in trainer.steps():
        rates.append(trainer.optimiser.param_groups[0]["lr"])
        curve.append(trainer.validate().loss)
    assert rates == pytest.approx([1e-5] * 4 + [1e-6] * 14)
    assert curve[-1] < curve[0]


@pytest.mark.parametrize("network", NETWORKS)
def test_an_absent_point_pulls_on_nothing(network):
    model = files.build(network, 0.06).train()
    output = model(255 * torch.rand(2, 3, model.size, model.size))
    points = torch.full((2, 82, 2), 0.4)
    points[:, 10] = points[:, 14:] = torch.nan
    loss = losses.loss(output, points, torch.zeros(2, 14))
    (pull,) = torch.autograd.grad(loss, output.stages[-1] if output.stages else output.points)
    assert pull.isfinite().all()
    assert not pull[:, 10].any()
    assert pull[:, 11].any()


def test_metrics_leave_out_absent_points_and_count_a_missed_face_as_wrong():
    truth = np.stack([200 * HEAD[:, :2]] * 2)
    truth[:, 10] = np.nan
    errors = metrics.errors(np.stack([truth[0] + [6, 0], np.full((14, 2), np.inf)]), truth)
    assert (
        metrics.nme(errors),
        metrics.accuracy(errors, 5),
        metrics.accuracy(errors, 2),
    ) == pytest.approx((3, 50, 0))


@pytest.mark.training
def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(samples, tmp_path):
    def trainer():
        return Trainer(
            TINY, samples, [], device="cpu", start_from=cards.SHIPPED, checkpoint=tmp_path / "c.pt"
        )

    whole, first = trainer(), trainer()
    assert len(list(whole.steps())) == 6
    list(itertools.islice(first.steps(), 2))
    first.save_checkpoint(tmp_path / "c.pt")
    resumed = trainer()
    assert len(list(resumed.steps())) == 4
    torch.testing.assert_close(resumed.average.state_dict(), whole.average.state_dict())


@pytest.mark.parametrize("start_from", [None, cards.SHIPPED])
def test_training_leaves_the_process_as_it_was(samples, start_from, monkeypatch):
    monkeypatch.setattr(ctypes, "CDLL", lambda name: pytest.fail("The allocator was tuned."))
    generator = torch.get_rng_state()
    trainer = Trainer(NARROW, samples, [], device="cpu", start_from=start_from)
    flushed = []
    trainer.network.register_forward_pre_hook(lambda *_: flushed.append(flushes_denormals()))
    next(trainer.steps())
    assert flushed == [False]
    assert torch.equal(torch.get_rng_state(), generator)


def test_denormals_are_flushed_during_a_step_when_asked(samples):
    asked = tuning.ProcessTuning(flush_denormals=True)
    trainer = Trainer(NARROW, samples, [], device="cpu", tuning=asked)
    flushed = []
    trainer.network.register_forward_pre_hook(lambda *_: flushed.append(flushes_denormals()))
    next(trainer.steps())
    assert flushed == [True]
    assert not flushes_denormals()


def test_a_thread_count_is_put_back():
    before = torch.get_num_threads()
    with tuning.torch_threads(before + 1):
        assert torch.get_num_threads() == before + 1
    assert torch.get_num_threads() == before


def test_the_seed_alone_decides_the_first_weights(samples):
    def first_kernel(seed):
        torch.rand(1)  # whatever else the process draws
        trainer = Trainer(replace(NARROW, seed=seed), samples, [], device="cpu")
        return next(trainer.network.parameters())

    assert torch.equal(first_kernel(1), first_kernel(1))
    assert not torch.equal(first_kernel(1), first_kernel(2))


@pytest.mark.training
def test_a_diverged_run_says_so(samples):
    recipe = RECIPES["paper"].changed(width=0.06, batch=2, rate=1e5)
    with pytest.raises(TrainingError, match="diverged"):
        list(Trainer(recipe, samples, [], device="cpu").steps())


def test_a_run_out_of_memory_says_so(samples):
    trainer = Trainer(TINY, samples, [], device="cpu", start_from=cards.SHIPPED)
    trainer.network.register_forward_pre_hook(lambda *_: torch.empty(2**50))
    with pytest.raises(TrainingError, match="Out of memory"):
        next(trainer.steps())


def test_asking_for_absent_cuda_is_an_error(samples, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match="no CUDA device"):
        Trainer(TINY, samples, [], device="cuda", start_from=cards.SHIPPED)


@pytest.mark.parametrize("augmentation", ["full", "light", "paper"])
def test_augmented_points_stay_on_their_pixels_and_left_stays_left(augmentation):
    points = 150 * HEAD[:, :2] + 300
    y, x = np.mgrid[:600, :600]
    spot = np.exp(-((x - points[10, 0]) ** 2 + (y - points[10, 1]) ** 2) / 100)
    sample = Sample(
        "dot", lambda: np.dstack([(160 * spot).astype(np.uint8)] * 3), points, np.arange(14) == 0
    )
    stream = examples.Stream(
        examples.patches([sample], 128), replace(TINY, augmentation=augmentation, disguised=0), 128
    )
    mirrored = set()
    for number in range(30):
        example = stream[number]
        grey = example.crop.float().mean(-1)
        found = heatmaps.moments(
            (grey - grey.median() - 0.5 * (grey.max() - grey.median())).clamp_min(0)
        )[0]
        assert (found - example.points[10]).norm() < 1.3 / 128
        assert example.points[4, 0] < example.points[9, 0]
        mirrored.add(int(example.hidden.int().argmax()))
    assert mirrored == {0, 3}


@pytest.mark.parametrize("disguise", disguises.ALL)
def test_a_disguise_varies_and_flags_what_it_covers(samples, disguise):
    sample = samples[0]
    worn = [
        disguises.wear(sample.read(), sample.points, disguise, np.random.default_rng(seed))
        for seed in range(6)
    ]
    assert len({pixels.tobytes() for pixels, _ in worn}) == 6
    x, y = sample.points.round().astype(int).T
    for pixels, hidden in worn:
        assert (pixels != sample.read()).any()
        assert not (hidden & (pixels[y, x] == sample.read()[y, x]).all(axis=1)).any()
        if "cap" not in disguise:  # a low peak may hide the eyes too
            assert hidden[[5, 8]].all() == ("sunglasses" in disguise)
        assert hidden[12] or not {"scarf", "mask"} & set(disguise.split("+"))


@pytest.mark.parametrize("seed", range(20))
def test_a_neighbour_stands_beside_a_face_and_covers_neither_its_eyes_nor_its_lips(seed):
    points = 58 * HEAD[:, :2] + [64, 42]
    black, white = (np.full((128, 128, 3), level, np.uint8) for level in (0, 255))
    crop = augmentation.with_neighbour(black, points, white, points, np.random.default_rng(seed))
    x, y = points[4:].round().astype(int).T
    assert not crop[y, x].any()
    assert sorted([crop[64, 0, 0], crop[64, -1, 0]]) == [0, 255]


@pytest.mark.training
def test_frozen_stages_keep_their_weights_and_statistics_while_the_rest_learns(samples):
    recipe = replace(RECIPES["distil"], batch=2, epochs=3)
    trainer = Trainer(recipe, samples, [], device="cpu", start_from=cards.SHIPPED)
    list(trainer.steps())
    before, after = files.load(cards.SHIPPED).state_dict(), trainer.network.state_dict()
    changed = [name for name in before if not torch.equal(before[name], after[name])]
    assert changed[0] == "trunk.blocks.2.0.conv_pw.weight"
