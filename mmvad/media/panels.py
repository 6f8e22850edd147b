"""Find the pictures within a picture: the cells of a camera grid, the parts of a split screen, and insets.

Where two pictures meet, the colour steps at exactly the same pixel all along a row or a column. A scene's own
edges are softer, and seldom so level.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import pairwise, product

import cv2
import numpy as np

from mmvad import tuning
from mmvad.media.picture import WHOLE, Box, area, brightened, crop, resize

# The pixels from one line to another, along one axis.
_Span = tuple[int, int]
# Rows, then columns.
_Rectangle = tuple[_Span, _Span]

# In pixels: lines this close are one seam, or the two sides of a drawn border.
_SEAM_WIDTH = 5
_EVEN_PLACES = np.unique([part / parts for parts in range(2, 6) for part in range(1, parts)])
# For each axis. The search for insets grows with the fourth power of this.
_INSET_LINES = 12
# A 4:3 cell in a 16:9 frame is still a grid's.
_SAME_SHAPE = 1.4
_THUMBNAIL_SIDE = 32


def find_panels(image: np.ndarray, content: Box) -> list[Box]:
    """As shares of the whole frame. Ordinary footage has none."""
    inner = brightened(crop(image, content))
    if min(inner.shape[:2]) * tuning.SMALLEST_PANEL < 2 * _SEAM_WIDTH:
        return []
    height, width = image.shape[:2]

    def placed(rectangle: _Rectangle, within: Box) -> Box:
        (top, bottom), (left, right) = rectangle
        x, y = int(within[0] * width), int(within[1] * height)
        return (x + left) / width, (y + top) / height, (x + right) / width, (y + bottom) / height

    seams = _Seams(inner)
    whole = ((0, len(inner)), (0, inner.shape[1]))
    cells = [one for one in seams.cells(whole) if _area(one) < tuning.LARGEST_PANEL * _area(whole)]
    insets = [one for one in seams.insets() if not any(_shared(one, cell) > _area(cell) / 2 for cell in cells)]
    found = [placed(one, content) for one in cells + insets]
    if content != WHOLE:
        # An inset may lie on a blurred side, which no other view shows.
        found += [box for one in _Seams(image).insets() if not overlaps(box := placed(one, WHOLE), content)]
    return found


def panel_thumbnail(image: np.ndarray, box: Box) -> np.ndarray:
    return cv2.cvtColor(resize(crop(image, box), _THUMBNAIL_SIDE, _THUMBNAIL_SIDE), cv2.COLOR_RGB2GRAY)


def overlaps(one: Box, other: Box) -> bool:
    """Whether enough of the smaller box lies in the other for both to show one thing."""
    sides = np.minimum(one[2:], other[2:]) - np.maximum(one[:2], other[:2])
    return float(sides.clip(min=0).prod()) > min(area(one), area(other)) / 3


class _Seams:
    """Axis 0 has the level lines, and axis 1 the upright ones. Counts run along each line, so any stretch is cheap."""

    def __init__(self, image: np.ndarray) -> None:
        self._size = image.shape[:2]
        colours = cv2.split(image)
        grey = reduce(cv2.max, colours)
        lit = (cv2.dilate(grey, np.ones((_SEAM_WIDTH,) * 2, np.uint8)) > tuning.BAR_LEVEL).view(np.uint8)
        self._steps = [
            cv2.integral(_steps(colours) & lit),
            cv2.integral(_steps([cv2.transpose(one) for one in colours]) & cv2.transpose(lit)),
        ]
        self._lit = [sums := cv2.integral(lit), sums.T]

    def cells(self, rectangle: _Rectangle) -> list[_Rectangle]:
        """Cuts along the seams that cross it, and then each piece in turn, since one cell may be larger than others."""
        rows, columns = (self._pieces(axis, rectangle) for axis in (0, 1))
        pieces = [one for one in product(rows, columns) if one != rectangle]
        cells = [cell for piece in pieces for cell in self.cells(piece)]
        if not self._is_shaped(*_sides(rectangle)):
            return cells
        # A picture's own edges cut it into strips. A cell that holds smaller cells gives them the frame's shape.
        shares = [np.divide(_sides(cell), self._size) for cell in cells]
        is_grid = all(share.max() < _SAME_SHAPE * share.min() for share in shares)
        is_divided = is_grid or len(cells) == 1 or _sides(rectangle) == self._size
        return cells if is_divided and sum(map(_area, cells)) > _area(rectangle) / 2 else [rectangle]

    def insets(self) -> Iterator[_Rectangle]:
        """Rectangles whose every side is a seam or an edge of the frame, with at least two seams."""
        rows, columns = (self._pairs(axis) for axis in (0, 1))
        sides = np.stack(
            [self._share(0, line[:, None], *columns) for line in rows]
            + [self._share(1, line, *rows[..., None]) for line in columns]
        )
        heights, widths = np.diff(rows.T), np.diff(columns, axis=0)
        fits = self._is_shaped(heights, widths) & (heights * widths < tuning.LARGEST_PANEL * np.prod(self._size))
        count = np.isfinite(sides).sum(axis=0)
        mean = np.nansum(sides, axis=0) / count.clip(min=1)
        length = heights * np.isfinite(sides[2:]).sum(axis=0) + widths * np.isfinite(sides[:2]).sum(axis=0)
        strength = mean - tuning.INSET_SEAM - tuning.CHANCE_STEPS / length.clip(min=1)
        fits &= (count >= 2) & (strength > 0) & ~(sides < tuning.WEAKEST_SEAM).any(axis=0)
        # Longer seams are better evidence, so that a window in an inset does not win over the inset.
        ranks = np.argsort(-(strength * length)[fits])
        kept: list[_Rectangle] = []
        for row, column in np.argwhere(fits)[ranks]:
            one = (tuple(rows[:, row].tolist()), tuple(columns[:, column].tolist()))
            if not any(_shared(one, other) for other in kept):
                kept.append(one)
                yield one

    def _pieces(self, axis: int, rectangle: _Rectangle) -> list[_Span]:
        (start, stop), size = rectangle[axis], self._size[axis]
        lines = np.arange(start + 2 * _SEAM_WIDTH, stop - 2 * _SEAM_WIDTH)
        is_even = np.abs(lines[:, None] - _EVEN_PLACES * size).min(axis=1) < _SEAM_WIDTH
        is_seam = self._share(axis, lines, *rectangle[1 - axis]) > np.where(is_even, tuning.GRID_SEAM, tuning.LONE_SEAM)
        spans = pairwise([start, *lines[is_seam].tolist(), stop])
        return [(first, last) for first, last in spans if last - first >= tuning.SMALLEST_PANEL * size]

    def _pairs(self, axis: int) -> np.ndarray:
        """The starts and stops that an inset may have: the frame's edges, and the lines with the best short stretch."""
        size, length = self._size[axis], self._size[1 - axis]
        counts = np.diff(self._steps[axis][:, :: max(1, length // 32)], axis=0)
        best = (counts[:, 6:] - counts[:, :-6]).max(axis=1)
        best[:2] = best[-2:] = 0
        lines = [0, size]
        for _ in range(_INSET_LINES):
            lines.append(line := int(best.argmax()))
            best[max(0, line - 2) : line + 3] = 0
        ordered = np.unique(lines)
        return ordered[np.array(np.triu_indices(len(ordered), 1))]

    def _share(self, axis: int, lines: np.ndarray, start: np.ndarray | int, stop: np.ndarray | int) -> np.ndarray:
        """How much of each line is a step, between two places along it. NaN for an edge of the frame."""
        inside = lines.clip(max=self._size[axis] - 1)
        steps, lit = (
            sums[inside + 1, stop] - sums[inside, stop] - sums[inside + 1, start] + sums[inside, start]
            for sums in (self._steps[axis], self._lit[axis])
        )
        # Where black meets black, as between padded cells, a seam cannot show.
        share = steps / np.maximum(lit, np.subtract(stop, start) * tuning.WEAKEST_SEAM)
        return np.where(lines % self._size[axis] == 0, np.nan, share)

    def _is_shaped(self, height: np.ndarray | int, width: np.ndarray | int) -> np.ndarray:
        is_large = np.minimum(height / self._size[0], width / self._size[1]) >= tuning.SMALLEST_PANEL
        return is_large & (np.maximum(height / width, width / height) <= tuning.LONGEST_PANEL)


def _steps(colours: Sequence[np.ndarray]) -> np.ndarray:
    """1 where the colour changes from the row above to the row below far more than it does to one side of them."""
    change = reduce(cv2.max, (cv2.absdiff(one[2:], one[:-2]) for one in colours))
    beside = cv2.convertScaleAbs(cv2.min(change[4:], change[:-4]), alpha=tuning.STEP_RATIO, beta=tuning.STEP_LEVEL)
    return np.pad(change[2:-2] > beside, [(3, 3), (0, 0)]).view(np.uint8)


def _sides(rectangle: _Rectangle) -> tuple[int, int]:
    (top, bottom), (left, right) = rectangle
    return bottom - top, right - left


def _area(rectangle: _Rectangle) -> int:
    return _shared(rectangle, rectangle)


def _shared(one: _Rectangle, other: _Rectangle) -> int:
    height, width = (max(0, min(a[1], b[1]) - max(a[0], b[0])) for a, b in zip(one, other, strict=True))
    return height * width
