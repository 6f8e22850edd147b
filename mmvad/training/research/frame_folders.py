"""Benchmarks that store each video as a folder of frames: UCSD Ped1 and Ped2, CUHK Avenue and ShanghaiTech."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from mmvad.detect.runs import runs
from mmvad.errors import UsageError
from mmvad.media.container import find_media
from mmvad.media.decoder import Finished
from mmvad.media.process import read_media
from mmvad.models.cache import cache_folder, digest
from mmvad.training.examples import Example

_IMAGES = (".tif", ".tiff", ".jpg", ".jpeg", ".png", ".bmp")
_VIDEOS = (".avi", ".mp4")
# Frames carry no rate. UCSD's are TIFF at 10 a second; the others' are JPEG at about 25.
_RATES = {".tif": 10, ".tiff": 10}
_USUAL_RATE = 25


@dataclass(frozen=True)
class CameraSet:
    """One camera's normal videos, and its videos to test."""

    normal: list[str]
    tests: list[Example]


def as_videos(paths: Iterable[str | os.PathLike[str]]) -> list[str]:
    """`find_media`, with each folder of images taken as one video."""
    files = list(map(Path, find_media(paths)))
    grouped = (file.parent if file.suffix.lower() in _IMAGES and file.exists() else file for file in files)
    return [_video_of(path) for path in dict.fromkeys(grouped)]


def read_cameras(root: Path) -> list[CameraSet]:
    """Empty unless the folder has one of these benchmarks' layouts."""
    parts = {path.name.lower(): path for path in root.iterdir()} if root.is_dir() else {}
    train, test = (
        next((parts[name] for name in (kind, f"{kind}ing", f"{kind}ing_videos") if name in parts), None)
        for kind in ("train", "test")
    )
    if not train or not test or "index.csv" in parts:
        return []
    truths = [path for path in root.rglob("*") if path.suffix in (".npy", ".mat") or path.name.endswith("_gt")]
    cameras: dict[str, CameraSet] = {}
    for clip in _clips(train):
        cameras.setdefault(_camera(clip), CameraSet([], [])).normal.append(_video_of(clip))
    for clip in _clips(test):
        if _camera(clip) not in cameras:
            raise UsageError(f"{clip} is from a camera with no training video; add its training videos.")
        cameras[_camera(clip)].tests.append(_example(clip, truths))
    return [camera for camera in cameras.values() if camera.tests]


def read_masks(path: str) -> np.ndarray:
    """Frames by rows by columns; for a file of frame labels, just frames."""
    file = Path(path)
    try:
        if file.is_dir():
            return np.array(
                [cv2.imdecode(np.fromfile(one, np.uint8), cv2.IMREAD_GRAYSCALE) > 0 for one in _frames(file)]
            )
        if file.suffix == ".mat":
            from scipy.io import loadmat

            return np.stack(loadmat(file)["volLabel"][0]) > 0
        return np.load(file, allow_pickle=False) > 0
    except OSError, ValueError, KeyError, TypeError, EOFError:
        raise UsageError(f"Cannot read the masks in {path}; use the benchmark's own files.") from None


def _frames(folder: Path) -> list[Path]:
    frames = (path for path in folder.iterdir() if path.suffix.lower() in _IMAGES and not path.name.startswith("."))
    return sorted(frames, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(12), path.name))


def _clips(part: Path) -> list[Path]:
    part = next((part / name for name in ("frames", "videos") if (part / name).is_dir()), part)
    visible = (
        path for path in sorted(part.iterdir()) if not path.name.startswith(".") and not path.name.endswith("_gt")
    )
    return [path for path in visible if path.suffix in _VIDEOS or (path.is_dir() and _frames(path))]


def _camera(clip: Path) -> str:
    return clip.stem.partition("_")[0] if re.fullmatch(r"\d+_\d+", clip.stem) else ""


def _example(clip: Path, truths: list[Path]) -> Example:
    names = (f"{clip.stem}_gt", f"{clip.stem}.npy", f"{clip.stem.lstrip('0')}_label.mat")
    truth = min(
        (path for path in truths if path.name in names), key=lambda path: "pixel" not in path.parent.name, default=None
    )
    if not truth:
        raise UsageError(f"{clip} has no masks or frame labels; add {' or '.join(names)}, or move the video away.")
    video, masks = _video_of(clip), read_masks(str(truth))
    [duration_s] = (item.duration_s for item in read_media(video) if isinstance(item, Finished))
    rate = len(masks) / duration_s
    spans = tuple((start / rate, stop / rate) for start, stop in runs(masks.reshape(len(masks), -1).max(axis=1)))
    return Example(video, ("unusual",) if spans else (), clip.name, spans, masks=str(truth) if masks.ndim == 3 else "")


def _video_of(clip: Path) -> str:
    if not clip.is_dir() or not (frames := _frames(clip)):
        return str(clip)
    from mmvad.media.writing import write_mp4

    video = (
        cache_folder()
        / "frame-folders"
        / f"{clip.name}-{digest([(str(one), one.stat().st_mtime_ns) for one in frames])}.mp4"
    )
    if not video.exists():
        rate = _RATES.get(frames[0].suffix.lower(), _USUAL_RATE)
        images = (cv2.imdecode(np.fromfile(frame, np.uint8), cv2.IMREAD_COLOR_RGB) for frame in frames)
        write_mp4(video, ((index / rate, image) for index, image in enumerate(images) if image is not None), quality=12)
    return str(video)
