"""Explain the held-out harmful clips, and lay each text beside its frames to be read.

    python -m benchmarks.explanations DATA OUT_FOLDER

Needs the head of `benchmarks.fusion_head measure`. The readings are in explanation_readings.csv.
"""

import sys
import textwrap
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from benchmarks import data
from benchmarks.fusion_head import held_out_analyzer
from mmvad.media.frames import Frames, frame_at
from mmvad.media.picture import mark, resize
from mmvad.report import Event, clock_range
from mmvad.training.examples import Example

_TILE = (330, 200)
_PER_SHEET = 12
_MOST_PER_GROUP = 3


def chosen_examples(folder: Path) -> list[Example]:
    """A few from each source, so that no camera dominates."""
    groups: dict[tuple[str, tuple[str, ...]], list[Example]] = {}
    for example in data.training_examples(folder):
        if example.labels and data.is_held_out(example):
            groups.setdefault((example.group, example.labels), []).append(example)
    return [one for same in groups.values() for one in same[:: max(1, len(same) // _MOST_PER_GROUP)][:_MOST_PER_GROUP]]


def card(name: str, event: Event, footage: Frames) -> np.ndarray:
    frames = [event.key_frames[0], event.key_frames[-1]] if event.key_frames else []
    tiles = [resize(mark(frame_at(footage, one.time_s), one.region), *_TILE) for one in frames]
    picture = np.hstack(tiles) if tiles else np.zeros((_TILE[1], 2 * _TILE[0], 3), np.uint8)
    text = np.full((84, picture.shape[1], 3), 255, np.uint8)
    words = f"{name} {clock_range(event)} {event.label} ({event.score:.2f}). {event.explanation}"
    for row, line in enumerate(textwrap.wrap(words, 84)[:5]):
        cv2.putText(text, line, (3, 14 + 16 * row), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (0, 0, 0))
    return np.pad(np.vstack([picture, text]), [(0, 0), (0, 6), (0, 0)])


def main(folder: Path, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    analyzer = held_out_analyzer()
    cards = []
    with (out / "reports.jsonl").open("w") as reports:
        for example in chosen_examples(folder):
            name = str(Path(example.path).relative_to(folder))
            scan = analyzer.scan(example.path)
            *_, analysis = analyzer.run(replace(scan, source=name))
            report = analysis.report
            print(report.to_json(), file=reports, flush=True)
            if report.events and scan.frames:
                cards.append(card(name, max(report.events, key=lambda event: event.score), scan.frames))
    cards += [cards[0] * 0] * (-len(cards) % _PER_SHEET)
    for start in range(0, len(cards), _PER_SHEET):
        sheet = np.vstack([np.hstack(cards[at : at + 3]) for at in range(start, start + _PER_SHEET, 3)])
        cv2.imwrite(str(out / f"sheet{start // _PER_SHEET}.png"), sheet[..., ::-1])


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
