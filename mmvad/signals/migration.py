"""Read version 1, which held one video's features as fixed arrays, into signals."""

import json
import re
from collections.abc import Mapping

import numpy as np

from mmvad.signals.motion import MOTION, SIGNATURE, MotionExtractor, SignatureExtractor
from mmvad.signals.observations import NO_TRACK, Observations, Row, Signal, unpacked
from mmvad.signals.picture import PICTURE, as_array
from mmvad.signals.scene.extractor import SCENE
from mmvad.signals.sound import SOUND
from mmvad.signals.speech import SPEECH

_V1_MEASURES = ("speed", "jolt", "erratic", "reversal", "disorder", "moving_share", "camera_speed", "flash", "cut")


def from_version_1(features: bytes, signature: bytes | None, models: Mapping[str, str]) -> Observations:
    """`models` names the signals' models as far as they are known, since version 1 did not."""
    arrays = unpacked(features)
    header = json.loads(arrays["rest"].tobytes())
    pictured = np.flatnonzero(arrays["frame"] >= 0).tolist()
    grids = np.frombuffer(signature or b"", np.float16).reshape(-1, 8, 16)
    rows = {
        PICTURE: _pictures(arrays),
        MOTION: [_row(at, **dict(zip(_V1_MEASURES, arrays["motion"][at], strict=True))) for at in pictured],
        SIGNATURE: [_row(at, brightness=grid) for at, grid in enumerate(grids)],
        SOUND: [
            _row(at, embedding=arrays["sound"][at, track])
            for at, track in np.argwhere(arrays["sound"].any(axis=2)).tolist()
        ],
        SPEECH: header["transcript"],
        SCENE: [_anomaly(at, arrays["frame_time_s"][at], **one) for at, one in enumerate(header["departures"])],
    }
    models = {MOTION: MotionExtractor.model, SIGNATURE: SignatureExtractor.model, **models}
    signals = {}
    for name, own in rows.items():
        stage = header["stages"].get(name, header["stages"][PICTURE])
        if own or stage["status"] == "ran":
            signals[name] = Signal.of(models.get(name, "unknown"), own)
        elif stage["reason"] not in ("turned off", "none was given"):
            signals[name] = Signal(NO_TRACK)
    return Observations.from_header(json.dumps(header | {"seconds": len(arrays["frame"])}), signals)


def _row(second: int, **values: object) -> Row:
    return {"start_s": second, "end_s": second + 1, **values}


def _pictures(arrays: Mapping[str, np.ndarray]) -> list[Row]:
    frame = arrays["frame"]
    starts = np.flatnonzero(np.diff(frame, prepend=-2)).tolist()
    return [
        {
            "start_s": start,
            "end_s": stop,
            "time_s": round(float(arrays["frame_time_s"][start]), 3),
            "region": arrays["region"][start],
            **{view: arrays[view][arrays[f"{view}_row"][start]] for view in ("whole", "crop")},
        }
        for start, stop in zip(starts, [*starts[1:], len(frame)], strict=True)
        if frame[start] >= 0
    ]


def _anomaly(second: int, time_s: float, score: float, region: list[float] | None, why: str, thing: str) -> Row:
    """Version 1 kept the measure only as a sentence."""
    speed = re.search(r"([\d.]+) times as fast", why)
    return _row(
        second,
        time_s=round(float(time_s), 3),
        score=score,
        region=as_array(region),  # type: ignore[arg-type]
        measure="speed" if speed else "abruptness" if "abruptly" in why else "novelty",
        ratio=float(speed[1]) if speed else 0.0,
        thing=thing,
        is_new="none was seen" in why,
    )
