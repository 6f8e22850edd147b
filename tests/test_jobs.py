"""Analyses outlast their process, can be cancelled, and do not crash for ever."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import mmvad
from mmvad.errors import LibraryError
from tests import footage

DIES = """
import sys, mmvad
library = mmvad.Library(sys.argv[1])
with library._jobs.running(int(sys.argv[2]), print):
    print(flush=True)
    input()
"""


@pytest.fixture
def clip(tmp_path):
    return footage.write(tmp_path / "new.mp4", footage.fire(2))


def states(library):
    return [(job.status, job.crashes) for job in library.jobs()]


def test_a_job_and_its_file_outlast_a_kill(library, clip):
    item = library.submit(clip)
    clip.unlink()
    assert (item.verdict, len(library), states(library)) == (None, 4, [("queued", 0)])
    with pytest.raises(LibraryError, match="not been analysed"):
        library.decide(item.id, "dismiss", "reviewer 1")
    command = [sys.executable, "-c", DIES, library.folder, str(item.id)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
        worker.stdout.readline()
        assert states(library) == [("running", 0)] and library.work() == []
        worker.kill()
    assert states(library) == [("queued", 1)]
    assert [one.verdict for one in library.work()] == ["flag"] and library.jobs() == []


def test_a_file_that_keeps_crashing_ends_as_an_error_and_holds_up_no_other(library, clip, tmp_path, monkeypatch):
    other, scan = footage.write(tmp_path / "other.mp4", footage.fire(2, seed=1)), mmvad.Analyzer.scan
    with monkeypatch.context() as patch:
        patch.setattr(
            mmvad.Analyzer, "scan", lambda *some, **more: 1 / 0 if some[1] == str(clip) else scan(*some, **more)
        )
        for _ in range(3):
            with pytest.raises(ZeroDivisionError):
                library.add([clip, other])
        assert library.video(other).verdict == "flag"
        for _ in range(2):
            assert "stopped 3 times" in library.add(clip)[0].error
    assert (library.video(clip).verdict, states(library)) == ("error", [("failed", 3)])
    library.retry(clip)
    assert [one.verdict for one in library.work()] == ["flag"]


def test_an_interrupt_is_no_crash(library, clip):
    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(library.add_upload(clip, progress=interrupt))
    assert states(library) == [("queued", 0)]


@pytest.mark.parametrize("is_running", [False, True])
def test_a_cancelled_job_leaves_an_error(library, clip, is_running):
    item, other = library.submit(clip), mmvad.Library(library.folder)
    if not is_running:
        assert other.cancel(item.id)
    [(item, report)] = library.run_job(item.id, lambda stage, _: stage == "scanning" and other.cancel(item.id))
    assert (item.verdict, library.jobs()) == ("error", []) and "cancelled" in report.error
    assert [one.verdict for one, _ in library.add_upload(clip)] == ["flag"]


def test_the_same_bytes_are_analysed_once_by_several_workers(library, clip, monkeypatch):
    scans, scan = [], mmvad.Analyzer.scan
    monkeypatch.setattr(mmvad.Analyzer, "scan", lambda *some, **more: scans.append(some) or scan(*some, **more))
    with ThreadPoolExecutor(3) as workers:
        steps = list(workers.map(lambda user: list(library.add_upload(clip, uploader=user)), "abc"))
    assert [item.verdict for [(item, _)] in steps] == ["flag"] * 3 and len(scans) == 1 and len(library) == 7


def test_a_file_that_is_replaced_before_its_turn_gives_its_case_no_verdict(library, clip, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(mmvad.Analyzer, "scan", lambda *_, **__: sys.exit())
        library.add(clip)
    footage.write(clip, footage.pan("china", 2))
    [added] = library.work()
    assert "changed before it was analysed" in added.error
