"""What must hold for any timestamps, and after any sequence of work on a library."""

import json
import shutil
import tempfile
from contextlib import nullcontext
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import accumulate, pairwise
from pathlib import Path

import av
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

import mmvad
from mmvad.errors import LibraryError
from tests import footage
from tests.pipeline import report_of


@settings(max_examples=30)
@given(
    steps_ms=st.lists(st.sampled_from([1, 17, 40, 125, 199, 500, 999, 1000, 4321]), min_size=8, max_size=16),
    first_ms=st.sampled_from([0, 1400, 3_600_000]),
    suffix=st.sampled_from(["mkv", "mp4"]),
)
def test_the_timeline_covers_a_video_with_any_timestamps(quick, tmp_path_factory, steps_ms, first_ms, suffix):
    path, image = tmp_path_factory.getbasetemp() / f"timed.{suffix}", footage.pan("flower", 1)[0]
    with av.open(str(path), "w") as out:
        stream = out.add_stream("libx264", 25, {"preset": "ultrafast"}, width=480, height=320)
        stream.cctx.time_base = Fraction(1, 1000)
        for stamp in accumulate(steps_ms, initial=first_ms):
            frame = av.VideoFrame.from_ndarray(image, "rgb24")
            frame.pts, frame.time_base = stamp, Fraction(1, 1000)
            out.mux(stream.encode(frame))
        out.mux(stream.encode(None))
    scan = quick.scan(path)
    report = report_of(quick, scan)
    timeline = report.timeline
    assert report.verdict == "clear", report.summary
    assert (timeline[0].start_s, timeline[-1].end_s) == (0, report.duration_s)
    assert all(one.start_s < one.end_s == following.start_s for one, following in pairwise(timeline))
    assert sum(steps_ms) <= report.duration_s * 1000 + 1 <= sum(steps_ms) + max([40, *steps_ms]) + 2
    assert (scan.observations["picture"].row_by_second(len(timeline)) >= 0).all()


@pytest.fixture(scope="module")
def videos(tmp_path_factory, quick):
    """Three short files, whose scans are remembered."""
    folder = tmp_path_factory.mktemp("videos")
    frames = {"fire": footage.fire(2), "flower": footage.pan("flower", 2), "temple": footage.pan("china", 2)}
    paths = {name: footage.write(folder / f"{name}.mp4", images) for name, images in frames.items()}
    return paths, {path.read_bytes(): quick.scan(path, thumbnails=True) for path in paths.values()}


@dataclass
class Case:
    video: str
    labels: set[str] = field(default_factory=set)
    in_effect: list = field(default_factory=list)
    made: dict = field(default_factory=dict)
    """By decision: the labels that the moderator saw."""
    on_hold: bool = False


