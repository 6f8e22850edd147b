"""What each release stored still opens, whole.

Each archive in `released/` was written by that release, from `footage.py`'s generated clips. Never rewrite one.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import mmvad
from mmvad.signals.scanner import still_needed
from tests import footage

ARCHIVES = sorted((Path(__file__).parent / "released").glob("*.zip"))


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.stem)
def stored(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    return tmp_path


def reports_in(path):
    return [mmvad.Report.from_json(line) for line in path.read_text().splitlines()]


def test_a_library_keeps_its_reports_decisions_and_settings(stored, clips):
    library = mmvad.Library(stored / "library", create=False, explain=False)
    assert [library.report(video.id) for video in library.videos()] == reports_in(stored / "reports.jsonl")
    fire, flower, _, words = library.videos()
    assert [hit.video_id for hit in library.search("who mentions an elephant")] == [words.id]
    assert (library.analyzer.policy.sensitivity, library.analyzer.policy.labels[-1].name) == (0.55, "a dog")

    old_id = library.report(fire.id).events[-1].id
    assert library.add(clips / "temple.mp4")[0].verdict == "clear"  # This scores the stored videos again.
    burning = library.report(fire.id).events[-1]
    assert "A fire burns in the center of a building" in burning.explanation and burning.llm_score == 0.3089
    assert burning.id == old_id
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


def test_stored_videos_are_whole_and_their_copies_known(stored):
    library = mmvad.Library(stored / "library", create=False, explain=False)
    for video in library.videos(verdict=["flag", "clear"]):
        models = {name: signal.model for name, signal in library.observations(video.id).signals.items()}
        assert {one.name for one in still_needed(library.analyzer.extractors(), models)} == {"screen_text", "subtitles"}
    fire = library.videos()[0]
    assert library.ask(fire.id, "When does the fire start?").answered
    frames = footage.pan("china", 2) + footage.fire(2)
    [added] = library.add(footage.write(stored / "copy.avi", frames, codec="mpeg4"))
    assert "escalated by reviewer 1" in added.copy_of[0]


def test_a_transcript_is_kept_even_where_the_library_had_not_asked_for_one(stored):
    """As with clips that `watch` saved under other options than the library's."""
    with closing(sqlite3.connect(stored / "library" / "library.sqlite")) as db, db:
        db.execute("UPDATE videos SET scanned_with = ''")
    library = mmvad.Library(stored / "library", explain=False)
    library.rescore()
    assert any("elephant" in said.text for one in library.videos() for said in library.report(one.id).transcript)


@pytest.mark.parametrize("is_default", [True, False])
def test_the_old_default_labels_gain_threat_and_others_stay(stored, is_default):
    with closing(sqlite3.connect(stored / "library" / "library.sqlite")) as db, db:
        policy = json.loads(db.execute("SELECT value FROM settings WHERE name = 'policy'").fetchone()[0])
        policy["labels"] = policy["labels"][: 12 if is_default else None]
        db.execute("UPDATE settings SET value = ? WHERE name = 'policy'", (json.dumps(policy),))
    policy = mmvad.Library(stored / "library", explain=False).analyzer.policy
    assert (policy.sensitivity, bool(policy.label_called("threat"))) == (0.55, is_default)
    assert policy.labels[-1].name == ("code 7" if is_default else "a dog")


def test_each_name_of_a_video_becomes_a_case_and_uploads_are_found_where_the_library_now_is(stored):
    with closing(sqlite3.connect(stored / "library" / "library.sqlite")) as db, db:
        video, content = db.execute("SELECT id, content FROM videos WHERE decision = 'escalate'").fetchone()
        upload = Path("media", content[-16:], "upload.mp4")
        db.execute("INSERT INTO sources VALUES (?, ?, '')", (bytes("/where/it/was" / upload), video))
        db.execute("UPDATE videos SET decision = 'dismiss'")
        db.execute("UPDATE decisions SET action = 'dismiss', events = '[]' WHERE action = 'escalate'")
    (kept := stored / "library" / upload).parent.mkdir(parents=True)
    kept.write_bytes(b"footage")
    library = mmvad.Library(stored / "library", explain=False)
    assert library.file("upload.mp4") == str(kept) and library.video("upload.mp4").id != video
    # It was dismissed before a label flagged it.
    assert library.video(video).reopened == "new event" and library.decisions(video)[0].revision is None
    assert len(library.decisions("upload.mp4")) == 2
    assert library.remove("upload.mp4") == 1 and not kept.exists() and library.thumbnail(video, 3)
    assert library._store.rows("PRAGMA foreign_key_check") == []


