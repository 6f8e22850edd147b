import csv
import json
import shutil
import signal
import sqlite3
import subprocess
import sys

import cv2
import numpy as np
import pytest

import mmvad
from mmvad.errors import DecisionConflict, LibraryError
from mmvad.library import vectors
from mmvad.library.filters import Filters
from tests import footage


def test_done_work_is_not_repeated_for_moved_or_duplicate_files(library, clips, tmp_path, monkeypatch):
    monkeypatch.setattr(mmvad.Analyzer, "scan", None)
    library.decide(clips / "fire.mp4", "confirm", "reviewer 1")
    shutil.copy(clips / "fire.mp4", tmp_path / "again.mp4")
    added = library.add([clips, tmp_path / "again.mp4"])
    assert {one.outcome for one in added} == {"known"} and len(library) == 5
    assert "confirmed by reviewer 1" in added[-1].copy_of[0]


def test_a_changed_policy_is_rescored_without_the_footage(library, clips, monkeypatch):
    monkeypatch.setattr(mmvad.Analyzer, "scan", None)
    policy = mmvad.Policy.default().with_labels(["an orange flower"])
    assert {after.verdict != "clear" for _, after in library.preview(policy)} == {True}
    assert library.report(clips / "flower.mp4").verdict == "clear"
    assert library.rescore(policy) == 4
    assert library.report(clips / "flower.mp4").events[0].label == "an orange flower"
    assert mmvad.Library(library.folder).analyzer.policy == policy


def test_a_bad_file_is_recorded_and_tried_again(library, clips, tmp_path):
    (tmp_path / "bad.mp4").write_text("not a video")
    assert library.add(tmp_path / "bad.mp4")[0].outcome == "failed"
    assert [video.verdict for video in library.videos()] == ["flag", "error", "clear", "clear", "clear"]
    footage.write(tmp_path / "bad.mp4", footage.pan("china", 2, seed=9))
    assert library.add(tmp_path / "bad.mp4")[0].outcome == "analysed" and library.count(verdict="error") == 0


def test_a_trimmed_smaller_copy_is_pointed_out_but_a_similar_video_is_not(library, clips, tmp_path):
    library.decide(clips / "temple.mp4", "dismiss", "reviewer 1", note="only a temple")
    smaller = [cv2.resize(frame, (300, 200)) for frame in footage.pan("china", 6, seed=2)[13:]]
    copy, other = library.add(
        [
            footage.write(tmp_path / "copy.avi", smaller, codec="mpeg4"),
            footage.write(tmp_path / "other.mp4", footage.pan("china", 6, seed=3)),
        ]
    )
    assert "only a temple" in copy.copy_of[0] and other.copy_of == []


def test_decisions_are_kept_undone_and_never_overwritten(library, clips):
    video = clips / "fire.mp4"
    first = library.decide(video, "escalate", "reviewer 1")
    with pytest.raises(DecisionConflict, match="reviewer 1"):
        library.decide(video, "dismiss", "reviewer 2")
    second = library.decide(video, "relabel", "reviewer 2", label="explosion", replaces=first.id)
    assert [example.labels for example, _ in library.decided()] == [("explosion",)]
    assert library.undo(second.id, "reviewer 2").decision == "escalate"
    assert [one.undone_by for one in mmvad.Library(library.folder).decisions(video)] == [None, "reviewer 2"]


def test_removal_leaves_no_trace(library, original):
    library.decide(original / "words.wav", "dismiss", "reviewer 1", note="a private remark")
    assert library.remove("") == 0
    assert library.remove(original / "words.wav") == 1
    stored = b"".join(path.read_bytes() for path in library.folder.rglob("*") if path.is_file())
    assert not [trace for trace in (b"eleph", b"words.wav", b"private remark") if trace in stored]
    assert library.search("purple elephant", nearest=False) == []


def test_an_upload_is_explained_in_a_second_step_unless_it_was_removed_meanwhile(library, staged, tmp_path):
    library.analyzer = staged
    kept, removed = (
        library.add_upload(footage.write(tmp_path / f"{seed}.mp4", footage.fire(2, seed))) for seed in (1, 2)
    )
    (video, first), (_, explained) = kept
    assert (first.stages["story"].status, explained.stages["story"].status) == ("skipped", "ran")
    assert len(library.observations(video.id)["story"]) == 1
    library.remove(next(removed)[0].id)
    assert list(removed) == [] and len(library) == 5


def test_other_encoders_and_newer_formats_are_refused(library):
    with pytest.raises(LibraryError, match=r"other encoders.*new library"):
        mmvad.Library(library.folder, sound_model="openai/whisper-base").search("fire")
    sqlite3.connect(library.folder / "library.sqlite").execute("PRAGMA user_version = 99")
    with pytest.raises(LibraryError, match="upgrade"):
        mmvad.Library(library.folder)


