"""Recognise a re-encoded, resized or trimmed copy of a stored video."""

from collections import Counter

import numpy as np

from mmvad import tuning
from mmvad.library.filters import Filters
from mmvad.library.records import Record
from mmvad.library.store import Store
from mmvad.library.vectors import Vectors, as_vectors
from mmvad.media.motion import FRAMES_PER_S
from mmvad.models.graphs import similarities
from mmvad.signals.motion import SIGNATURE
from mmvad.signals.observations import Signal

_PROBES = 4
_SUSPECTS = 5


def find_originals(own: int, record: Record, store: Store, pictures: Vectors) -> list[tuple[int, float]]:
    """The stored videos that share this one's footage, each with the time in it at which this one starts.

    Embeddings name the suspects. They cannot tell two days from one camera apart; the brightness signature can.
    """
    moments = record.scanned.moments if record.scanned else []
    if not moments or (signature := _signature(*record.signals[SIGNATURE])) is None:
        return []
    suspects: Counter[int] = Counter()
    for probe in as_vectors([moment.vector for moment in moments[:: len(moments) // _PROBES + 1]]):
        near = pictures.nearest(probe, 40, Filters())
        for row, likeness in zip(
            near.rows, similarities(near.vectors.reshape(-1, len(probe)), probe[None])[:, 0], strict=True
        ):
            suspects[row["video_id"]] = max(suspects[row["video_id"]], int(likeness * 1000))
    originals = []
    sql = "SELECT model, data FROM signals WHERE video_id = ? AND video_id != ? AND name = ?"
    for video, likeness in suspects.most_common(_SUSPECTS):
        rows = store.rows(sql, video, own, SIGNATURE) if likeness >= tuning.COPY_COSINE * 1000 else []
        if rows and (stored := _signature(*rows[0])) is not None:
            offset_s = _alignment(signature, stored, looks_the_same=likeness >= tuning.STILL_COPY_COSINE * 1000)
            if offset_s is not None:
                originals.append((video, offset_s))
    return originals


def _signature(model: str, data: bytes) -> np.ndarray | None:
    """Ticks by cells."""
    if not len(signal := Signal.from_bytes(model, data)):
        return None
    return (
        signal.by_second("brightness", int(signal["end_s"][-1]), signal["brightness"][0]).reshape(-1, 16).astype(float)
    )


def _alignment(new: np.ndarray, old: np.ndarray, looks_the_same: bool) -> float | None:
    if max(new.std(axis=0).mean(), old.std(axis=0).mean()) < tuning.STILL_SIGNATURE_LEVEL:
        return 0.0 if looks_the_same and np.abs(new.mean(axis=0) - old.mean(axis=0)).max() < 3 else None
    # Changes over half a second: sharp enough to tell recordings apart, and blind to where the ticks fell.
    new, old = (one[4:] - one[:-4] for one in (new, old))

    from scipy.signal import fftconvolve

    def slide(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return fftconvolve(first, second[::-1], axes=0).sum(axis=1)

    ones_new, ones_old = np.ones((len(new), 1)), np.ones((len(old), 1))
    energies = slide(old**2, ones_new).clip(min=1e-3) * slide(ones_old, new**2).clip(min=1e-3)
    enough = slide(ones_old, ones_new) >= 0.7 * min(len(new), len(old))
    agreement = slide(old, new) / np.sqrt(energies) * enough
    return (
        (int(agreement.argmax()) - len(new) + 1) / FRAMES_PER_S if agreement.max() >= tuning.COPY_CORRELATION else None
    )
