"""One setting obscures people in what is stored, handed over or sent."""

import base64
import re
import shutil

import av
import cv2
import numpy as np
import pytest

import mmvad
from mmvad.media.frames import FileFrames, frame_at
from mmvad.media.picture import from_jpeg, resize
from mmvad.models.detector import Detector
from tests import footage
from tests.loopback import scripted


@pytest.fixture
def someone_on_the_left(monkeypatch):
    monkeypatch.setattr(Detector, "people", lambda *_: [(0, 0, 0.5, 1)])


def is_obscured(image):
    """The left half has lost its fine detail, and the right has not."""
    edges = np.abs(cv2.Laplacian(cv2.cvtColor(resize(image, 300, 200), cv2.COLOR_RGB2GRAY), cv2.CV_32F))
    return np.median(edges[:, :150]) < 1 < np.percentile(edges[:, 180:], 75)


def first_frame(path):
    with av.open(str(path)) as clip:
        return next(clip.decode(video=0)).to_ndarray(format="rgb24")


@pytest.mark.usefixtures("someone_on_the_left")
def test_a_library_obscures_old_and_new_pictures(library, clips, tmp_path):
    old = library.video(clips / "temple.mp4").id
    assert not is_obscured(from_jpeg(original := library.thumbnail(old, 0)))
    library.configure(obscure_people=True)
    [new] = library.add(footage.write(tmp_path / "new.mp4", footage.pan("china", 2, seed=5)))
    assert all(is_obscured(from_jpeg(library.thumbnail(one, 0))) for one in (old, new.video_id))
    assert original[1000:1100] not in (library.folder / "library.sqlite").read_bytes()
    library.write_clip(old, tmp_path / "handed.mp4")
    library.write_preview(old, tmp_path / "watched.mp4")
    assert [is_obscured(first_frame(tmp_path / name)) for name in ("handed.mp4", "watched.mp4")] == [True, False]

    (tmp_path / "new.mp4").unlink()
    library.rescore(library.analyzer.policy.with_labels("a chinese temple"))
    assert [(one.verdict, one.checks[0].outcome) for one in library.report(new.video_id).events] == [
        ("review", "unverified")
    ]


@pytest.mark.usefixtures("someone_on_the_left")
def test_key_frames_and_a_servers_frames_are_obscured(variant, tmp_path):
    clip = footage.write(tmp_path / "a.mp4", footage.pan("china", 2))
    with scripted(lambda request: "A temple.") as (url, requests):
        analyzer = variant(explain=True, obscure_people=True, captioner_url=url, key_frames=tmp_path)
        [event] = analyzer.analyze(clip, ["a chinese temple"]).events
    sent = [base64.b64decode(one) for one in re.findall(r"base64,([\w+/=]+)", str(requests))]
    saved = [(tmp_path / frame.path).read_bytes() for frame in event.key_frames]
    assert sent and saved and all(is_obscured(from_jpeg(jpeg)) for jpeg in sent + saved)


@pytest.mark.usefixtures("someone_on_the_left")
def test_a_streams_clip_is_stored_obscured(library, quick, clips):
    library.configure(obscure_people=True)
    analysis = next(quick.run(quick.scan(clips / "temple.mp4", thumbnails=True)))
    item = library.add_recording("camera.mp4", lambda path: shutil.copy(clips / "temple.mp4", path), analysis)
    assert is_obscured(first_frame(item.source))


def test_without_the_detector_no_picture_is_kept(variant, clips, tmp_path):
    library = mmvad.Library(tmp_path / "library")
    library.analyzer = variant(obscure_people=True, detector="/nonexistent")
    [added] = library.add(clips / "fire.mp4")
    assert added.verdict == "flag" and library.thumbnail(added.video_id, 5) is None
    assert mmvad.Library(library.folder).settings.obscure_people


def test_real_people_are_no_longer_found(quick, data):
    detector, image = quick.models.detector, frame_at(FileFrames.of(str(data / "uploads/normal/107.mp4")), 1)
    people = [
        [one for one in detector.detect(picture) if one.name == "person" and one.score > 0.9]
        for picture in (image, detector.without_people(image))
    ]
    assert list(map(len, people)) == [1, 0]
