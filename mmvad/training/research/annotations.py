"""The annotation files of UCF-Crime and XD-Violence."""

import re
from pathlib import Path

from mmvad.errors import UsageError
from mmvad.media.container import find_media
from mmvad.policy import Policy
from mmvad.texts import read_user_text
from mmvad.training.examples import Example, Interval, label_names

# Both benchmarks count frames, at a fixed rate.
_UCF_FPS = 30
_XD_FPS = 24
_XD_CLASSES = {"B1": "fight", "B2": "shooting", "B4": "riot", "B5": "fight", "B6": "crash", "G": "explosion"}
_UCF_ROW = re.compile(r"\S+\s+[A-Za-z]+(\s+-?\d+){4}")
_XD_ROW = re.compile(r"\S+_label_\S+(\s+\d+\s+\d+)+")


def read_annotations(path: Path, policy: Policy, videos: str | None) -> list[Example] | None:
    """None for any other kind of file."""
    lines = [
        (n, line.strip()) for n, line in enumerate(read_user_text(path, most_mb=10).splitlines(), 1) if line.strip()
    ]
    if any(_XD_ROW.fullmatch(line) for _, line in lines):
        return _from_xd(_rows(path, lines, _XD_ROW), _files_by_name(videos or path.parent))
    if any(_UCF_ROW.fullmatch(line) for _, line in lines):
        return _from_ucf(_rows(path, lines, _UCF_ROW), _files_by_name(videos or path.parent), policy)
    return None


def _rows(path: Path, lines: list[tuple[int, str]], form: re.Pattern[str]) -> list[list[str]]:
    rows: list[list[str]] = []
    for number, line in lines:
        if form.fullmatch(line):
            rows.append(line.split())
        elif rows or re.search(r"\.mp4|_label_", line):  # Lines above the first row are a title.
            raise UsageError(f"{path}, line {number}: expected a video's name and pairs of frame numbers; correct it.")
    return rows


def _files_by_name(folder: str | Path) -> dict[str, str]:
    return {_bare(Path(file).name): file for file in find_media([folder])}


def _bare(name: str) -> str:
    # Not `Path.stem`: XD-Violence's names are full of dots.
    return re.sub(r"\.(mp4|avi|mkv|webm|mov)$", "", name, flags=re.IGNORECASE)


def _spans(frames: list[str], fps: int) -> tuple[Interval, ...]:
    numbers = list(map(int, frames))
    return tuple((a / fps, b / fps) for a, b in zip(numbers[::2], numbers[1::2], strict=True) if 0 <= a < b)


def _from_ucf(rows: list[list[str]], files: dict[str, str], policy: Policy) -> list[Example]:
    return [
        Example(files.get(_bare(name), name), label_names(kind, policy), group=name, spans=_spans(frames, _UCF_FPS))
        for name, kind, *frames in rows
    ]


def _from_xd(rows: list[list[str]], files: dict[str, str]) -> list[Example]:
    """The file lists only violent videos; the benchmark marks the others by `_label_A` in their names."""
    spans = {_bare(name): _spans(frames, _XD_FPS) for name, *frames in rows}
    examples = []
    for name in [*spans, *(name for name in files if name.endswith("_label_A") and name not in spans)]:
        codes = name.rpartition("_label_")[2].split("-")
        labels = tuple(dict.fromkeys(_XD_CLASSES[code] for code in codes if code in _XD_CLASSES))
        examples.append(Example(files.get(name, name), labels, name.partition("__#")[0], spans.get(name, ())))
    return examples
