"""A library as a record: items, revisions, decisions, policy versions and retention."""

import csv
import json
import shutil
import sqlite3
import sys
from datetime import UTC, datetime, timedelta

import pytest

import mmvad
from mmvad.errors import DecisionConflict, ItemConflict, LibraryError, PolicyConflict, UsageError
from mmvad.library import removal
from tests import footage

FLOWER = "an orange flower"


def uploaded(library, path, labels=(), **about):
    *_, (item, _) = library.add_upload(path, labels, **about)
    return item


def labels(library, item):
    return {event.label for event in library.report(item.id).events}


def exported(library, tmp_path, item):
    library.export(tmp_path / "out.jsonl")
    lines = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    return next(line for line in lines if line["video_id"] == item)


def without(policy, name):
    return policy.model_copy(update={"labels": tuple(one for one in policy.labels if one.name != name)})


def footage_of(library):
    return sorted(path.name for path in (library.folder / "media").rglob("*") if path.is_file())


def test_two_users_uploads_of_the_same_bytes_are_two_cases(library, clips, tmp_path, monkeypatch):
    monkeypatch.setattr(mmvad.Analyzer, "scan", None)
    names = ("first-user.mp4", "second-user.mp4")
    first, second = (uploaded(library, shutil.copy(clips / "fire.mp4", tmp_path / name)) for name in names)
    library.decide(first.id, "dismiss", "reviewer 1")
    assert (library.video(second.id).verdict, library.video(second.id).decision) == ("flag", None)
    assert [exported(library, tmp_path, one.id)["source"] for one in (first, second)] == [first.source, second.source]
    assert {first.id, second.id} <= {hit.video_id for hit in library.search("fires")}
    assert library.remove("first-user.mp4") == 1 and footage_of(library) == ["second-user.mp4"]
    assert b"first-user" not in (library.folder / "library.sqlite").read_bytes()
    assert labels(library, second) == {"fire"} and library.thumbnail(second.id, 5)


def test_a_name_that_several_uploads_share_is_refused(library, clips):
    first, second = (uploaded(library, clips / "fire.mp4", uploader=name) for name in ("user 1", "user 2"))
    with pytest.raises(LibraryError, match="several videos"):
        library.remove("fire.mp4")
    assert library.remove("temple.mp4") == 0  # An indexed file goes only by its path.
    assert library.remove(first.source) == 1 and library.video("fire.mp4") == second


def test_a_platforms_id_is_one_case(library, clips):
    item = uploaded(library, clips / "fire.mp4", external_id="post 1", metadata={"views": 3})
    assert uploaded(library, clips / "fire.mp4", external_id="post 1") == item == library.video("post 1")
    with pytest.raises(ItemConflict):
        library.submit(clips / "temple.mp4", external_id="post 1")
    with pytest.raises(UsageError, match="JSON object"):
        library.submit(clips / "temple.mp4", metadata={"at": object()})
    assert item.metadata == {"views": 3} and footage_of(library) == ["fire.mp4"] and not library.jobs()


def test_a_moved_file_and_a_moved_library_keep_their_cases(library, clips, tmp_path):
    [added] = library.add(shutil.copy(clips / "fire.mp4", tmp_path / "a.mp4"))
    [moved] = library.add((tmp_path / "a.mp4").rename(tmp_path / "b.mp4"))
    assert moved.video_id == added.video_id and library.video(moved.video_id).source == str(tmp_path / "b.mp4")
    item = uploaded(library, footage.write(tmp_path / "new.mp4", footage.fire(2)))
    elsewhere = mmvad.Library(library.folder.rename(tmp_path / "elsewhere"))
    assert elsewhere.file(item.id) == elsewhere.video(item.id).source
    assert elsewhere.remove(elsewhere.file(item.id)) == 1 and footage_of(elsewhere) == []


def test_uploading_again_with_another_label_keeps_the_confirmed_event(library, clips):
    item = uploaded(library, clips / "flower.mp4", [FLOWER])
    library.decide(item.id, "confirm", "reviewer 1")
    again = uploaded(library, clips / "flower.mp4", ["a cat"])
    assert (again.id, again.labels, again.decision) == (item.id, [FLOWER, "a cat"], "confirm")
    assert labels(library, again) == {FLOWER} and library.report(clips / "flower.mp4").verdict == "clear"


