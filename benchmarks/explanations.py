"""Measure explanations on clips that played no part in their rules.

    python -m benchmarks.explanations DATA OUT_FOLDER [stories] [check] [questions]

`stories` lays each text beside its key frames, and `questions` each answer beside the true one, to be read; the
readings are in this folder. `check` runs the check on model-written sentences. All need the head of
`benchmarks.fusion_head measure`.
"""

import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import batched, groupby, islice
from pathlib import Path

import cv2
import numpy as np

from benchmarks import data
from benchmarks.fusion_head import held_out_analyzer
from mmvad.explain.reporting import Analysis
from mmvad.media.frames import Frames, frame_at
from mmvad.media.picture import mark, resize
from mmvad.report import Event, clock_range
from mmvad.signals.scanner import Scan
from mmvad.training.cache import cached_scan, remember
from mmvad.verify.grounding import Grounds
from mmvad.verify.replies import sentences_of

_EVENTS = 60
_TILE = (320, 210)
_COLUMNS, _ROWS = 2, 5


class Study:
    def __init__(self, folder: Path, out: Path) -> None:
        self.folder, self.out, self.analyzer = folder, out, held_out_analyzer()

    def stories(self) -> None:
        """Also prints each text as it is without the VQA model."""
        cards = []
        for clip, _ in _by_clip("explanation_readings.csv"):
            first = self._analysed(clip)
            *_, last = self.analyzer.run(self._with_looks(first))
            remember(self.analyzer, self._with_looks(last))
            event, plain = (max(one.report.events, key=lambda event: event.score) for one in (last, first))
            print(clip, event.verdict, event.label, event.explanation, plain.explanation, sep="\t", flush=True)
            assert last.scan.frames
            cards.append(card(clip, event, last.scan.frames))
        cards += [cards[0] * 0] * (-len(cards) % _COLUMNS)
        rows = [np.hstack(some) for some in batched(cards, _COLUMNS, strict=True)]
        for number, some in enumerate(batched(rows, _ROWS, strict=False)):
            cv2.imwrite(str(self.out / f"sheet{number}.png"), np.vstack(some)[..., ::-1])

    def check(self) -> None:
        survived = defaultdict(list)
        for _, rows, analysis in self._raised():
            assert analysis.scan.frames
            candidate = max(analysis.detection.candidates, key=lambda one: one.score)
            grounds = Grounds.of_event(candidate, analysis.detection, analysis.scan.frames)
            for row in rows:
                survived[row["error"] or "true"].append(all(map(grounds.supports, sentences_of(row["sentence"]))))
        for kind, some in survived.items():
            print(f"{kind}: {sum(some)} of {len(some)} survive")

    def questions(self) -> None:
        for clip, rows in _by_clip("questions.csv"):
            scan = self._with_looks(self._analysed(clip))
            for row in rows:
                answer = self.analyzer.ask_about(scan, row["question"])
                print(clip, row["question"], row["truth"], answer.answered, answer.text, sep="\t", flush=True)

    def _raised(self) -> Iterator[tuple[str, list[dict[str, str]], Analysis]]:
        analysed = ((clip, rows, self._analysed(clip)) for clip, rows in _by_clip("sentences.csv"))
        return islice((one for one in analysed if one[2].report.events), _EVENTS)

    def _analysed(self, clip: str) -> Analysis:
        return next(self.analyzer.run(cached_scan(self.analyzer, str(self.folder / clip))))

    def _with_looks(self, analysis: Analysis) -> Scan:
        return replace(analysis.scan, observations=analysis.detection.observations)


def _by_clip(name: str) -> Iterator[tuple[str, list[dict[str, str]]]]:
    rows = data.rows_of(Path(__file__).with_name(name))
    return ((clip, list(same)) for clip, same in groupby(rows, lambda row: row["clip"]))


def card(name: str, event: Event, footage: Frames) -> np.ndarray:
    tiles = [resize(mark(frame_at(footage, one.time_s), one.region), *_TILE) for one in event.key_frames]
    picture = np.hstack([*tiles, *[np.zeros((*_TILE[::-1], 3), np.uint8)] * (3 - len(tiles))])
    text = np.full((58, picture.shape[1], 3), 255, np.uint8)
    words = f"{name} {clock_range(event)} ({event.score:.2f}). {event.explanation}"
    for row, line in enumerate(textwrap.wrap(words, 112)[:3]):
        cv2.putText(text, line, (3, 15 + 18 * row), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (0, 0, 0))
    return np.pad(np.vstack([picture, text]), [(0, 0), (0, 6), (0, 0)])


if __name__ == "__main__":
    Path(sys.argv[2]).mkdir(parents=True, exist_ok=True)
    study = Study(Path(sys.argv[1]), Path(sys.argv[2]))
    for job in sys.argv[3:] or ["stories", "check", "questions"]:
        getattr(study, job)()
