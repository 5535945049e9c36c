import io
import json
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import save_file

from dfi.errors import ModelError
from dfi.keypoints import cards
from dfi.media import images
from tests import photos
from training.engine.data import fingerprints
from training.engine.data.formats import folder
from training.engine.train.loop import Trainer
from training.engine.train.provenance import Provenance, Source, count_trained_on
from training.engine.train.recipes import RECIPES

NARROW = RECIPES["spatialnet"].changed(batch=2, width=0.03)
PORTRAITS = Source("Portraits", "Public domain.")


def saved(path, provenance, train, validation=(), start_from=None):
    trainer = Trainer(NARROW, train, validation, device="cpu", start_from=start_from)
    trainer.validate()
    trainer.save_model(path, provenance.with_photos(train))
    return path


def with_card(path, **fields):
    card = {"format": 1, "architecture": "compact", **fields}
    save_file({"weight": np.zeros(1)}, path, {"dfi": json.dumps(card)})
    return path


def copy_of(sample, longest=10_000, quality=95):
    data = images.to_jpeg(images.reduced(sample.read(), longest), quality=quality)
    return replace(sample, name="renamed", read=lambda: images.read(io.BytesIO(data)))


def test_a_card_names_the_extra_photos_and_the_set_it_was_validated_on(samples, tmp_path):
    provenance = Provenance("Mine", PORTRAITS, extra=Source("Crowd", "CC BY 4.0."))
    card = cards.read(saved(tmp_path / "model", provenance, samples[:1], samples[1:]))
    assert card.data == "Portraits, with extra photos from Crowd"
    assert card.licence == "Public domain. Extra photos: CC BY 4.0."
    assert card.training["validated_on"] == "Portraits"


def test_a_model_that_was_not_validated_names_no_such_set(samples, tmp_path):
    card = cards.read(saved(tmp_path / "model", Provenance("Mine", PORTRAITS), samples))
    assert "validated_on" not in card.training


def test_a_model_knows_its_photos_after_they_are_renamed_encoded_again_or_resized(
    samples, tmp_path
):
    trained, other = samples
    model = saved(tmp_path / "model", Provenance(), [trained], [other])
    copies = [trained, copy_of(trained, quality=60), copy_of(trained, longest=300)]
    assert count_trained_on(model, copies) == 3
    retaken = replace(trained, read=lambda: photos.retaken(trained.read()))
    assert count_trained_on(model, [other, retaken]) == 0


def test_a_model_inherits_the_photos_and_terms_of_the_one_it_started_from(samples, tmp_path):
    first = saved(tmp_path / "first", Provenance("First", PORTRAITS), samples[:1])
    provenance = Provenance("Second", Source("Staff", "Ours."))
    second = saved(tmp_path / "second", provenance, samples[1:], start_from=first)
    assert (count_trained_on(first, samples), count_trained_on(second, samples)) == (1, 2)
    card = cards.read(second)
    assert card.origin == "Trained from First"
    assert card.licence == "Ours. From the model that it started from: Public domain."
    assert "fingerprints" not in card.description()


def test_a_file_that_records_no_photos_opens_and_counts_none(samples, tmp_path):
    assert count_trained_on(with_card(tmp_path / "model"), samples) == 0


@pytest.mark.parametrize("damaged", ["not base64!", "c2hvcnQ=", 7, ["a"], None])
def test_damaged_fingerprints_are_refused(damaged, tmp_path):
    with pytest.raises(ModelError):
        cards.read(with_card(tmp_path / "model", fingerprints=damaged))


@pytest.mark.shared
def test_the_shipped_model_knows_its_training_photos_from_those_that_it_is_measured_on():
    train, _ = folder.samples(photos.DATA / "300w/train")
    common, _ = folder.samples(photos.DATA / "300w/common")
    assert count_trained_on(cards.SHIPPED, train[:100]) >= 90  # a twentieth was held out
    assert count_trained_on(cards.SHIPPED, common) == 1  # 300-W has this photo in both sets


def test_fingerprints_stay_those_that_model_files_have_stored():
    assert fingerprints.of_photo(photos.astronaut()).hex() == "5e6abf5798643596472c32b9ed0195af"


@pytest.mark.shared
def test_studio_portraits_of_one_pose_and_backdrop_are_told_apart():
    def of_pose(pose):
        return [
            fingerprints.of_photo(images.read(io.BytesIO(photos.london(person, pose))))
            for person in range(1, 7)
        ]

    neutral = of_pose("neutral")
    found = fingerprints.among(neutral + of_pose("smiling"), neutral[:3])
    assert found == [True] * 3 + [False] * 9
