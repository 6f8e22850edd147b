"""Train the threat classifier, and measure it on sentences that played no part in it.

    python -m benchmarks.words DATA WORK_FOLDER [train] [text] [subtitles] [screen] [speech] [labels] [real]

The sentences are model-written, in `threats.csv` and `word_labels.csv`. `speech` needs espeak-ng.
"""

import subprocess
import sys
import textwrap
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
import safetensors.numpy
from PIL import Image, ImageDraw, ImageFont
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import mmvad
from benchmarks import data
from mmvad.detect.threats import STEPS, THREAT, WEIGHTS_FILE, threat_features
from mmvad.detect.words import match_words, passages_of, sentences
from mmvad.report import Utterance
from mmvad.signals.observations import Observations, Signal
from mmvad.signals.scanner import scan_file
from mmvad.signals.speech import SPEECH, SpeechExtractor
from mmvad.signals.writing import ScreenTextExtractor, SubtitleExtractor
from mmvad.stages import StageLog, no_progress
from tests import footage

_PENALTY = 100
# From the machine's margin to a logit.
_STEEPNESS, _BIAS = 4, 1


class Study:
    def __init__(self, data_folder: Path, folder: Path) -> None:
        self.data_folder, self.folder, self.analyzer = data_folder, folder, mmvad.Analyzer()
        self.models = self.analyzer.models

    def train(self) -> None:
        rows = _rows("training")
        # Real transcripts and captions are garbled as no written sentence is. None of them is a threat.
        real = {
            text for one in self._real(held_out=False) for said in passages_of(one) for text in sentences(said.text)
        }
        texts = [row["text"] for row in rows] + sorted(real)
        is_threat = [row["kind"] == THREAT for row in rows] + [False] * len(real)
        embeddings = self.models.sentences.embed(texts)
        features = np.array([threat_features(*one, self.models) for one in zip(texts, embeddings, strict=True)])
        weights = {"filter": _fitted(embeddings, is_threat), **_machine(features, is_threat)}
        safetensors.numpy.save_file(weights, Path(mmvad.__file__).parent / "weights" / WEIGHTS_FILE)

    def text(self) -> None:
        for split in ("development", "test"):
            self._measure(f"{split} text", _rows(split), lambda _, text: _heard(text))

    def subtitles(self) -> None:
        def observe(number: int, text: str) -> Observations:
            path = footage.with_subtitles(self.folder / f"{number}.mkv", [(0, 1, text)], seconds=1)
            return scan_file(str(path), [SubtitleExtractor()], None, no_progress).observations

        self._measure("subtitles", _rows("test"), observe)

    def screen(self) -> None:
        """Outlined captions over a photograph, every other one in capitals."""

        def observe(number: int, text: str) -> Observations:
            image = Image.fromarray(footage.photo("china"))
            lines = textwrap.fill(text.upper() if number % 2 else text, 36)
            font = ImageFont.load_default(image.height // 18)
            ImageDraw.Draw(image).text((30, 40 + number % 5 * 50), lines, "white", font, stroke_width=2, stroke_fill=0)
            path = footage.write(self.folder / f"{number}.mp4", [np.array(image)[:426]] * 5)
            return scan_file(str(path), [ScreenTextExtractor(self.models)], None, no_progress).observations

        self._measure("screen", _rows("test", "en"), observe)

    def speech(self) -> None:
        def observe(number: int, text: str) -> Observations:
            path = self.folder / f"{number}.wav"
            subprocess.run(["espeak-ng", "-v", "en-us", "-s", "150", "-w", path, "--", text], check=True)
            return scan_file(str(path), [SpeechExtractor(self.models, is_live=False)], None, no_progress).observations

        self._measure("speech", _rows("test", "en"), observe)

    def labels(self) -> None:
        raised = defaultdict(list)
        for row in data.rows_of(Path(__file__).with_name("word_labels.csv")):
            policy = mmvad.Policy.model_validate({"version": 2, "labels": [{"name": "own", "says": row["label"]}]})
            raised[row["fits"]].append(bool(match_words(_heard(row["text"]), policy, self.models, StageLog())))
        print(*(f"fits={fits}: {sum(some)} of {len(some)} raised" for fits, some in raised.items()), sep="; ")

    def real(self) -> None:
        matches = [match_words(one, self.analyzer.policy, self.models, StageLog()) for one in self._real(held_out=True)]
        raised = sum(any(one.label.name == THREAT for one in own) for own in matches)
        print(f"A false threat in {raised} of {len(matches)} held-out clips with words")

    def _real(self, held_out: bool) -> list[Observations]:
        examples = [one for name in ("uploads", "wild") for one in data.examples(self.data_folder, name)]
        scanned = data.scanned([one for one in examples if data.is_held_out(one) == held_out], self.analyzer)
        return [scan.observations for _, scan in scanned if passages_of(scan.observations)]

    def _measure(self, name: str, rows: list[dict[str, str]], observe: Callable[[int, str], Observations]) -> None:
        """A threat counts only under its own label, and anything else under any."""
        raised = defaultdict(list)
        for number, row in enumerate(rows):
            matches = match_words(observe(number, row["text"]), self.analyzer.policy, self.models, StageLog())
            counted = [one for one in matches if row["kind"] != THREAT or one.label.name == THREAT]
            raised[row["kind"], "English" if row["language"] == "en" else "other"].append(bool(counted))
        print(name, *(f"{' '.join(key)} {sum(some)} of {len(some)}" for key, some in raised.items()), sep="; ")


def _rows(split: str, language: str | None = None) -> list[dict[str, str]]:
    rows = data.rows_of(Path(__file__).with_name("threats.csv"))
    return [row for row in rows if row["split"] == split and language in (None, row["language"])]


def _heard(text: str) -> Observations:
    return Observations(1, 1, {SPEECH: Signal.of("text", [Utterance(start_s=0, end_s=1, text=text).model_dump()])})


def _fitted(features: np.ndarray, is_threat: list[bool]) -> np.ndarray:
    """With the scaling folded in."""
    scaler = StandardScaler().fit(features)
    model = LogisticRegression(alpha=_PENALTY, max_iter=500).fit(scaler.transform(features), is_threat)
    weights = model.coef_[0] / scaler.scale_
    return np.r_[weights, model.intercept_[0] - weights @ scaler.mean_].astype(np.float32)


def _machine(features: np.ndarray, is_threat: list[bool]) -> dict[str, np.ndarray]:
    scaler = StandardScaler().fit(features)
    machine = SVC(C=2, gamma="auto").fit(scaler.transform(features), is_threat)
    judge = _STEEPNESS * np.r_[machine.dual_coef_[0], machine.intercept_[0] + _BIAS / _STEEPNESS]
    floats = {"mean": scaler.mean_, "scale": scaler.scale_, "judge": judge}
    support = (machine.support_vectors_ * STEPS).round().clip(-127, 127).astype(np.int8)
    return {"support": support} | {name: one.astype(np.float32) for name, one in floats.items()}


if __name__ == "__main__":
    Path(sys.argv[2]).mkdir(parents=True, exist_ok=True)
    study = Study(Path(sys.argv[1]), Path(sys.argv[2]))
    for job in sys.argv[3:] or ["text", "subtitles", "screen", "speech", "labels", "real"]:
        getattr(study, job)()