def test_a_library_agrees_with_a_plain_model_of_it(quick, videos, monkeypatch):
    paths, scans = videos
    monkeypatch.setattr(mmvad.Analyzer, "scan", lambda _, path, *__, **___: scans[Path(path).read_bytes()])
    names, flower = st.sampled_from(sorted(paths)), "an orange flower"
    shows = {"fire": "fire", "flower": flower, "temple": None}

    class Work(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.folder = Path(tempfile.mkdtemp())
            self.cases, self.ids, self.policy = {}, {}, {"fire"}
            self.reopen()
            self.library.rescore()

        def teardown(self):
            shutil.rmtree(self.folder)

        def found(self, case):
            return {shows[case.video]} & (self.policy | case.labels)

        def standing(self, case):
            last = case.in_effect[-1] if case.in_effect else None
            covers = last and (last.action == "escalate" or self.found(case) <= case.made[last.id])
            return last if covers and last.action != "appeal" else None

        def is_barred(self, case, moderator):
            appealed = [one for one, following in pairwise(case.in_effect) if following.action == "appeal"]
            return bool(appealed) and appealed[-1].moderator == moderator

        def note(self, key, item, name):
            assert self.ids.setdefault(key, item) == item and list(self.ids.values()).count(item) == 1
            return self.cases.setdefault(item, Case(name))

        @rule()
        def reopen(self):
            """With the same policy option as ever."""
            self.library = mmvad.Library(self.folder / "library")
            self.library.analyzer = quick.with_policy(mmvad.Policy.from_yaml("- fire"))

        @rule(name=names, place=st.sampled_from(["a.mp4", "b.mp4", "-c: \u00e9.mp4"]))
        def add(self, name, place):
            """The same content at another path, or other content at the same path."""
            is_known = any(case.video == name for case in self.cases.values())
            [added] = self.library.add(shutil.copy(paths[name], self.folder / place))
            assert is_known or added.outcome == "analysed"
            self.note((name, place), added.video_id, name)

        @rule(name=names, user=st.sampled_from("xy"), label=st.sampled_from([flower, "a cat"]), is_cut=st.booleans())
        def upload(self, name, user, label, is_cut):
            item = self.library.submit(paths[name], label, uploader=user)
            if is_cut:
                self.library._store.rows("UPDATE jobs SET status = 'running'")
                self.reopen()
            self.library.work()
            self.note((name, user), item.id, name).labels.add(label)

        @precondition(lambda self: self.cases)
        @rule(
            data=st.data(),
            action=st.sampled_from(["confirm", "dismiss", "escalate", "appeal", "undo"]),
            moderator=st.sampled_from("12"),
            has_looked=st.booleans(),
        )
        def decide(self, data, action, moderator, has_looked):
            case = self.cases[item := data.draw(st.sampled_from(sorted(self.cases)))]
            standing, is_barred = self.standing(case), self.is_barred(case, moderator)
            if action == "undo":
                with refused_if(is_barred or not case.in_effect):
                    self.library.undo(case.in_effect[-1].id if case.in_effect else 0, moderator)
                    case.in_effect.pop()
                return
            is_open = not standing or standing.action == "escalate"
            with refused_if(is_open if action == "appeal" else is_barred or (standing and not has_looked)):
                if action == "appeal":
                    made = self.library.appeal(item, "the uploader")
                else:
                    replaces = standing.id if standing and has_looked else None
                    made = self.library.decide(item, action, moderator, replaces=replaces)
                case.in_effect.append(made)
                case.made[made.id] = self.found(case)

        @precondition(lambda self: self.cases)
        @rule(data=st.data(), toggles_hold=st.booleans())
        def remove_or_hold(self, data, toggles_hold):
            case = self.cases[item := data.draw(st.sampled_from(sorted(self.cases)))]
            if toggles_hold:
                case.on_hold = not case.on_hold
                self.library.hold(item, case.on_hold)
                return
            with refused_if(case.on_hold):
                assert self.library.remove(item) == 1
                del self.cases[item]
                self.ids = {key: one for key, one in self.ids.items() if one != item}

        @rule(labels=st.sets(st.sampled_from(["fire", flower])))
        def save_a_policy_elsewhere(self, labels):
            self.policy = labels
            mmvad.Library(self.library.folder).save_policy(mmvad.Policy(labels=["a cat", *sorted(labels)]))
            self.library.rescore()

        @invariant()
        def agrees(self):
            self.library.export(self.folder / "out.jsonl")
            lines = [json.loads(line) for line in (self.folder / "out.jsonl").read_text().splitlines()]
            assert sorted(line["video_id"] for line in lines) == sorted(self.cases)
            for line in lines:
                case = self.cases[line["video_id"]]
                assert labels_in(self.library.report(line["video_id"]).model_dump()) == self.found(case)
                assert (line["decision"] or {}).get("id") == getattr(self.standing(case), "id", None)
                seen = {one["id"]: labels_in(line["decided_reports"][str(one["revision"])]) for one in line["history"]}
                assert seen == case.made
            uploads = [key for key in self.ids if key[1] in "xy"]
            assert len(list(self.library.folder.glob("media/*/*"))) == len(uploads) and not self.library.jobs()

    monkeypatch.setattr("mmvad.analyzer.Models", lambda _: quick.models)
    run_state_machine_as_test(Work, settings=settings(max_examples=20, stateful_step_count=25))


def refused_if(is_wrong):
    return pytest.raises(LibraryError) if is_wrong else nullcontext()


def labels_in(report):
    return {event["label"] for event in report["events"]}
