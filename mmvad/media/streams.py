"""Open a live source that the operator named, and keep it to the present moment."""

import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import av
from av.container import InputContainer

from mmvad.errors import MediaError, UsageError
from mmvad.media.container import check_file, open_media

_SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https")
# No `file`: a playlist must not name anything on this machine.
_PROTOCOLS = "http,https,tcp,tls,udp,rtp,srtp,rtmp,rtmps,crypto"
_TIMEOUT_S = 8.0
_MOST_LAG_S = 2.0


def is_file(source: str) -> bool:
    return "://" not in source and not source.startswith("webcam:")


def check_source(source: str) -> None:
    if is_file(source):
        check_file(source)
    elif "://" in source and source.partition("://")[0].lower() not in _SCHEMES:
        raise UsageError(f"Cannot watch {without_secrets(source)}; give an RTSP, RTMP or HTTP URL, webcam:0 or a file.")


def without_secrets(source: str) -> str:
    """The source as it may be shown: no login, query or RTMP stream key."""
    if "://" not in source:
        return source
    scheme, _, rest = source.partition("://")
    rest = re.split(r"[?#&;]|[/_](?:user(?:name)?|pass(?:word)?|pwd|token|key)=", rest.rpartition("@")[2], flags=re.I)[
        0
    ]
    return f"{scheme}://{'/'.join(rest.split('/')[:2]) if scheme.lower().startswith('rtmp') else rest}"


@contextmanager
def open_stream(source: str) -> Iterator[InputContainer]:
    if is_file(source):
        with open_media(source) as container:
            yield container
        return
    form, options = None, {"protocol_whitelist": _PROTOCOLS, "rtsp_transport": "tcp", "analyzeduration": "700000"}
    if source.startswith("webcam:"):
        name, options = source.removeprefix("webcam:"), {}
        devices = {"darwin": ("avfoundation", name), "win32": ("dshow", f"video={name}")}
        form, source = devices.get(sys.platform, ("v4l2", f"/dev/video{name}"))
    elif source.lower().startswith("http"):
        options["live_start_index"] = "-1"
    try:
        container = av.open(source, format=form, container_options=options, timeout=_TIMEOUT_S)
    except (av.FFmpegError, OSError, ValueError) as error:
        # The error's own text holds the URL, password included.
        raise MediaError(f"The source could not be opened ({getattr(error, 'strerror', 'bad address')}).") from None
    with container:
        yield container


def in_real_time(packets: Iterator[av.Packet], arrives_early: bool) -> Iterator[av.Packet]:
    """Holds back what a file or playlist delivers early, and drops video up to a key frame when decoding lags."""
    offset_s, dropping = None, False
    for packet in packets:
        if packet.dts is not None and packet.time_base and packet.stream and packet.stream.type in ("video", "audio"):
            due_s = float(packet.dts * packet.time_base) - time.monotonic()
            if offset_s is None or abs(due_s - offset_s) > 30:
                offset_s = due_s
            if due_s > offset_s and arrives_early:
                time.sleep(due_s - offset_s)
            elif due_s > offset_s:
                offset_s = due_s
            if packet.stream.type == "video":
                lagging = offset_s - due_s > _MOST_LAG_S
                if lagging and dropping and packet.is_keyframe:
                    # Still late after a whole group was dropped: the source itself is slow, not the decoder.
                    offset_s, lagging = due_s, False
                dropping = (lagging or dropping) and not packet.is_keyframe
                if dropping:
                    continue
        yield packet
