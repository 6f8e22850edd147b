"""Contact sheets of real frames beside their obscured selves, from which to count the people left visible.

    python -m benchmarks.obscuring DATA FOLDER [test]

The middle frame of every third development clip or, with `test`, of every second held-out one, at a thumbnail's size.
"""

import sys
from itertools import batched
from pathlib import Path

from PIL import Image, ImageDraw

from benchmarks import data
from benchmarks.search import middle_frame
from mmvad import Analyzer
from mmvad.media.picture import shrink

_SIDE, _COLUMNS, _ROWS = 400, 2, 5


def main(data_folder: Path, folder: Path, is_test: bool) -> None:
    examples = [one for name in ("uploads", "wild", "cctv_fights") for one in data.examples(data_folder, name)]
    chosen = [one for one in examples if data.is_held_out(one) == is_test][:: 2 if is_test else 3]
    detector = Analyzer().models.detector
    folder.mkdir(parents=True, exist_ok=True)
    for number, some in enumerate(batched(chosen, _COLUMNS * _ROWS, strict=False)):
        sheet = Image.new("RGB", (2 * _SIDE * _COLUMNS, 300 * _ROWS))
        for at, example in enumerate(some):
            image, left, top = (
                shrink(middle_frame(example.path), _SIDE),
                at % _COLUMNS * 2 * _SIDE,
                at // _COLUMNS * 300,
            )
            for side, pixels in enumerate((image, detector.without_people(image))):
                shown = Image.fromarray(pixels)
                shown.thumbnail((_SIDE, 296))
                sheet.paste(shown, (left + side * _SIDE, top))
            ImageDraw.Draw(sheet).text((left, top), "/".join(Path(example.path).parts[-3:]), "yellow")
        sheet.save(folder / f"{number}.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), "test" in sys.argv[3:])
