"""Reading any span's frames again."""

import csv
import os

import av
import numpy as np
import pytest

from mmvad.errors import MediaError
from mmvad.media import seeking
from mmvad.media.frames import FULL_SIZE, BufferedFrames, FileFrames, frame_at
from mmvad.media.picture import to_jpeg
from mmvad.media.process import read_media
from mmvad.media.tracks import Picture
from tests import footage

FPS, SECONDS, BITS = 10, 60, 10
CODECS = {"webm": "libvpx", "avi": "mpeg4", "mpg": "mpeg2video", "hevc": "libx265", "mjpeg": "mjpeg"}


def numbered(number):
    """A frame that shows its number in binary, above noise that gives it a real frame's weight."""
    stripes = np.repeat([number >> bit & 1 for bit in range(BITS)], 16)[None, :, None] * 255
    image = np.tile(stripes, (96, 1, 3)).astype(np.uint8)
    image[64:] = np.random.default_rng(number).integers(0, 255, image[64:].shape)
    return image


def number_of(image):
    stripes = image[len(image) // 2, np.arange(1, 2 * BITS, 2) * image.shape[1] // (2 * BITS), 0]
    return int((stripes > 128) @ 2 ** np.arange(BITS))


def counting(path, numbers, first_s=0):
    """With B-frames, and groups of pictures that do not start on the second."""
    codec = CODECS.get(path.suffix[1:], "libx264")
    options = {"libx264": {"x264-params": "open-gop=1:scenecut=0"}, "libx265": {"x265-params": "log-level=0"}}
    with av.open(str(path), "w") as out:
        stream = out.add_stream(codec, FPS, {"g": "17", "bf": "2", **options.get(codec, {})}, width=160, height=96)
        if codec == "mjpeg":
            stream.cctx.pix_fmt, stream.cctx.options = "yuvj420p", {}
        for at, number in enumerate(numbers):
            frame = av.VideoFrame.from_ndarray(numbered(number), "rgb24")
            frame.pts = first_s * FPS + at
            out.mux(stream.encode(frame))
        out.mux(stream.encode(None))
    return path


def scanned(path):
    *items, end = read_media(str(path))
    frames = FileFrames(str(path), FileFrames.of(str(path)).stamp, end.seek_points)
    return [item for item in items if isinstance(item, Picture)], frames


@pytest.fixture(
    params=["mp4", "mkv", "webm", "avi", "flv", "ts", "mpg", "h264", "hevc", "mjpeg", "late.mp4", "joined.ts"]
)
def video(request, tmp_path):
    path, count = tmp_path / f"count.{request.param}", FPS * SECONDS
    if request.param == "joined.ts":  # Its timestamps start again half way.
        halves = (counting(path, range(start, start + count // 2)).read_bytes() for start in (0, count // 2))
        path.write_bytes(b"".join(halves))
        return path
    return counting(path, range(count), first_s=100 * (request.param == "late.mp4"))


def test_any_time_gives_the_frame_that_the_scan_saw_at_the_same_cost(video, monkeypatch):
    pictures, frames = scanned(video)
    decoded, place = [], seeking.Clock.place
    monkeypatch.setattr(seeking.Clock, "place", lambda *arguments: (decoded.append(1), place(*arguments))[1])
    for picture in pictures:
        decoded.clear()
        [frame] = frames._decode(time_s := round(picture.time_s, 3), time_s + 1, 1, FULL_SIZE)
        assert (number_of(frame.image), frame.time_s) == (number_of(picture.image), pytest.approx(picture.time_s))
        assert len(decoded) < FPS * SECONDS / 5


def test_a_span_comes_at_the_wanted_rate(tmp_path):
    frames = FileFrames.of(str(counting(tmp_path / "count.mp4", range(100))))

    def numbers(*arguments):
        return [number_of(frame.image) for frame in frames.read(*arguments)]

    assert numbers(3.4, 5.4, 2) == [34, 39, 44, 49]
    assert numbers(3.35, 3.55, 20) == [33, 34, 34, 35]
    assert numbers(-1, 0.2, 10) == [0, 1]
    assert numbers(9.8, 12, 10) == [98, 99]
    assert numbers(20, 21, 10) == numbers(5, 5, 10) == []


def test_a_file_that_was_never_scanned_is_read_rightly_too(video):
    [seen] = (one for one in scanned(video)[0] if one.second == 20)
    assert number_of(frame_at(FileFrames.of(str(video)), seen.time_s)) == number_of(seen.image)


def test_files_and_buffers_give_the_wanted_size(tmp_path):
    image = np.repeat(np.repeat(footage.photo("china")[:360], 2, axis=0), 2, axis=1)
    file = FileFrames.of(str(footage.write(tmp_path / "large.mp4", [image] * 10)))
    for frames in (file, BufferedFrames([0.0], 1, lambda _: to_jpeg(image))):
        sizes = [next(frames.read(0, 1, 1, pixels)).image.shape[:2] for pixels in (FULL_SIZE, 320 * 180)]
        assert sizes == [(720, 1280), (180, 320)] and frame_at(frames, 0.5).shape[0] == 480


def test_a_buffer_gives_what_was_on_screen():
    frames = BufferedFrames([0.1, 0.6, 1.1], 2, lambda at: to_jpeg(numbered(at)))
    assert [number_of(frame.image) for frame in frames.read(0, 9, 2)] == [0, 0, 1, 2]


def test_a_file_that_was_replaced_gives_no_frames(tmp_path):
    frames = FileFrames.of(str(counting(tmp_path / "a.mp4", range(20))))
    os.replace(counting(tmp_path / "b.mp4", range(50, 90)), tmp_path / "a.mp4")  # noqa: PTH105
    with pytest.raises(MediaError, match="changed"):
        frame_at(frames, 1)


def test_every_real_format_is_read_again_as_it_was_scanned(data):
    for row in csv.DictReader((data / "formats" / "index.csv").read_text().splitlines()):
        pictures, frames = scanned(data / "formats" / row["path"])
        for picture in pictures[:: len(pictures) // 3 + 1] + pictures[-1:]:
            [frame] = frames.read(picture.time_s, picture.time_s + 1, 1)
            assert frame.time_s == pytest.approx(picture.time_s, abs=1e-3), row["path"]
            # Chrome gives several frames the same time.
            assert np.array_equal(frame.image, picture.image) or "chrome" in row["path"], row["path"]
