"""Footage made on the spot, so that the tests need no data set."""

import io
import shutil
import subprocess
from functools import cache

import av
import cv2
import librosa
import numpy as np
import pytest
from sklearn.datasets import load_sample_image

RATE = 16_000
SIZE = (480, 320)


def write(path, frames, sound=None, fps=10, codec="libx264", **options):
    with av.open(str(path), "w", options=options) as out:
        if frames is not None:
            video = out.add_stream(codec, fps, {"preset": "ultrafast", "g": "10"} if codec == "libx264" else {})
            video.cctx.height, video.cctx.width = frames[0].shape[:2]
        if sound is not None:
            name, settings = ("pcm_s16le", {}) if str(path).endswith(".wav") else ("aac", {"aac_coder": "fast"})
            audio = out.add_stream(name, RATE, settings, layout="mono")
        for second in range(int(max(len(frames or []) / fps, 0 if sound is None else len(sound) / RATE)) + 1):
            for frame in (frames or [])[second * fps : (second + 1) * fps]:
                out.mux(video.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), "rgb24")))
            if sound is not None and len(part := sound[second * RATE : (second + 1) * RATE]):
                samples = av.AudioFrame.from_ndarray(part.astype(np.float32)[None], "flt", "mono")
                samples.sample_rate, samples.pts = RATE, second * RATE
                out.mux(audio.encode(samples))
        for stream in out.streams:
            out.mux(stream.encode(None))
    return path


def with_subtitles(path, cues, seconds):
    """A flower, with a subtitle track of (start, end, text) cues."""
    srt = "".join(
        f"{number}\n00:00:{start:02},000 --> 00:00:{end:02},000\n{text}\n\n"
        for number, (start, end, text) in enumerate(cues, 1)
    )
    picture = write(path.with_suffix(".plain.mkv"), pan("flower", seconds))
    words = av.open(io.BytesIO(srt.encode()), format="srt")
    with words, av.open(str(picture)) as video, av.open(str(path), "w") as out:
        streams = {one: out.add_stream_from_template(one.streams[0]) for one in (video, words)}
        for source, stream in streams.items():
            for packet in filter(lambda one: one.size, source.demux()):
                packet.stream = stream
                out.mux(packet)
    return path


def length_s(path):
    with av.open(str(path)) as container:
        return container.duration / av.time_base


@cache
def photo(name):
    """scikit-learn's two sample photographs: "china" (a temple) and "flower"."""
    return load_sample_image(f"{name}.jpg")


def pan(name, seconds, seed=0):
    """A hand-held look at a photograph, at 10 frames a second."""
    image, random = photo(name), np.random.default_rng(seed)
    path = np.cumsum(random.normal(size=(seconds * 10, 2)) * 2.5, axis=0) + np.array([50, 80])
    corners = path.clip(0, [image.shape[0] - SIZE[1], image.shape[1] - SIZE[0]]).astype(int)
    return [image[top : top + SIZE[1], left : left + SIZE[0]].copy() for top, left in corners]


def fire(seconds, seed=0):
    """The temple in flames at dusk, under black smoke."""
    random, (width, height) = np.random.default_rng(seed), SIZE
    tall = height + seconds * 10 * 14

    def turbulence(stretch):
        layers = (
            cv2.resize(
                random.normal(size=(tall // (cell * stretch) + 2, width // cell)), (width, tall), interpolation=2
            )
            * cell**0.6
            for cell in (60, 28, 12, 6)
        )
        return sum(layers) / 14

    flames, smoke = turbulence(2), turbulence(1)
    rows, columns = np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    background = cv2.resize(photo("china"), SIZE) * 0.6
    frames = []
    for index in range(seconds * 10):
        heat = (
            np.exp(-(((columns - 0.3) / 0.24) ** 2) - ((rows - 0.72) / 0.42) ** 2)
            * (1.0 + 0.45 * flames[index * 14 :][:height])
            - 0.42
        ).clip(0)
        cloud = (
            np.exp(-(((columns - 0.5 + 0.35 * rows) / 0.35) ** 2) - (rows / 0.6) ** 2)
            * (1.3 + 0.3 * smoke[index * 4 :][:height])
        ).clip(0, 0.95)
        grey = 50 + 14 * smoke[index * 4 :][:height, :, None]
        colour = (heat[..., None] * [1500, 420, 330] - [0, 0, 170]).clip(0, 255)
        cover = (heat[..., None] * 4).clip(0, 0.95)
        scene = background * (1 - cloud[..., None]) + grey * cloud[..., None]
        frames.append((scene * (1 - cover) + colour * cover).clip(0, 255).astype(np.uint8))
    return frames


def walkway(seconds, seed=0, runner_from=None):
    """A fixed camera's view of slow walkers; from `runner_from`, something crosses four times as fast."""
    random = np.random.default_rng(seed)
    background = cv2.GaussianBlur(np.random.default_rng(0).integers(150, 190, (240, 360, 3), dtype=np.uint8), (5, 5), 0)
    walkers = [
        (random.uniform(0, 360), random.integers(90, 150), random.choice([-1, 1]) * random.uniform(1.0, 1.4))
        for _ in range(4)
    ]
    coat = cv2.resize(np.random.default_rng(1).integers(0, 110, (12, 6, 3), dtype=np.uint8), (18, 40), interpolation=0)
    frames = []
    for index in range(seconds * 10):
        frame, figures = background.copy(), [((start + speed * index) % 340, top) for start, top, speed in walkers]
        if runner_from is not None and index >= runner_from * 10:
            figures.append((5 * (index - runner_from * 10) % 340, 100))
        for left, top in figures:
            frame[top : top + 40, int(left) : int(left) + 18] = coat
        frames.append(frame)
    return frames


def speech(text, folder):
    if not shutil.which("espeak-ng"):
        pytest.skip("espeak-ng is needed to synthesise speech")
    subprocess.run(["espeak-ng", "-v", "en-us+f3", "-s", "145", "-w", folder / "said.wav", text], check=True)
    return librosa.load(folder / "said.wav", sr=RATE)[0]


def silence(seconds):
    return np.zeros(int(seconds * RATE), np.float32)


def music(seconds):
    time_s = np.arange(RATE // 2) / RATE
    notes = (
        sum(np.sin(2 * np.pi * 220 * 2 ** (step / 12) * partial * time_s) / partial**2 for partial in (1, 2, 3))
        * np.exp(-4 * time_s)
        for step in np.resize([0, 4, 7, 12, 9, 5, 7, 2], seconds * 2)
    )
    return np.concatenate(list(notes)) * 0.3
