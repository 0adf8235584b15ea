import numpy as np
import pandas as pd
import pytest

from tcore.studies.prediction.lenet import classify_by_lenet
from tcore.studies.prediction.occlusion import (
    OCCLUSIONS,
    PATTERNS,
    ImageCorruption,
    as_frame,
    classify_by_discriminant,
    load_digits,
    occlusion_batches,
)
from tcore.utils import InputError


@pytest.fixture(scope="module")
def curve():
    *_, points = occlusion_batches(seed=1)
    return as_frame(points)


def test_load_digits_is_balanced_and_disjoint():
    training, test = load_digits()

    assert np.bincount(training.labels).tolist() == [400] * 10
    assert np.bincount(test.labels).tolist() == [100] * 10
    assert {image.tobytes() for image in test.images}.isdisjoint(
        image.tobytes() for image in training.images
    )
    assert (test.images.min(), test.images.max()) == (0, 1)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_masks_are_nested_with_requested_fraction(pattern):
    masks = np.array([ImageCorruption(step, pattern=pattern).mask for step in OCCLUSIONS])

    np.testing.assert_allclose(masks.mean(axis=(1, 2)), OCCLUSIONS)
    assert (masks[1:] >= masks[:-1]).all()


@pytest.mark.parametrize(
    ("pattern", "occluded_pixel", "visible_pixel"),
    [
        ("top", (0, 27), (27, 0)),
        ("left", (27, 0), (0, 27)),
        ("centre", (14, 14), (0, 0)),
        ("edges", (0, 0), (14, 14)),
    ],
)
def test_mask_starts_at_named_region(pattern, occluded_pixel, visible_pixel):
    mask = ImageCorruption(1 / 7, pattern=pattern).mask

    assert mask[occluded_pixel]
    assert not mask[visible_pixel]


def test_occluded_pixels_hold_only_clipped_noise():
    images = load_digits()[1].images
    original = images.copy()
    noise = np.random.default_rng(0).standard_normal(images.shape, dtype=np.float32)

    corrupted = ImageCorruption(0.5).apply(images, np.random.default_rng(0))

    np.testing.assert_array_equal(corrupted[:, :14], noise[:, :14].clip(0, 1))
    np.testing.assert_array_equal(corrupted[:, 14:], (original + noise)[:, 14:].clip(0, 1))
    np.testing.assert_array_equal(images, original)


@pytest.mark.parametrize("option", [{"occlusion": 1.5}, {"noise": 0}, {"pattern": "spiral"}])
def test_corruption_input_validation(option):
    with pytest.raises(InputError, match=next(iter(option))):
        ImageCorruption(**option)


@pytest.mark.slow
def test_full_occlusion_gives_chance_level(curve):
    assert curve["occlusion"].tolist() == list(OCCLUSIONS)
    assert curve["error"].iloc[-1] == pytest.approx(0.9, abs=0.03)
    assert abs(curve["normalized"].iloc[-1]) < 3


@pytest.mark.slow
def test_result_is_independent_of_workers(curve):
    batches = occlusion_batches(seed=1, workers=1)
    next(batches)

    pd.testing.assert_frame_equal(as_frame(next(batches)), curve.head(2))


def test_discriminant_accuracy_on_clean_digits():
    training, test = load_digits()

    labels = classify_by_discriminant(
        training, ImageCorruption(noise=0.05), test.images, np.random.default_rng(0)
    )

    assert np.mean(labels == test.labels) > 0.85


@pytest.mark.slow
def test_lenet_is_accurate_and_deterministic():
    pytest.importorskip("torch", reason="LeNet-5 needs the lenet extra")
    training, test = load_digits()
    corruption = ImageCorruption(noise=0.2)
    images = corruption.apply(test.images, np.random.default_rng(0))

    first, second = (
        classify_by_lenet(training, corruption, images, np.random.default_rng(1), epoch_count=2)
        for _ in range(2)
    )

    assert np.mean(first == test.labels) > 0.8
    np.testing.assert_array_equal(first, second)
