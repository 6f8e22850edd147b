"""Save the seconds around a live event into a library."""

from datetime import datetime

from mmvad.explain.reporting import Analysis
from mmvad.library.library import Library
from mmvad.live.camera import Window
from mmvad.media.motion import FRAMES_PER_S
from mmvad.media.tracks import SAMPLE_RATE
from mmvad.media.writing import write_mp4


def save_clip(window: Window, analysis: Analysis, library: Library) -> str:
    """The stream's own observations are stored with the clip, so that nothing is encoded twice."""
    origin, scan = window.origin_s, window.scan
    frames = scan.frames.read(0, scan.observations.duration_s, FRAMES_PER_S) if scan.frames else ()
    images = ((tick / FRAMES_PER_S, frame.image) for tick, frame in enumerate(frames))
    sound = [
        (max(one.second - origin, 0), samples)
        for one in window.sounds
        if one.track == window.sounds[0].track
        and len(samples := one.samples[max(origin - one.second, 0) * SAMPLE_RATE :])
    ]
    name = f"{scan.source.rstrip('/').rpartition('/')[2][:60]} {datetime.now():%Y-%m-%d %H.%M.%S}.mp4".replace(":", "-")
    return library.add_recording(name, lambda path: write_mp4(path, images, sound), analysis).source
