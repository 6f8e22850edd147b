"""Time and memory at a usual size and at ten times that size. Run nothing else meanwhile.

python -m benchmarks.growth DATA WORK_FOLDER
"""

import json
import sys
from fractions import Fraction
from itertools import chain, cycle, islice
from pathlib import Path

import av

from benchmarks import made
from benchmarks.speed import process

_WITH_SPEECH = "uploads/normal/068.mp4"


def sparse_day(source: Path, path: Path) -> Path:
    """Just under the longest length, with a new picture every five minutes."""
    if not path.exists():
        with av.open(str(path), "w") as out:
            stream = out.add_stream("mjpeg", 1, width=320, height=180, pix_fmt="yuvj420p")
            images = cycle(list(made.frames_of(source, (320, 180)))[::15])
            for stamp, image in zip(range(0, 24 * 3600 - 300, 300), images, strict=False):
                frame = av.VideoFrame.from_ndarray(image, "rgb24")
                frame.pts, frame.time_base = stamp, Fraction(1)
                out.mux(stream.encode(frame))
    return path


def jobs(data: Path, work: Path) -> dict[str, list[list[object]]]:
    """The arguments of `mmvad analyze` for each size."""
    work.mkdir(parents=True, exist_ok=True)
    talk, fight = data / _WITH_SPEECH, data / "uploads/fight/014.mp4"
    with av.open(str(talk)) as container:
        turns = round(30 * av.time_base / (container.duration or 1))
    short, long = (made.repeated(talk, work / f"talk-{times}.mkv", turns * times) for times in (1, 10))
    incidents = made.write(
        work / "incidents.mp4",
        chain(made.lasting(made.frames_of(fight, (640, 360)), 4), made.lasting(made.frames_of(talk, (640, 360)), 6)),
    )
    frames = {
        size: made.write(work / f"{size[1]}p.mp4", made.lasting(made.frames_of(talk, size), 5), "superfast")
        for size in ((1280, 720), (4048, 2276))
    }
    files = sorted(data.glob("cctv_fights/*/*.mp4"))[::17]

    def labels(count: int) -> list[object]:
        return [f"--label=a sign with the number {number}" for number in range(count)]

    day = sparse_day(talk, work / "day.mkv")
    return {
        "length, with speech": [[short], [long]],
        "events": [[made.repeated(incidents, work / f"incidents-{times}.mkv", times)] for times in (3, 30)],
        "pixels": [[path] for path in frames.values()],
        "sound tracks": [[made.repeated(talk, work / f"tracks-{count}.mkv", 1, count)] for count in (1, 10)],
        "labels": [[short, *labels(count)] for count in (8, 188)],
        "files": [list(islice(cycle(files), count)) for count in (10, 100)],
        "a day, with 12 and 200 labels": [[day], [day, *labels(188)]],
    }


def main(data: Path, work: Path, chosen: list[str]) -> None:
    for name, sizes in jobs(data, work).items():
        for arguments in sizes if not chosen or name.startswith(tuple(chosen)) else ():
            seconds, memory, lines = process("-m", "mmvad", "analyze", *arguments, "--json", "--no-explain")
            reports = list(map(json.loads, lines))
            length, events = sum(one["duration_s"] for one in reports), sum(len(one["events"]) for one in reports)
            print(f"{name}: {seconds:.1f} s, {memory:.2f} GB ({length:.0f} s of video, {events} events)", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