def test_a_dismissal_does_not_cover_an_event_that_comes_later(library, clips, quick):
    item = library.video(clips / "flower.mp4")
    library.decide(item.id, "dismiss", "reviewer 1")
    library.rescore(quick.policy.with_labels(FLOWER))
    assert item.id in [one.id for one in library.videos(decision="none")] and not list(library.decided())
    assert library.video(item.id).reopened == "new event"
    with pytest.raises(DecisionConflict, match="newer report"):
        library.decide(item.id, "dismiss", "reviewer 2", revision=item.revision)
    library.restore_policy(1)
    assert library.video(item.id).decision == "dismiss"


def test_an_export_shows_what_each_moderator_saw(library, clips, quick, tmp_path):
    item = library.video(clips / "fire.mp4").id
    first = library.decide(item, "dismiss", "reviewer 1")
    library.decide(item, "confirm", "reviewer 2", replaces=first.id)
    library.rescore(without(quick.policy, "fire").model_copy(update={"sensitivity": 0}))
    line = exported(library, tmp_path, item)
    assert (line["verdict"], line["events"][0]["label"], line["current_verdict"]) == ("flag", "fire", "clear")
    assert [(one["action"], one["revision"], one["policy_version"]) for one in line["history"]] == [
        ("dismiss", 1, 1),
        ("confirm", 1, 1),
    ]
    assert [one.id for one in library.videos(label="fire")] == [item]
    assert [example.labels for example, _ in library.decided()] == [("fire",)]
    library.export(tmp_path / "out.csv", "csv", label="fire")
    [row] = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert (row["label"], row["event_decision"]) == ("fire", "accept") and "dismiss by reviewer 1" in row["history"]
    with pytest.raises(sqlite3.IntegrityError):
        library._store.rows("UPDATE decisions SET moderator = 'another'")


def test_single_events_can_be_rejected(library, clips):
    item = uploaded(library, clips / "fire.mp4", [FLOWER])
    ids = {event.label: event.id for event in library.report(item.id).events}
    for action, events in [("confirm", dict.fromkeys(ids.values(), "reject")), ("dismiss", {ids["fire"]: "accept"})]:
        with pytest.raises(UsageError, match="Confirm a video"):
            library.decide(item.id, action, "reviewer 1", events=events)
    made = library.decide(item.id, "confirm", "reviewer 1", events={ids[FLOWER]: "reject"})
    assert (made.accepted, made.rejected) == ([ids["fire"]], [ids[FLOWER]])
    assert [example.labels for example, _ in library.decided()] == [("fire",)]


def test_an_appeal_goes_to_another_moderator(library, clips):
    item = library.video(clips / "fire.mp4").id
    with pytest.raises(LibraryError, match="still open"):
        library.appeal(item, "the uploader")
    library.decide(item, "confirm", "Reviewer 1")
    appeal = library.appeal(item, "the uploader")
    assert [one.id for one in library.videos(decision="appeal")] == [item] and library.count(decision="none") == 4
    for again in (
        lambda: library.decide(item, "confirm", "reviewer 1 "),
        lambda: library.undo(appeal.id, "reviewer 1"),
    ):
        with pytest.raises(DecisionConflict, match="another moderator"):
            again()
    library.decide(item, "dismiss", "reviewer 2")
    assert [one.action for one in library.decisions(item)] == ["confirm", "appeal", "dismiss"]


@pytest.mark.usefixtures("loaded_models")
def test_a_saved_policy_outlasts_other_processes_and_restarts(library, quick, tmp_path, caplog):
    (tmp_path / "policy.yaml").write_text("- fire\n- fight")
    serving = mmvad.Library(library.folder, policy=tmp_path / "policy.yaml")
    serving.submit(tmp_path / "policy.yaml")
    watching = mmvad.Library(library.folder, sensitivity=0.9)
    saved = serving.save_policy(serving.analyzer.policy.with_labels("a dog"), author="a lead", replaces=2)
    with pytest.raises(PolicyConflict, match="a lead"):
        serving.save_policy(quick.policy, replaces=2)
    restarted = mmvad.Library(library.folder, policy=tmp_path / "policy.yaml")
    for other in (library, watching, restarted):
        other.submit(tmp_path / "policy.yaml")
        assert other.analyzer.policy == saved.policy
    assert library.policies()[-1] == saved and caplog.text.count("not applied, since version 3 (save by a lead") == 3
    assert "+- name: a dog" in library.compare_policies(2, 3)
    for options in ({"labels": ["a cat"]}, {"policy": tmp_path / "policy.yaml"}):
        mmvad.Library(library.folder, **options).submit(tmp_path / "policy.yaml")
    assert [one.name for one in library.analyzer.policy.labels] == ["fire", "fight", "a dog", "a cat"]


