"""What each release stored still opens, whole.

Each archive in `released/` was written by that release, from `footage.py`'s generated clips. Never rewrite one.
"""

import shutil
from pathlib import Path

import pytest

import mmvad
from tests import footage

ARCHIVES = sorted((Path(__file__).parent / "released").glob("*.zip"))


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.stem)
def stored(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    return tmp_path


def test_a_library_keeps_its_reports_decisions_and_settings(stored, clips):
    library = mmvad.Library(stored / "library", create=False, explain=False)
    exported = [mmvad.Report.from_json(line) for line in (stored / "reports.jsonl").read_text().splitlines()]
    assert [library.report(video.id) for video in library.videos()] == exported
    fire, flower, _, words = library.videos()
    assert (library.analyzer.policy.sensitivity, library.analyzer.policy.labels[-1].name) == (0.55, "a dog")

    assert library.add(clips / "temple.mp4")[0].verdict == "clear"  # This scores the stored videos again.
    burning = library.report(fire.id).events[-1]
    assert "a fire burns in the center of a building" in burning.explanation and burning.llm_score == 0.3089
    assert [(one.action, one.note, one.undone_by) for one in library.decisions(fire.id)] == [
        ("escalate", "caf\u00e9 on fire", None),
        ("dismiss", "", "reviewer 2"),
    ]
    assert [[event.label for event in library.report(one.id).events] for one in (fire, flower)] == [
        ["fire"],
        ["code 7"],
    ]
    assert [library.search(query)[0].video_id for query in ("fires", "purple elephant")] == [fire.id, words.id]
    assert library.search_like(footage.write(stored / "tune.wav", None, footage.music(2)))[0].video_id == flower.id
    assert library.thumbnail(fire.id, 3).startswith(b"\xff\xd8")


def test_a_policy_and_a_head_still_judge(stored, variant):
    clip = footage.write(stored / "clip.mp4", footage.pan("flower", 2) + footage.pan("china", 2) + footage.fire(2))
    reports = [
        variant(**options).analyze(clip)
        for options in ({"policy": stored / "policy.yaml"}, {"head": stored / "head.safetensors"})
    ]
    assert [(report.events[0].label, report.events[0].start_s) for report in reports] == [("fire", 4), ("code 7", 0)]


def test_a_scene_still_knows_its_normal(stored, variant):
    analyzer = variant(scene=stored / "scene.yaml")
    calm, runner = (
        analyzer.analyze(footage.write(stored / "walk.mp4", footage.walkway(8, 10, start))) for start in (None, 4)
    )
    assert [[one.start_s for one in report.events if one.label == "unusual"] for report in (calm, runner)] == [[], [4]]
