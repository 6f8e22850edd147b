"""Past each limit comes a clear refusal, in a process whose memory and processor time are capped."""

import json
import pickle
import struct
import sys
import zlib
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

import mmvad
from mmvad.training.research.frame_folders import read_masks
from tests import footage

resource = pytest.importorskip("resource")


def capped():
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (60,) * 2)


def huge_picture(path):
    """A real PNG of 900 megapixels, in a tenth of a megabyte."""
    side, packer = 30_000, zlib.compressobj()
    rows = b"".join(packer.compress(bytes(side // 8 + 1)) for _ in range(side)) + packer.flush()
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0), b"IDAT" + rows, b"IEND"]
    path.write_bytes(
        b"\x89PNG\r\n\x1a\n"
        + b"".join(struct.pack(">I", len(one) - 4) + one + struct.pack(">I", zlib.crc32(one)) for one in chunks)
    )


def slide_show(path, hours, tracks=1, slides=5000):
    """Every slide is new, so looking at them all would pass the cap."""
    random = np.random.default_rng(0)
    with av.open(str(path), "w", "matroska") as out:
        streams = [out.add_stream("mjpeg", 1, width=32, height=32, pix_fmt="yuvj420p") for _ in range(tracks)]
        for stamp in np.linspace(0, hours * 3600, slides).astype(int).tolist():
            frame = av.VideoFrame.from_ndarray(random.integers(0, 255, (32, 32, 3), np.uint8), "rgb24")
            frame.pts, frame.time_base = stamp, Fraction(1)
            for stream in streams:
                out.mux(stream.encode(frame))


def test_files_past_a_limit_cost_one_error_each(cli, quick, clips, tmp_path):
    quick.analyze(clips / "temple.mp4")  # Converting the models is not part of the job.
    huge_picture(tmp_path / "1.png")
    slide_show(tmp_path / "2.mkv", hours=25)
    slide_show(tmp_path / "3.mkv", hours=1, tracks=65, slides=2)
    result = cli("analyze", tmp_path, clips / "temple.mp4", "--json", "--no-explain", preexec_fn=capped)
    pixels, length, tracks, good = map(json.loads, result.stdout.splitlines())
    assert "120 megapixels" in pixels["error"] and "24 hours" in length["error"] and "64 tracks" in tracks["error"]
    assert (good["verdict"], result.returncode) == ("clear", 1)


def test_a_header_that_only_claims_to_be_too_long_is_not_believed(quick, tmp_path):
    path = footage.write(tmp_path / "a.mkv", footage.fire(2))
    before, mark, after = path.read_bytes().partition(b"\x44\x89\x88")  # Matroska's duration, in milliseconds.
    path.write_bytes(before + mark + struct.pack(">d", 100 * 3600e3) + after[8:])
    report = quick.analyze(path)
    assert report.verdict == "flag" and report.duration_s == 2 and report.unexamined


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30))


@pytest.mark.parametrize(
    ("arguments", "policy", "limit"),
    [
        (["analyze", "a.mp4", *(f"--label=thing {n}" for n in range(201))], None, "200 labels"),
        (["analyze", "a.mp4", "--label", "x" * 100_000], None, "500 characters"),
        (["ask", "a.mp4", "why " * 20_000], None, "500 characters"),
        (["search", "dog " * 20_000, "--library", "library"], None, "500 characters"),
        (["analyze", "a.mp4"], "".join(f"- thing {n}\n" for n in range(201)), "at most 200"),
        (["analyze", "a.mp4"], ALIASES, "100000 values"),
        (["analyze", "a.mp4"], "? " + ALIASES.replace("\n", "\n  ") + "\n: x", "100000 values"),
        (["analyze", "a.mp4"], "labels:\n- &a " + "x," * 200_000 + "\n- aliases: *a" * 9000, "characters"),
        (["analyze", "a.mp4"], "labels: &a [*a, *a]", "not plain YAML"),
        (["analyze", "a.mp4"], "- a thing\n" * 200_000, "over 1 MB"),
        (["analyze", "a.mp4"], "a\n" * 400_000, "at most 200"),
    ],
    ids=["labels", "label", "question", "query", "policy", "aliases", "key", "long alias", "loop", "large", "list"],
)
def test_text_past_a_limit_is_wrong_usage(cli, tmp_path, arguments, policy, limit):
    mmvad.Library(tmp_path / "library")
    (tmp_path / "policy.yaml").write_text(policy or "- fire")
    more = ["--policy", "policy.yaml"] if policy else []
    result = cli(*arguments, *more, cwd=tmp_path, preexec_fn=capped)
    assert result.returncode == 2 and limit in result.stderr and len(result.stderr.splitlines()) == 1


def test_a_video_given_as_the_policy_is_not_read_whole(cli, tmp_path):
    with (tmp_path / "film.mp4").open("wb") as film:
        film.truncate(3 << 30)
    result = cli("analyze", "a.mp4", "--policy", tmp_path / "film.mp4", preexec_fn=capped)
    assert result.returncode == 2 and "too large" in result.stderr


def test_a_pickle_is_never_run(variant, analyzer, clips, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    for name in ("upload.mp4", "head.safetensors", "scene.yaml", "masks.npy", "pytorch_model.bin"):
        (tmp_path / name).write_bytes(pickle.dumps(Trap()))
    for settings in analyzer.models.vision.checkpoint.folder.glob("*.json"):
        (tmp_path / settings.name).symlink_to(settings)
    assert variant().analyze(tmp_path / "upload.mp4").verdict == "error"
    assert "Cannot load" in variant(vision_model=str(tmp_path), int8=False).analyze(clips / "temple.mp4").error
    for read in (
        lambda: variant(head=tmp_path / "head.safetensors"),
        lambda: variant(scene=tmp_path / "scene.yaml"),
        lambda: read_masks(str(tmp_path / "masks.npy")),
    ):
        with pytest.raises(mmvad.MmvadError):
            read()
    assert not (tmp_path / "ran").exists()
