"""Labels typed as a phrase, on the clips of `uploads` and `wild` that last at most 8 s.

    python -m benchmarks.typed_labels DATA [development] [test]

What each clip shows is model-labelled, in `typed_labels.csv`. No choice may look at the `test` labels.
"""

import sys
from dataclasses import replace
from pathlib import Path

from benchmarks import data
from mmvad import Analyzer, Policy
from mmvad.training.cache import cached_scan, remember

LABELS = {
    "development": (
        "a dog", "a crowd", "a baby", "a birthday cake", "a boat", "someone using a hammer", "a horse or a donkey",
        "a marching band", "someone speaking into a microphone", "a truck", "a tennis match",
        "a person wearing a helmet", "someone exercising", "a person lying on the floor",
        "a person riding a bicycle", "someone playing drums", "fireworks", "someone applying makeup", "people dancing",
        "a motorcycle", "a football match", "someone preparing food", "a cat", "the sea", "a shirtless person",
        "a guitar", "a basketball game", "people sitting at a table",
    ),
    "test": (
        "someone eating", "a boxing ring", "a man in a suit", "a fish", "a bus", "someone blowing out candles",
        "a child", "a person wearing glasses", "a bed", "mountains", "someone lifting weights", "a mobile phone",
        "a police officer", "someone holding a drink",
    ),
}  # fmt: skip


def measure(folder: Path, labels: tuple[str, ...]) -> None:
    plain = Analyzer(explain=False)
    typed = plain.with_policy(Policy.default().with_labels(labels))
    finds, false_alarms, misses = (list[str]() for _ in range(3))
    for row in data.rows_of(Path(__file__).with_name("typed_labels.csv")):
        analysis = next(typed.run(cached_scan(plain, str(folder / row["clip"]))))
        remember(plain, replace(analysis.scan, observations=analysis.detection.observations))
        raised, shown = {event.label for event in analysis.report.events} & {*labels}, {*row["shows"].split(";")}
        finds += raised & shown
        false_alarms += raised - shown - {*row["doubtful"].split(";")}
        misses += shown & {*labels} - raised
    print(f"{len(finds)} found, {len(misses)} missed, {len(false_alarms)} false alarms")
    for label in labels:
        print(label, *(some.count(label) for some in (finds, misses, false_alarms)), sep="\t")


if __name__ == "__main__":
    for split in sys.argv[2:] or ["test"]:
        measure(Path(sys.argv[1]), LABELS[split])
