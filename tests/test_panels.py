"""Insets, camera grids and split screens."""

import numpy as np
import pytest

from mmvad.media.panels import find_panels
from mmvad.media.picture import WHOLE, crop, from_jpeg, resize, to_jpeg
from mmvad.signals.picture import FrameEmbeddings
from tests import footage

INSET = (0.72, 0.68, 0.97, 0.93)


def grid(columns, rows):
    return [(x / columns, y / rows, (x + 1) / columns, (y + 1) / rows) for y in range(rows) for x in range(columns)]


def scenery(number):
    """Pictures that differ from each other."""
    top, left = 40 * (number % 5), 37 * (number * 3 % 8)
    return footage.photo(("china", "flower")[number % 2])[top : top + 220, left : left + 340]


def composed(pictures, boxes, border=0):
    frame = np.full((360, 640, 3), 255, np.uint8)
    for picture, box in zip(pictures, boxes, strict=True):
        place = crop(frame, box)
        if border and box != WHOLE:
            place[:] = 255
            place = place[border:-border, border:-border]
        place[:] = resize(picture, *place.shape[1::-1])
    return frame


def filmed(folder, clips, boxes):
    return footage.write(folder / "panels.mp4", [composed(some, boxes) for some in zip(*clips, strict=True)])


def regions(analyzer, path):
    return FrameEmbeddings.of(analyzer.scan(path).observations).region


def is_at(regions, box):
    return np.abs(np.subtract(regions, box)).max(axis=-1) < 0.03


@pytest.fixture(scope="module")
def fire():
    return footage.fire(4)


@pytest.mark.parametrize("border", [0, 3])
@pytest.mark.parametrize(
    "boxes",
    [
        grid(2, 1),
        grid(2, 2),
        grid(3, 3),
        [(0, 0, 2 / 3, 2 / 3), *(box for box in grid(3, 3) if max(box) == 1)],
        [(0, 0, 0.36, 1), (0.36, 0, 1, 1)],
        [WHOLE, INSET],
        [WHOLE, (0, 0, 0.35, 0.4)],
    ],
    ids=["split", "2x2", "3x3", "1+5", "uneven", "inset", "corner"],
)
def test_every_panel_is_found(boxes, border):
    frame = from_jpeg(to_jpeg(composed(map(scenery, range(len(boxes))), boxes, border), 75))
    found, wanted = find_panels(frame, WHOLE), [box for box in boxes if box != WHOLE]
    assert len(found) == len(wanted)
    assert all(is_at(found, box).any() for box in wanted)


def test_panels_inside_bars_are_placed_in_the_whole_frame():
    frame = np.pad(composed([scenery(0), scenery(1)], grid(2, 1)), [(60, 60), (0, 0), (0, 0)])
    found = find_panels(frame, (0, 0.125, 1, 0.875))
    assert is_at(found, [(0, 0.125, 0.5, 0.875), (0.5, 0.125, 1, 0.875)]).all()


def test_an_inset_on_a_blurred_side_is_found():
    frame = composed([resize(scenery(0), 6, 4), scenery(2), scenery(1)], [WHOLE, middle := (0.34, 0, 0.66, 1), INSET])
    assert is_at(find_panels(frame, middle), INSET).any()


def test_ordinary_pictures_have_no_panels(fire):
    noise = np.random.default_rng(0).integers(0, 256, (360, 640, 3), dtype=np.uint8)
    banner = composed([scenery(0), noise[:1, :1]], [WHOLE, (0, 0.85, 1, 1)])
    photos = [footage.photo("china"), footage.photo("flower"), fire[0], footage.walkway(1)[0]]
    for picture in [*photos, banner, noise, noise * 0, noise[:32, :32]]:
        assert find_panels(picture, WHOLE) == []


def test_the_crop_is_a_burning_inset_however_its_ground_moves(quick, fire, tmp_path):
    path = filmed(tmp_path, [footage.pan("flower", 4), fire], [WHOLE, INSET])
    pictures = FrameEmbeddings.of(quick.scan(path).observations)
    assert is_at(pictures.region, INSET).all()
    margins = quick.scorer.matcher.margins(pictures.crop)[:, 0]
    assert {quick.policy.labels[row].name for row in margins.argmax(axis=0)} <= {"fire", "explosion"}


def test_a_second_that_was_passed_over_gets_its_panel(quick, fire, tmp_path):
    still = [footage.photo("china")] * 10
    path = filmed(tmp_path, [[scenery(1)] * 30, still + fire[:20]], [WHOLE, INSET])
    assert is_at(regions(quick, path)[1:], INSET).all()


def test_two_incidents_take_turns(quick, fire, tmp_path):
    left, right = grid(2, 1)
    found = regions(quick, filmed(tmp_path, [fire, fire[::-1]], [left, right]))
    assert is_at(found, left).sum() == is_at(found, right).sum() == 2


def test_the_quiet_cells_of_a_grid_are_encoded_once(quick, fire, tmp_path, monkeypatch):
    boxes, clips = grid(3, 3), [[scenery(number)] * 40 for number in range(8)]
    vision, encoded = quick.models.vision, []
    embed = vision.embed_images
    monkeypatch.setattr(vision, "embed_images", lambda images: encoded.extend(images) or embed(images))
    assert is_at(regions(quick, filmed(tmp_path, [*clips, fire], boxes)), boxes[-1]).all()
    # Each second has the whole frame, the square and the fire.
    assert len(encoded) <= 8 + 4 * 3
