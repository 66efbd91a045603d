import copy
from collections import Counter

import numpy as np
import pytest

from facetell.datasets.manifest import format_landmarks, read_manifest
from facetell.errors import DataError, SettingsError
from facetell.inference.inputs import InputFormat
from facetell.training.augment import GEOMETRIC_TRANSFORMS, PHOTOMETRIC_TRANSFORMS, augment_image, augment_landmarks
from facetell.training.batches import TrainingBatches
from facetell.training.recipe import Augment, Stream
from facetell.training.sampling import BatchSampler
from tests.support.crops import create_recipe, create_texture
from tests.support.media import save_image

LANDMARKS = np.array([[0.3, 0.35], [0.65, 0.33], [0.5, 0.5], [0.38, 0.7], [0.6, 0.72]])
GEOMETRIC_PROBABILITIES = dict.fromkeys(GEOMETRIC_TRANSFORMS, 0.5)


def draw_samples(samples, batch_count, **stream):
    sampler = BatchSampler([Stream(**stream)], samples, seed=0)
    return [draw.samples for batch_index in range(batch_count) for draw in sampler.get_draws(batch_index)]


def create_batch(samples, streams, augment):
    recipe = create_recipe("unused", "unused", {"data.batch": streams, "augment": augment})
    input_format = InputFormat(size=48, mean=(0, 0, 0), std=(1, 1, 1))
    return TrainingBatches(BatchSampler(recipe.data.batch, samples, 0), recipe, input_format, mask_size=48)[0]


def test_pairs_join_each_fake_with_its_real(synthetic_manifest):
    pairs = draw_samples(read_manifest(synthetic_manifest), 14, draw="pairs", count=4)
    assert all((real.label, fake.label, real.pair) == (0, 1, fake.pair) for real, fake in pairs)
    assert len({fake.path for _, fake in pairs}) == 56


@pytest.mark.parametrize(("exponent", "expected_counts"), [(0, [36, 36]), (0.5, [16, 56]), (1, [4, 52])])
def test_sources_are_drawn_in_proportion_to_a_power_of_their_size(synthetic_manifest, exponent, expected_counts):
    samples = [copy.replace(s, source="ab"[index >= 6]) for index, s in enumerate(read_manifest(synthetic_manifest))]
    draws = draw_samples(samples, sum(expected_counts), draw="fakes", count=1, source_exponent=exponent)
    assert Counter(sample.source for (sample,) in draws) == dict(zip("ab", expected_counts, strict=True))


def test_reals_can_be_repeated(synthetic_manifest):
    epoch = draw_samples(read_manifest(synthetic_manifest), 21, draw="shuffled", count=8, real_repeats=4)
    assert {(sample.label, count) for (sample,), count in Counter(epoch).items()} == {(0, 4), (1, 1)}


@pytest.mark.parametrize("name", [*GEOMETRIC_TRANSFORMS, *PHOTOMETRIC_TRANSFORMS])
def test_each_augmentation_changes_the_image_and_is_determined_by_its_seed(name):
    settings, crop = Augment(**{"flip": 0, name: 1}), create_texture(0, 101)
    for seed in range(6):
        augmented = augment_image(crop, settings, seed)
        assert augmented.dtype == crop.dtype and augmented.tobytes() != crop.tobytes()
        assert augmented.tobytes() == augment_image(crop, settings, seed).tobytes()


def test_custom_augmentation_applies_to_images_but_not_masks():
    settings, crop = Augment(flip=0, custom={"tests.support.networks:invert_image": 1}), create_texture(0)
    np.testing.assert_array_equal(augment_image(crop, settings, 0), 255 - crop)
    np.testing.assert_array_equal(augment_image(crop, settings, 0, is_mask=True), crop)


def test_custom_augmentation_must_return_an_rgb_image():
    with pytest.raises(SettingsError, match="must return a uint8 array"):
        augment_image(create_texture(0), Augment(custom={"tests.support.networks:convert_to_float": 1}), 0)


@pytest.mark.parametrize("seed", range(12))
def test_landmarks_follow_the_geometric_transforms_and_keep_their_handedness(seed):
    image, settings = np.zeros((200, 200, 3), np.uint8), Augment(**GEOMETRIC_PROBABILITIES)
    for x, y in (200 * LANDMARKS).astype(int):
        image[y - 4 : y + 4, x - 4 : x + 4] = 255
    points = augment_landmarks(LANDMARKS, settings, seed)
    columns, rows = (200 * points).astype(int).T
    assert augment_image(image, settings, seed)[rows, columns].min() > 200
    assert np.linalg.det([points[1] - points[0], points[3] - points[0]]) > 0


@pytest.mark.parametrize(
    ("draw", "region", "expected_rows"),
    [("blends", "eyes", (10, 22)), ("blends", "mouth", (32, 42)), ("grafts", "face", (20, 34))],
)
def test_blend_mask_covers_its_region(synthetic_manifest, draw, region, expected_rows):
    batch = create_batch(
        read_manifest(synthetic_manifest), [{"draw": draw, "count": 1, "regions": [region]}], {"flip": 0}
    )
    assert (batch.labels.tolist(), batch.pairs.tolist(), batch.methods) == ([0, 1], [[0, 1]], ["", draw[:-1]])
    assert not batch.masks[0].any()
    assert expected_rows[0] < np.average(range(48), weights=batch.masks[1].sum(1)) < expected_rows[1]


def test_graft_differs_from_its_real_only_inside_the_augmented_mask(synthetic_manifest):
    streams = [{"draw": "grafts", "count": 8, "regions": ["mouth"]}]
    batch = create_batch(read_manifest(synthetic_manifest), streams, GEOMETRIC_PROBABILITIES)
    is_changed = (batch.images[1::2] - batch.images[::2]).abs().amax(1) > 0.1
    assert is_changed.any() and batch.masks[1::2][is_changed].min() > 0.05


def test_grafts_reject_pairs_of_different_sizes(synthetic_manifest, tmp_path):
    real, fake, *_ = read_manifest(synthetic_manifest)
    fake = copy.replace(fake, path=save_image(tmp_path / "small.png", create_texture(0, 40)))
    with pytest.raises(DataError, match="pixel-aligned"):
        create_batch([real, fake], [{"draw": "grafts", "count": 1}], {})


def test_batch_holds_the_manifests_masks_and_landmarks(synthetic_manifest, tmp_path):
    real, annotated_fake, plain_fake, *_ = read_manifest(synthetic_manifest)
    mask = np.zeros((48, 48, 3), np.uint8)
    mask[:, :12] = 255
    annotated_fake = copy.replace(annotated_fake, mask=save_image(tmp_path / "mask.png", mask))
    samples = [real, annotated_fake.copy_with_extra(landmarks=format_landmarks(LANDMARKS)), plain_fake]
    streams = [{"draw": "fakes", "count": 1, "where": {"method": method}} for method in ("rows", "columns")]
    batch = create_batch(samples, streams, {"flip": 1})
    assert batch.methods == ["rows", "columns"]
    np.testing.assert_array_equal(batch.masks[0], mask[:, ::-1, 0] / 255)
    np.testing.assert_allclose(batch.landmarks[0, 0], [0.35, 0.33], atol=1e-6)
    assert batch.masks[1].isnan().all() and batch.landmarks[1].isnan().all()
