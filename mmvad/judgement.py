"""One video judged against one policy, and the report that says so."""

import re
import time
from collections.abc import Callable
from itertools import product
from pathlib import Path

import numpy as np

from mmvad.detect.events import Candidate, find_candidates, rejudged, timeline_of, verdict_of
from mmvad.detect.scorer import UNUSUAL, Scorer
from mmvad.errors import MediaError, MmvadError
from mmvad.explain.grounding import Grounder
from mmvad.explain.lavad import Window, combine
from mmvad.explain.stage import run_models
from mmvad.explain.summary import summarise
from mmvad.files import write_whole
from mmvad.media.picture import mark, to_jpeg
from mmvad.models.cache import digest
from mmvad.options import Options
from mmvad.report import Event, KeyFrame, Report, Stage
from mmvad.scan import Scan
from mmvad.texts import prompts_digest


def error_report(source: str, error: MmvadError) -> Report:
    stage = "decode" if isinstance(error, MediaError) else "models"
    return Report(
        source=source,
        verdict="error",
        summary="The file was not analysed.",
        error=str(error),
        stages={stage: Stage(status="failed", reason=str(error))},
    )


class Judgement:
    def __init__(self, source: str, scan: Scan, scorer: Scorer, options: Options, causal: bool = False) -> None:
        started = time.perf_counter()
        self.source = source
        self.scan = scan
        self.scorer = scorer
        self.scores = scorer.score(scan.features, causal)
        self.candidates = find_candidates(self.scores)
        # A departure from a scene is explained in the scene's own terms.
        self.explainable = [one for one in self.candidates if self.scores.policy.labels[one.row] is not UNUSUAL]
        self.grounder = Grounder(scan.features, self.scores, scorer.matcher, scorer.models)
        self._options = options
        self._windows: dict[Candidate, Window] = {}
        self._generators: dict[str, str] = {}
        why_not = "turned off" if not options.explain else "not yet run" if self.explainable else "no event needs it"
        self._stages = {
            **scan.features.stages,
            "scoring": Stage(status="ran", reason=scorer.note, time_s=time.perf_counter() - started),
            "captions": Stage(status="skipped", reason=why_not),
            "llm": Stage(status="skipped", reason=why_not),
        }
        if (
            scan.features.sound.size
            and not self.scores.hearing.sounds
            and any(one.sounds for one in scorer.policy.labels)
        ):
            reason = "this sound model knows none of the policy's sounds"
            self._stages["sound"] = self._stages["sound"].model_copy(update={"reason": reason})

    @property
    def awaits_explaining(self) -> bool:
        return self._options.explain and bool(self.explainable) and not self._windows

    def explain(self, on_step: Callable[[float], None] = lambda share: None) -> None:
        """Adds what the captioner and the LLM make of the events."""
        models = self.scorer.models
        with models.generating:
            self._windows, stages = run_models(
                self.explainable, self.scan, self.grounder, self.scorer.matcher, models, on_step
            )
        self._stages |= stages
        if self._windows:
            self._generators = {"captioner": models.captioner.name, "llm": models.language.name}

    def recall(self, earlier: Report) -> None:
        """In place of `explain`: takes over what the models said of the same events in an earlier report."""
        for candidate, event in product(self.explainable, earlier.events):
            is_same = event.label == self.scores.policy.labels[candidate.row].name
            if is_same and event.start_s < candidate.stop and event.end_s > candidate.start:
                captions = {one.text: int(one.time_s) for one in event.evidence if one.kind == "caption"}
                if captions or event.llm_score is not None:
                    seconds = [candidate.start, *captions.values()]
                    self._windows[candidate] = Window(seconds, [], captions, score=event.llm_score)
        if self._windows:
            self._stages |= {name: earlier.stages[name] for name in ("captions", "llm")}
            self._generators = {name: earlier.models[name] for name in ("captioner", "llm")}

    def report(self) -> Report:
        features, policy = self.scan.features, self.scorer.policy
        track = self.scores.fused.max(axis=0)
        events = [self.event(candidate, track) for candidate in self.candidates]
        if self._options.key_frames:
            for key_frame in (frame for event in events for frame in event.key_frames):
                self._save(key_frame, Path(self._options.key_frames))
        return Report(
            source=self.source,
            duration_s=features.duration_s,
            verdict=verdict_of(events, fully_examined=not features.gaps),
            score=float(track.max()),
            summary=summarise(events, features, self.scorer.matcher),
            events=events,
            unexamined=features.gaps,
            sounds=self.grounder.sounds,
            transcript=features.transcript,
            timeline=timeline_of(track, features),
            stages=self._stages,
            labels=[label.name for label in self.scores.policy.labels],
            models=self._model_names(),
            prompts=prompts_digest(),
            policy=policy.digest,
        )

    def event(self, candidate: Candidate, track: np.ndarray | None = None) -> Event:
        """Where the LLM raises the event, `track` is raised with it."""
        window = self._windows.get(candidate)
        if window and window.score is not None and self._options.llm_weight:
            own = combine(np.array(candidate.track), window.score, self._options.llm_weight)
            candidate = rejudged(candidate, own, self.scores)
            if track is not None:
                np.maximum(track[candidate.seconds], own, out=track[candidate.seconds])
        event = self.grounder.explain(candidate, window)
        event.llm_score = None if window is None or window.score is None else round(window.score, 4)
        return event

    def _save(self, key_frame: KeyFrame, folder: Path) -> None:
        image = self.scan.image_at(key_frame.time_s)
        stem = re.sub(r"[^\w-]", "_", Path(self.source).stem)[:40]
        path = folder / f"{stem}-{key_frame.time_s:.2f}s-{digest(self.source, key_frame.region)[:8]}.jpg"
        write_whole(path, to_jpeg(mark(image, key_frame.region)))
        key_frame.path = str(path)

    def _model_names(self) -> dict[str, str]:
        models, head, features = self.scorer.models, self.scorer.head, self.scan.features
        names = {
            "vision": f"{models.vision.checkpoint} ({models.vision.precision})",
            "head": head.digest if head else "zero-shot",
        }
        if features.sound.size:
            names["sound"] = str(models.sound.checkpoint)
        if features.stages["speech"].status == "ran":
            names["speech"] = self._options.speech_model
        if features.transcript:
            names["sentences"] = self._options.sentence_model
        return names | self._generators
