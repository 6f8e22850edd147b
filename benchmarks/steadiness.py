"""Fit the nuisance filter, and measure how often ordinary changes to a clip change its verdict.

    python -m benchmarks.nuisance DATA [ship] [measure]

After `ship`, empty the cache's `features` folder and train the fusion heads again; `measure` needs their fold heads.
"""

import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from benchmarks import data
from benchmarks.changes import CHANGES, DEGRADING, changed_copies
from benchmarks.fusion_head import held_out_analyzers
from mmvad import Analyzer
from mmvad.detect.nuisance import NUISANCE_FILTER
from mmvad.signals.picture import FrameEmbeddings
from mmvad.training.examples import fold_of

_NOISE_WEIGHT = 1.5
# The share of the signal that is spread evenly, so that subjects which the data lacks are not filtered out.
_UNSEEN_SHARE = 0.3


def _differences(before: FrameEmbeddings, after: FrameEmbeddings) -> np.ndarray:
    """Between the embeddings of the same view of the same frame."""
    if len(before.whole) != len(after.whole):
        return before.whole[:0]
    same_frame = before.has_picture & (np.abs(after.time_s - before.time_s) < 0.01)
    same_crop = same_frame & (np.abs(after.region - before.region).max(axis=1) < 0.03)
    for one in (before, after):
        same_crop &= (one.crop != one.whole).any(axis=1)
    return np.r_[(after.whole - before.whole)[same_frame], (after.crop - before.crop)[same_crop]]


def ship(folder: Path) -> None:
    """Removes each change's mean shift, and damps the rest with a Wiener filter. The unread half plays no part."""
    analyzer = Analyzer()
    uploads, read = (
        [one for one in examples if not data.is_held_out(one)]
        for examples in (data.examples(folder, "uploads"), data.training_examples(folder))
    )
    originals, *copies = (
        [FrameEmbeddings.of(one) for _, one in data.encoded(changed_copies(uploads, change), analyzer)]
        for change in ("original", *DEGRADING, "watermarked")
    )
    # From harmful clips, since theirs decide verdicts.
    harmful = [at for at, one in enumerate(uploads) if one.labels]
    shifts = [[one[at].mean.mean(axis=0) - originals[at].mean.mean(axis=0) for at in harmful] for one in copies]
    directions = np.linalg.qr(np.mean(shifts, axis=1).T)[0]
    identity = np.eye(len(directions))
    unshift = identity - directions @ directions.T

    noise = np.concatenate([row for one in copies[:-1] for row in map(_differences, originals, one)]) @ unshift
    pictures = [FrameEmbeddings.of(one) for _, one in data.encoded(read, analyzer)]
    views = np.concatenate([view[:16:2] for one in pictures for view in (one.whole, one.crop)])
    centre = views.mean(axis=0, dtype=np.float64)
    spread = (views - centre) @ unshift
    signal = (1 - _UNSEEN_SHARE) * np.cov(spread.T) + _UNSEEN_SHARE * spread.var(axis=0).mean() * identity
    damp = np.linalg.solve(signal + _NOISE_WEIGHT * noise.T @ noise / len(noise), signal)

    # Thresholds elsewhere are in logits, so descriptions must stay as far apart as they were.
    texts = analyzer.scorer.matcher.vectors
    contrasts = (texts - texts.mean(axis=0)).T
    matrix = unshift @ damp * (spread @ contrasts).std() / (spread @ damp @ contrasts).std()
    tensors = {"matrix": matrix.T.astype(np.float16, "C"), "offset": (centre - centre @ matrix).astype(np.float32)}
    save_file(tensors, NUISANCE_FILTER, {"version": "1", "encoder": analyzer.models.vision.checkpoint.fingerprint})


def measure(folder: Path) -> None:
    examples, shipped, held_out = data.examples(folder, "uploads"), Analyzer(), held_out_analyzers(explain=False)
    unread = np.array(list(map(data.is_held_out, examples)))

    def verdicts(change: str) -> np.ndarray:
        return np.array(
            [
                data.report_of(observations, held_out[fold_of(one.group, data.FOLDS)]).verdict
                for one, observations in data.encoded(changed_copies(examples, change), shipped)
            ]
        )

    before = verdicts("original")
    print(f"{len(before)} clips, {(before != 'clear').sum()} raised; {unread.sum()} in the unread half")
    print("| Change | Verdict changed | Unread half | Became raised | Became clear | From flag to clear |")
    for change in list(CHANGES)[1:]:
        after = verdicts(change)
        changed, cleared = after != before, (after == "clear") & (before != "clear")
        counts = (one.sum() for one in (changed & (before == "clear"), cleared, cleared & (before == "flag")))
        cells = [change, f"{changed.mean():.1%}", f"{changed[unread].mean():.1%}", *map(str, counts)]
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    for job in sys.argv[2:] or ["measure"]:
        {"ship": ship, "measure": measure}[job](Path(sys.argv[1]))
