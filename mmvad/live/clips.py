"""Save the seconds around a live event into a library."""

from typing import TYPE_CHECKING

from mmvad.live.camera import Recording
from mmvad.media.picture import from_jpeg
from mmvad.media.tracks import SAMPLE_RATE, Picture, Sound
from mmvad.media.writing import write_mp4

if TYPE_CHECKING:
    from mmvad.library.library import Library


def save_clip(recording: Recording, library: "Library") -> str:
    """The stream's own features are stored with the clip, so that nothing is encoded twice."""
    origin, alert = recording.origin_s, recording.alert
    reel = [frame for item in recording.media if isinstance(item, Picture) for frame in item.reel]
    sounds = [item for item in recording.media if isinstance(item, Sound)]
    images = ((time_s - origin, from_jpeg(jpeg)) for time_s, jpeg in reel if time_s >= origin)
    sound = [
        (max(one.second - origin, 0), samples)
        for one in sounds
        if one.track == sounds[0].track and len(samples := one.samples[max(origin - one.second, 0) * SAMPLE_RATE :])
    ]
    name = f"{alert.source.rstrip('/').rpartition('/')[2][:60]} {alert.at:%Y-%m-%d %H.%M.%S}.mp4".replace(":", "-")
    return library.keep(name, lambda path: write_mp4(path, images, sound), recording.judgement).source
