"""Draw ROC and precision-recall curves."""

import os

from matplotlib.figure import Figure
from sklearn.metrics import PrecisionRecallDisplay, RocCurveDisplay

from mmvad.errors import UsageError
from mmvad.policy import Policy
from mmvad.training.metrics import Outcome, clip_scores, judged


def draw_curves(outcomes: list[Outcome], policy: Policy, path: str | os.PathLike[str]) -> None:
    truth, scores = clip_scores(judged(outcomes, policy))
    if truth.all() or not truth.any():
        raise UsageError("Curves need both harmful and harmless videos; add the missing kind.")
    figure = Figure(figsize=(10, 4.8), layout="constrained")
    roc, precision_recall = figure.subplots(1, 2)
    RocCurveDisplay.from_predictions(truth, scores, name="Videos", ax=roc, plot_chance_level=True)
    PrecisionRecallDisplay.from_predictions(truth, scores, name="Videos", ax=precision_recall, plot_chance_level=True)
    roc.set(title="ROC", xlabel="Harmless videos raised", ylabel="Harmful videos found")
    precision_recall.set(title="Precision and recall", xlabel="Recall", ylabel="Precision")
    try:
        figure.savefig(path, dpi=120)
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot write {path} ({error}); name a .png, .svg or .pdf in a writable folder.") from None
