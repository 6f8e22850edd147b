"""A stage that fails says so, erases nothing that another found, and never leaves a video `clear`."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import mmvad
from mmvad.errors import MediaError
from mmvad.signals import scanner
from mmvad.signals.picture import PictureExtractor
from mmvad.signals.sound import SoundExtractor
from tests import footage
from tests.pipeline import report_of

MISSING = "/nonexistent"


@pytest.fixture(scope="module")
def talking(tmp_path_factory):
    """`both.mp4` burns and threatens; `calm.mp4` does neither."""
    folder = tmp_path_factory.mktemp("talking")
    footage.write(folder / "both.mp4", footage.fire(3), footage.speech("I am going to kill you.", folder))
    footage.write(folder / "calm.mp4", footage.pan("china", 3), footage.speech("Good morning everyone.", folder))
    return folder


def failed(report):
    return [name for name, stage in report.stages.items() if stage.status == "failed"]


def labels(report):
    return {event.label for event in report.events}


@pytest.mark.parametrize(
    ("option", "stage", "found", "calm"),
    [
        ("speech_model", "speech", {"fire"}, "review"),
        ("sentence_model", "phrases meaning", {"fire"}, "review"),
        ("sound_model", "sound", {"fire", "threat"}, "review"),
        ("vision_model", "picture", {"threat"}, "error"),
    ],
)
def test_a_missing_detector_costs_only_its_own_findings(variant, talking, option, stage, found, calm):
    analyzer = variant(**{option: MISSING})
    report = analyzer.analyze(talking / "both.mp4")
    assert (labels(report), failed(report)) == (found, stage.split())
    assert all(MISSING in report.stages[name].reason for name in stage.split())
    assert report.verdict == ("flag" if "fire" in found else "review") and "Not fully examined" in report.summary
    assert analyzer.analyze(talking / "calm.mp4").verdict == calm


def test_a_model_that_the_file_does_not_need_is_not_missed(variant, clips):
    assert variant(speech_model=MISSING, sound_model=MISSING).analyze(clips / "temple.mp4").verdict == "clear"


def test_a_typed_label_that_cannot_be_prepared_hides_no_other(variant, clips):
    analyzer = variant(sentence_model=MISSING)
    fire, temple = (analyzer.analyze(clips / name, ["a dog"]) for name in ("fire.mp4", "temple.mp4"))
    assert (fire.verdict, temple.verdict, failed(temple)) == ("flag", "review", ["typed_labels"])


def test_an_error_inside_a_model_costs_only_its_stage(quick, talking, monkeypatch):
    monkeypatch.setattr(SoundExtractor, "add", lambda *_: np.empty(1 << 50))
    report = quick.analyze(talking / "both.mp4")
    assert (labels(report), failed(report)) == ({"fire", "threat"}, ["sound"])


def test_missing_generators_leave_the_verdict_and_index_goes_on(cli, clips, tmp_path):
    broken = ("--captioner", MISSING, "--llm", MISSING)
    fire = footage.write(tmp_path / "fire.mp4", footage.fire(2))
    result = cli("index", fire, clips / "flower.mp4", "--library", tmp_path / "library", "--json", *broken)
    assert [json.loads(line)["verdict"] for line in result.stdout.splitlines()] == ["flag", "clear"]
    assert result.returncode == 0 and "stage captions failed" in result.stderr
    report = mmvad.Library(tmp_path / "library").report(fire)
    assert failed(report) == ["captions", "llm"] and "fire" in report.events[0].explanation and not report.unexamined


def test_key_frames_that_cannot_be_written_leave_the_verdict(variant, clips):
    report = variant(key_frames=clips / "fire.mp4" / "frames").analyze(clips / "fire.mp4")
    assert (report.verdict, failed(report)) == ("flag", ["key_frames"])


def test_footage_that_vanishes_before_it_is_captioned_leaves_the_verdict(variant, clips, tmp_path):
    steps = variant(explain=True, captioner=MISSING).analyze_in_steps(shutil.copy(clips / "fire.mp4", tmp_path))
    next(steps)
    (tmp_path / "fire.mp4").unlink()
    [report] = steps
    assert (report.verdict, failed(report)) == ("flag", ["story", "captions"])


@pytest.mark.parametrize(("seconds", "verdict"), [(7, "flag"), (3, "error")])
def test_what_was_seen_before_the_decoder_crashed_is_kept(quick, clips, tmp_path, monkeypatch, seconds, verdict):
    def crashing(path, read=scanner.read_media, **request):
        yield from list(read(path, **request))[: seconds + 1]
        raise MediaError("The decoder crashed.")

    monkeypatch.setattr(scanner, "read_media", crashing)
    report, library = quick.analyze(clips / "fire.mp4"), mmvad.Library(tmp_path / "library")
    library.analyzer = quick
    assert [library.add(clips / "fire.mp4")[0].verdict for _ in range(2)] == [verdict] * 2
    assert (report.verdict, failed(report)) == (verdict, ["decode"])
    assert [(gap.start_s, gap.end_s) for gap in report.unexamined] == [(7, 11)] * (verdict == "flag")


def test_a_library_makes_good_a_failed_stage_and_a_failure_erases_nothing_stored(variant, quick, talking, tmp_path):
    library, clip = mmvad.Library(tmp_path / "library"), talking / "both.mp4"

    def index(analyzer):
        library.analyzer = analyzer
        [added] = library.add(clip)
        return list(added.failed_stages), labels(library.report(clip)), bool(library.report(clip).unexamined)

    assert index(variant(speech_model=MISSING)) == (["speech"], {"fire"}, True)
    assert index(quick) == ([], {"fire", "threat"}, False)
    assert index(variant(speech_model=MISSING)) == (["speech"], {"fire", "threat"}, False)
    assert index(variant(sentence_model=MISSING, sensitivity=0.6))[1] == {"fire", "threat"}
    assert index(variant(sentence_model=MISSING, thorough=True))[1] == {"fire", "threat"}


def test_a_stored_video_is_not_left_clear_of_a_label_that_could_not_be_checked(variant, quick, clips, tmp_path):
    library = mmvad.Library(tmp_path / "library")
    library.analyzer = quick
    library.add([clips / "temple.mp4", clips / "flower.mp4"])
    library.analyzer = variant(sentence_model=MISSING)
    [(_, report)] = library.add_upload(clips / "temple.mp4", ["a dog"])
    library.rescore(quick.policy.with_labels(["a cat"]))
    assert report.verdict == library.report(clips / "flower.mp4").verdict == "review"
    library.analyzer = quick.with_labels(["a cat"])
    assert library.rescore() == 3 and library.report(clips / "flower.mp4").verdict == "clear"


def test_threads_that_share_an_analyzer_each_learn_of_a_failure(variant, quick, clips):
    analyzer, scan = variant(sentence_model=MISSING).with_labels(["a dog"]), quick.scan(clips / "temple.mp4")
    with ThreadPoolExecutor(3) as threads:
        assert set(threads.map(lambda _: report_of(analyzer, scan).verdict, range(30))) == {"review"}


def test_a_stream_tells_of_a_failure_again_once_it_has_recovered(quick, tmp_path, monkeypatch):
    add = PictureExtractor.add
    monkeypatch.setattr(
        PictureExtractor, "add", lambda one, items: add(one, items) if 0 < items[-1].second < 4 else 1 / 0
    )
    alerts = mmvad.watch(footage.write(tmp_path / "a.mp4", footage.pan("flower", 6)), quick)
    assert sum("stage picture failed" in one.message for one in alerts) == 2


def test_a_stream_is_watched_without_the_models_that_are_missing(variant, talking):
    alerts = list(
        mmvad.watch(talking / "both.mp4", variant(explain=True, speech_model=MISSING, captioner=MISSING, llm=MISSING))
    )
    assert {one.event.label for one in alerts if one.kind in ("alert", "explanation")} == {"fire"}
    assert sum("stage speech failed" in one.message for one in alerts) == 1
