"""Run the captioner and the LLM over a video's candidate events."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mmvad.detect.descriptions import Matcher
from mmvad.detect.events import Candidate
from mmvad.errors import ReplyError
from mmvad.explain import lavad
from mmvad.explain.grounding import Grounder
from mmvad.models.loaded import Models
from mmvad.report import Stage
from mmvad.scan import Scan, Stopwatch


def run_models(
    candidates: list[Candidate],
    scan: Scan,
    grounder: Grounder,
    matcher: Matcher,
    models: Models,
    on_step: Callable[[float], None],
) -> tuple[dict[Candidate, lavad.Window], dict[str, Stage]]:
    """A model's first failure ends its stage; the events keep their scores and their written evidence."""
    most_events, frame_count = (20, 3) if models.captioner.is_quick else (4, 1)
    chosen = sorted(candidates, key=lambda candidate: -candidate.score)[:most_events]
    windows = {
        one: lavad.Window(grounder.frame_seconds(one, frame_count) if one.is_seen else [], grounder.heard_notes(one))
        for one in chosen
    }
    stopwatch, stages = Stopwatch(), {}
    note = f"on the {most_events} strongest events" if len(candidates) > most_events else None

    @contextmanager
    def stage(name: str) -> Iterator[None]:
        try:
            with stopwatch.timing(name):
                yield
            stages[name] = Stage(status="ran", reason=note, time_s=stopwatch.spent_s[name])
        except ReplyError as error:
            stages[name] = Stage(status="failed", reason=str(error), time_s=stopwatch.spent_s[name])

    with stage("captions"):
        for done, (candidate, window) in enumerate(windows.items()):
            on_step(done / (2 * len(windows)))
            lavad.caption(window, scan, models, grounder.is_in_region(candidate, grounder.strongest_seconds(candidate)))
    with stage("llm"):
        pool = list({text: None for window in windows.values() for text in window.captions})
        for done, (candidate, window) in enumerate(windows.items(), len(windows)):
            on_step(done / (2 * len(windows)))
            seconds = grounder.frame_seconds(candidate, 4) if candidate.is_seen else []
            lavad.summarise_and_score(window, seconds, pool, scan, matcher, models)
    lavad.refine(list(windows.values()), scan, models)
    return windows, stages
