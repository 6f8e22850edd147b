"""How verdicts hold up: for short events in long videos, over an hour, and against slower settings.

    python -m benchmarks.robustness DATA [splices] [hour] [dense] [llm]

Needs the fold heads of `benchmarks.fusion_head`.
"""

import sys
import tempfile
from itertools import chain, islice
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks import data, made
from benchmarks.fusion_head import held_out_analyzers
from mmvad import Analyzer
from mmvad.features import Features
from mmvad.scan import Scan
from mmvad.training.examples import Example, fold_of

_SIZE = (480, 270)


class Study:
    def __init__(self, folder: Path, work: Path) -> None:
        self.folder, self.work = folder, work
        self.shipped = Analyzer(explain=False)
        self.labelled = data.encoded(data.training_examples(folder), self.shipped)
        self.uploads = [pair for pair in self.labelled if data.set_of(pair[0]) == "uploads"]
        self._held_out = held_out_analyzers(explain=False, speech=False)

    def analyzer(self, example: Example) -> Analyzer:
        return self._held_out[fold_of(example.group, data.FOLDS)]

    def splices(self) -> None:
        """Two seconds of an incident at random places, found by the default and by the thorough setting."""
        random, dense, uploads = (
            np.random.default_rng(0),
            Analyzer(explain=False, thorough=True),
            self.folder / "uploads",
        )
        incidents = [
            ("fight/014", 1),
            ("fight/023", 5),
            ("fight/001", 3),
            ("fight/004", 1),
            ("crash/002", 4),
            ("crash/004", 1),
            ("crash/008", 4),
            ("weapon/002", 0),
            ("weapon/001", 0),
            ("weapon/006", 2),
        ]
        backgrounds = {"quiet": ["normal/011"], "busy": [f"normal/{number:03}" for number in range(30, 130, 7)]}
        for name, clips in backgrounds.items():
            filler = made.lasting(
                chain.from_iterable(made.frames_of(uploads / f"{one}.mp4", _SIZE) for one in clips), 200
            )
            frames: list[np.ndarray] = []
            starts = []
            for clip, at_s in incidents:
                frames += islice(filler, int(random.integers(5 * made.FPS, 8 * made.FPS)))
                starts.append(len(frames) / made.FPS)
                insert = list(
                    islice(made.frames_of(uploads / f"{clip}.mp4", _SIZE), at_s * made.FPS, (at_s + 2) * made.FPS)
                )
                frames += insert[:1] * len(insert) if clip.startswith("weapon") else insert
            path = made.write(self.work / f"{name}.mp4", [*frames, *islice(filler, 90)], "ultrafast")
            thorough, default = (
                np.array([any(one.start_s < at + 2 and one.end_s > at for one in events) for at in starts])
                for events in (dense.analyze(path).events, self.shipped.analyze(path).events)
            )
            print(
                f"{name}: of {len(starts)}, thorough finds {thorough.sum()}, and the "
                f"default {(default & thorough).sum()} of those"
            )

    def hour(self) -> None:
        """Each fold's harmless uploads joined and repeated to an hour; and the causal head against the offline one."""
        for fold, analyzer in enumerate(self._held_out):
            parts = [f for one, f in self.uploads if not one.labels and fold_of(one.group, data.FOLDS) == fold]
            alone = [analyzer.judge("", Scan(part)).report().verdict for part in parts]
            clear = [part for part, verdict in zip(parts, alone, strict=True) if verdict == "clear"]
            verdicts = [analyzer.judge("", Scan(_joined(some, 3600))).report() for some in (parts, clear)]
            print(
                f"fold {fold}: {len(parts) - len(clear)} of {len(parts)} raised alone; all joined: "
                f"{verdicts[0].verdict}; the clear ones joined: {verdicts[1].verdict}"
            )
        for name in data.SETS:
            chosen = [
                (one, f) for one, f in self.labelled if data.set_of(one) == name and one.labels != ("combat sport",)
            ]
            scores = [
                [self.analyzer(one).scorer(self.shipped.policy).score(f, causal).fused.max() for one, f in chosen]
                for causal in (False, True)
            ]
            print(
                name,
                "offline and causal AUC:",
                [round(roc_auc_score([bool(one.labels) for one, _ in chosen], row), 3) for row in scores],
            )

    def dense(self) -> None:
        """The default path against float on every second, on a sample of short clips."""
        chosen = [pair for pair in self.labelled if pair[1].duration_s < 3.2 and pair[0].labels != ("combat sport",)][
            ::4
        ]
        reference, rows = Analyzer(int8=False, thorough=True, speech=False, explain=False), []
        for example, features in chosen:
            both = (features, reference.scan(example.path).features)
            rows.append([self.analyzer(example).judge("", Scan(one)).report().score for one in both])
        aucs = [round(roc_auc_score([bool(one.labels) for one, _ in chosen], row), 3) for row in np.array(rows).T]
        print(f"{len(chosen)} clips: AUC of the default and of dense float {aucs}")

    def llm(self) -> None:
        """Whether the LLM tells true events from false alarms, and the plain recipe's AUC on a sample."""
        from benchmarks.stock import CaptionThenJudge

        explaining, rows = Analyzer(speech=False), []
        for example, features in self.labelled:
            analyzer = self.analyzer(example)
            score = analyzer.judge("", Scan(features)).report().score or 0
            if 0.5 <= score < 0.85 and features.duration_s < 8 and example.labels != ("combat sport",):
                analyzer.models.captioner, analyzer.models.language = (
                    explaining.models.captioner,
                    explaining.models.language,
                )
                judgement = analyzer.judge("", analyzer.scan(example.path))
                judgement.explain()
                rows += [(bool(example.labels), score, max(one.llm_score or 0 for one in judgement.report().events))][
                    : len(judgement.candidates)
                ]
        truth, fusion, llm = np.array(rows).T
        logits = [np.log(one / (1 - one)) for one in (fusion, llm)]
        weights = {
            weight: round(roc_auc_score(truth, logits[0] + weight * logits[1].clip(0, 3)), 3)
            for weight in (0, 0.5, 1, 2)
        }
        print(
            f"{len(rows)} borderline clips, {truth.sum():.0f} harmful: LLM alone AUC "
            f"{roc_auc_score(truth, llm):.3f}; by weight {weights}",
            flush=True,
        )
        sample = [pair for pair in self.labelled if data.set_of(pair[0]) == "cctv_fights" and pair[1].duration_s < 2.2][
            ::7
        ]
        plain = CaptionThenJudge()
        own = [self.analyzer(one).judge("", Scan(f)).report().score for one, f in sample]
        aucs = [
            round(roc_auc_score([bool(one.labels) for one, _ in sample], row), 3)
            for row in ([max(plain.scores(one.path)) for one, _ in sample], own)
        ]
        print(f"{len(sample)} CCTV clips: AUC of the plain recipe and of mmvad {aucs}")


def _joined(parts: list[Features], seconds: int) -> Features:
    arrays = {
        name: np.concatenate([part.arrays()[name] for part in parts]) for name in parts[0].arrays() if name != "sound"
    }
    looped = {name: np.resize(array, (seconds, *array.shape[1:])) for name, array in arrays.items()}
    return Features(
        seconds,
        sound=np.zeros((seconds, 0, 0)),
        transcript=[],
        gaps=[],
        stages=parts[0].stages,
        departures=[],
        **looped,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work:
        study = Study(Path(sys.argv[1]), Path(work))
        for job in sys.argv[2:] or ["splices", "hour", "dense", "llm"]:
            getattr(study, job)()