def test_a_policy_that_is_saved_during_an_analysis_applies_to_it(library, quick, tmp_path):
    def save(stage, share):
        if stage == "scanning":
            mmvad.Library(library.folder).save_policy(quick.policy.with_labels(FLOWER))

    clip = footage.write(tmp_path / "new.mp4", footage.pan("flower", 2, seed=7))
    *_, (item, report) = library.add_upload(clip, progress=save)
    assert [one.label for one in report.events] == [FLOWER]
    assert [one.policy_version for one in library.revisions(item.id)] == [1, 2]


def test_a_signal_that_one_case_gains_reaches_the_others(variant, quick, tmp_path):
    clip = footage.write(tmp_path / "a.wav", None, footage.speech("I will kill you.", tmp_path))
    library = mmvad.Library(tmp_path / "library")
    library.analyzer = variant(speech=False)
    assert library.add(clip)[0].verdict == "clear"
    library.analyzer = quick
    library.add(shutil.copy(clip, tmp_path / "b.wav"))
    assert [one.verdict for one in library.videos()] == ["review", "review"]


def test_a_removal_that_is_cut_short_is_finished_at_the_next_opening(library, clips, monkeypatch):
    uploaded(library, clips / "fire.mp4")
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(removal, "_delete", sys.exit)
        library.remove("fire.mp4")
    assert footage_of(library) == ["fire.mp4"]
    assert footage_of(mmvad.Library(library.folder)) == []


def test_footage_and_cases_expire_unless_they_are_on_hold(library, quick, tmp_path):
    old, older, held, new = (
        uploaded(library, footage.write(tmp_path / f"{seed}.mp4", footage.fire(2, seed))) for seed in range(4)
    )
    for item, days in ((old, 40), (older, 400), (held, 400)):
        then = (datetime.now(UTC) - timedelta(days)).isoformat(timespec="seconds")
        library._store.update("items", item.id, added_at=then, footage_at=then)
    library.hold(held.id)
    assert library.expire() == (0, 0)
    library.configure(keep_footage_days=30, keep_cases_days=365)
    assert library.expire() == (1, 1)
    assert footage_of(library) == ["2.mp4", "3.mp4"] and len(library) == 7
    assert [bool(library.thumbnail(one.id, 0)) for one in (old, older, held, new)] == [False, False, True, True]
    library.rescore(quick.policy.with_labels("a cat"))
    assert library.report(old.id).verdict == "flag" and library.file(old.id) is None
    with pytest.raises(LibraryError, match="on hold"):
        library.remove(held.id)


def test_footage_that_comes_back_after_expiring_is_verified_and_shown(library, quick, tmp_path):
    clip = footage.write(tmp_path / "new.mp4", footage.pan("flower", 2, seed=7))
    item = uploaded(library, clip)
    library._store.update("items", item.id, footage_at="2000")
    library.configure(keep_footage_days=1)
    library.expire()
    library.rescore(quick.policy.with_labels(FLOWER))
    assert library.video(item.id).verdict == "review"
    again = uploaded(library, clip, uploader="user 2")
    assert again.verdict == "flag" and library.thumbnail(again.id, 1)


def test_an_export_hides_no_new_event_behind_an_escalation(library, clips, quick, tmp_path):
    item = library.video(clips / "fire.mp4").id
    library.decide(item, "escalate", "reviewer 1")
    library.rescore(mmvad.Policy(labels=[FLOWER]))
    line = exported(library, tmp_path, item)
    assert [report["events"][0]["label"] for report in (line, line["decided_reports"]["1"])] == [FLOWER, "fire"]


def test_a_path_means_the_video_that_lies_there_now(library, clips, tmp_path):
    [old] = library.add(path := shutil.copy(clips / "fire.mp4", tmp_path / "a.mp4"))
    shutil.copy(clips / "temple.mp4", path)
    assert library.search_like(path)[0].source == str(clips / "temple.mp4")
    library.add(path)
    assert library.remove(path) == 1 and library.video(path) == library.video(f"id:{old.video_id}")


def test_a_librarys_own_files_are_known_by_any_path(library, clips, tmp_path):
    item = uploaded(library, clips / "fire.mp4")
    (link := tmp_path / "link").symlink_to(library.folder)
    shutil.copy(clips / "temple.mp4", link / "stray.mp4")
    with pytest.raises(UsageError, match="own folder"):
        library.export(link / "library.sqlite")
    assert [added.source for added in library.add(link)] == [str(link / "stray.mp4")]
    assert library.remove(item.source.replace(str(library.folder), str(link))) == 1
