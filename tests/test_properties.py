"""What must hold for any timestamps, and after any sequence of work on a library."""

import shutil
import tempfile
from fractions import Fraction
from itertools import accumulate, pairwise
from pathlib import Path

import av
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

import mmvad
from mmvad.errors import DecisionConflict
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


def test_a_library_agrees_with_a_plain_model_of_it(quick, videos, monkeypatch):
    paths, scans = videos
    monkeypatch.setattr(mmvad.Analyzer, "scan", lambda _, path, *__, **___: scans[Path(path).read_bytes()])
    names = st.sampled_from(sorted(paths))

    class Work(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.folder = Path(tempfile.mkdtemp())
            self.ids, self.standing, self.made = {}, {}, {}
            self.reopen()

        def teardown(self):
            shutil.rmtree(self.folder)

        @rule()
        def reopen(self):
            self.library = mmvad.Library(self.folder / "library")
            self.library.analyzer = quick

        @rule(name=names, place=st.sampled_from(["a.mp4", "b.mp4", "-c: \u00e9.mp4"]))
        def add(self, name, place):
            """The same content at another path, or other content at the same path."""
            [added] = self.library.add(shutil.copy(paths[name], self.folder / place))
            assert added.outcome == ("known" if name in self.ids else "analysed")
            assert self.ids.setdefault(name, added.video_id) == added.video_id

        @precondition(lambda self: self.ids)
        @rule(data=st.data(), action=st.sampled_from(["confirm", "dismiss", "escalate"]), has_looked=st.booleans())
        def decide(self, data, action, has_looked):
            video = self.ids[data.draw(st.sampled_from(sorted(self.ids)))]
            standing = self.standing.setdefault(video, [])
            if standing and not has_looked:
                with pytest.raises(DecisionConflict):
                    self.library.decide(video, action, "reviewer 2")
                return
            standing.append(self.library.decide(video, action, "reviewer 1", replaces=standing and standing[-1].id))
            self.made[video] = self.made.get(video, 0) + 1

        @precondition(lambda self: any(self.standing.values()))
        @rule()
        def undo(self):
            self.library.undo(next(filter(None, self.standing.values())).pop().id, "reviewer 1")

        @rule(name=names)
        def remove(self, name):
            video = self.ids.pop(name, -1)
            self.standing.pop(video, None)
            assert self.library.remove(video) == (video != -1)

        @rule(sensitivity=st.sampled_from([0.4, 0.5]))
        def change_the_policy(self, sensitivity):
            self.library.rescore(quick.policy.model_copy(update={"sensitivity": sensitivity}))

        @invariant()
        def agrees(self):
            expected = {
                video: (
                    "flag" if name == "fire" else "clear",
                    standing[-1].action if (standing := self.standing.get(video)) else None,
                    self.made.get(video, 0),
                )
                for name, video in self.ids.items()
            }
            stored = {
                one.id: (one.verdict, one.decision, len(self.library.decisions(one.id)))
                for one in self.library.videos()
            }
            assert stored == expected
            assert [hit.video_id for hit in self.library.search("fire")] == [
                video for name, video in self.ids.items() if name == "fire"
            ]

    run_state_machine_as_test(Work, settings=settings(max_examples=25, stateful_step_count=15))