def test_a_migration_that_fails_changes_nothing(stored, monkeypatch):
    before = (stored / "library" / "library.sqlite").read_bytes()
    monkeypatch.setattr("mmvad.library.migration._generated", lambda report: [] if report.events else 1 / 0)
    with pytest.raises(ZeroDivisionError):
        mmvad.Library(stored / "library")
    assert (stored / "library" / "library.sqlite").read_bytes() == before


def gist(report):
    """A scene's anomaly keeps its very words; other events are told anew."""
    return [
        (one.label, one.start_s, one.end_s, one.verdict, one.label == "unusual" and one.explanation)
        for one in report.events
    ]


@pytest.mark.parametrize("stored", ARCHIVES[1:], indirect=True, ids=lambda archive: archive.stem)
def test_a_cameras_library_keeps_its_anomalies_and_opens_with_a_misspelt_sound(stored):
    library = mmvad.Library(stored / "camera", create=False, explain=False)
    assert library.rescore() == 2
    for video, old in zip(library.videos(), reports_in(stored / "camera.jsonl"), strict=True):
        assert sorted(gist(library.report(video.id))) == sorted(gist(old))
    assert library.analyzer.policy.labels[0].sounds == ("siren", "sirne")
    assert library.rescore(library.analyzer.policy.with_labels("a dog")) == 2


@pytest.mark.parametrize("stored", ARCHIVES[1:], indirect=True, ids=lambda archive: archive.stem)
def test_policies_and_heads_score_as_they_did(stored, variant):
    clip = footage.write(stored / "clip.mp4", footage.pan("flower", 2) + footage.pan("china", 2) + footage.fire(2))
    edited = mmvad.Policy.from_yaml((stored / "edited.yaml").read_text().replace(", sirne", ""))
    options = ({"policy": stored / "policy.yaml"}, {"policy": edited}, {"head": stored / "head.safetensors"})
    for option, old in zip(options, reports_in(stored / "judged.jsonl"), strict=True):
        new = variant(**option).analyze(clip)
        assert [(one.label, one.verdict) for one in new.events] == [(one.label, one.verdict) for one in old.events]
        assert [one.score for one in new.events] == pytest.approx([one.score for one in old.events], abs=0.05)


def test_a_policy_and_a_head_still_judge(stored, variant):
    clip = footage.write(stored / "clip.mp4", footage.pan("flower", 2) + footage.pan("china", 2) + footage.fire(2))
    reports = [
        variant(**options).analyze(clip)
        for options in ({"policy": stored / "policy.yaml"}, {"head": stored / "head.safetensors"})
    ]
    assert [(report.events[0].label, report.events[0].start_s) for report in reports] == [("fire", 4), ("code 7", 0)]


def test_a_label_that_a_head_was_trained_on_can_be_renamed(stored, variant, clips):
    policy = mmvad.Policy.from_yaml("labels: [{name: flowers in the lobby, category: code 7}]")
    report = variant(head=stored / "head.safetensors", policy=policy).analyze(clips / "flower.mp4")
    assert (report.labels, report.verdict) == (["flowers in the lobby"], "flag")


def test_a_scene_still_knows_its_normal(stored, variant):
    analyzer = variant(scene=stored / "scene.yaml")
    calm, runner = (
        analyzer.analyze(footage.write(stored / "walk.mp4", footage.walkway(8, 10, start))) for start in (None, 4)
    )
    assert [[one.start_s for one in report.events if one.label == "unusual"] for report in (calm, runner)] == [[], [4]]