def test_a_full_disk_loses_nothing(library, tmp_path):
    library._store.rows("VACUUM")
    library._store.rows(f"PRAGMA max_page_count = {library._store.value('PRAGMA page_count')}")
    clip = footage.write(tmp_path / "new.mp4", footage.fire(3, seed=3))
    with pytest.raises(LibraryError, match="free some space"):
        library.add(clip)
    library._store.rows("PRAGMA max_page_count = 1000000")
    assert len(library) == 4 and library.add(clip)[0].outcome == "analysed"


def test_exports(library, clips, tmp_path):
    library.decide(clips / "fire.mp4", "confirm", "=1+1", note='@SUM(A1);=2, "x"')
    for form in ("jsonl", "csv", "vtt", "rekognition"):
        assert library.export(tmp_path / form, form) == 4
    assert mmvad.Report.from_json((tmp_path / "jsonl").read_text().splitlines()[0]) == library.report(
        clips / "fire.mp4"
    )
    row = next(csv.DictReader((tmp_path / "csv").read_text("utf-8-sig").splitlines()))
    assert (row["label"], row["moderator"], row["note"]) == ("fire", "'=1+1", "'@SUM(A1);'=2, \"x\"")
    assert "00:00:04.000 --> 00:00:08.000\nfire" in next((tmp_path / "vtt").glob("*fire.vtt")).read_text()
    [segment] = json.loads(next((tmp_path / "rekognition").glob("*fire.json")).read_text())["ModerationLabels"]
    assert (segment["StartTimestampMillis"], segment["DurationMillis"], segment["ModerationLabel"]["Name"]) == (
        4000,
        4000,
        "fire",
    )


def test_the_vector_index_agrees_with_exact_search_and_is_rebuilt(library, monkeypatch):
    monkeypatch.setattr(vectors, "EXACT_LIMIT", 500)
    stored = np.random.default_rng(0).normal(size=(2000, 768)).astype(np.float16) / 28
    with library._store.writing() as db:
        db.executemany(
            "INSERT INTO moments VALUES (NULL, 1, ?, 0, 0, ?)", [(at, one.tobytes()) for at, one in enumerate(stored)]
        )
    query = stored[1234].astype(np.float32)

    def best():
        near = vectors.Vectors(library._store, "moments").nearest(query, 10, Filters())
        return near.rows[int((near.vectors @ query).argmax())]["start_s"] if near.rows else None

    assert best() == 1234
    (library.folder / "moments.index").write_bytes(b"damaged")
    assert best() == 1234 and (library.folder / "moments.index").stat().st_size > 100_000
    size = (library.folder / "moments.index").stat().st_size
    library.remove(1)
    assert best() != 1234 and (library.folder / "moments.index").stat().st_size < size / 2


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("batch")
    for seed in range(6):
        footage.write(folder / f"{seed}.mp4", footage.fire(2, seed) if seed % 2 else footage.pan("china", 2, seed))
    (folder / "bad.mp4").write_text("not a video")
    return folder


def test_indexing_resumes_after_a_kill(cli, batch, tmp_path):
    arguments = ["index", batch, "--library", tmp_path / "l", "--no-explain", "--json"]
    with subprocess.Popen([sys.executable, "-m", "mmvad", *arguments], stdout=subprocess.PIPE) as indexing:
        finished = [json.loads(indexing.stdout.readline())["source"] for _ in range(2)]
        assert len(mmvad.Library(tmp_path / "l").videos()) >= 2
        indexing.kill()
    result = cli(*arguments)
    outcomes = {one["source"]: one["outcome"] for one in map(json.loads, result.stdout.splitlines())}
    assert result.returncode == 1 and len(outcomes) == 7 and [outcomes[one] for one in finished] == ["known"] * 2
    hits = cli("search", "find fires", "--library", tmp_path / "l", "--json", "-k", 3).stdout.splitlines()
    assert len(hits) == 3 and set(json.loads(hits[0])) >= {"source", "start_s", "end_s", "score", "why"}


def test_ray_gives_the_same_results_though_a_worker_is_killed(batch, tmp_path, quick):
    import psutil

    local, clustered = (mmvad.Library(tmp_path / name) for name in ("local", "ray"))
    local.analyzer = clustered.analyzer = quick
    local.add(batch)
    killed = []
    for _ in clustered.add_each(batch, ray_address="local"):
        workers = [one for one in psutil.Process().children(recursive=True) if one.name().startswith("ray::MapWorker")]
        if not killed:
            killed = workers[:1]
            killed[0].send_signal(signal.SIGKILL)

    def results(library):
        return {one.source: library.report(one.id).model_dump(exclude={"stages"}) for one in library.videos()}

    assert killed and results(clustered) == results(local)
