"""What the scan needs of each signal. To add one, write an extractor and list it in `Analyzer.extractors`."""

from collections.abc import Sequence
from typing import Any

from mmvad.media.subtitles import Cue
from mmvad.media.tracks import Picture, Sound
from mmvad.signals.observations import Row


class Extractor:
    """Turns one video's pictures, sounds or cues into the rows of one signal. It loads no model before it has input."""

    name: str
    reads: type[Picture | Sound | Cue] = Picture

    def __init__(self) -> None:
        self.rows: list[Row] = []

    @property
    def model(self) -> str:
        """Changes whenever the same file would give other rows."""
        raise NotImplementedError

    def accepts(self, model: str) -> bool:
        """Whether a stored signal from this model makes running again needless."""
        return model == self.model

    def add(self, items: Sequence[Any]) -> None:
        """Gets several items at once only from a stream that it has fallen behind."""
        raise NotImplementedError

    def finish(self, picture_end_s: float) -> None:
        """Deals with what it has held back. A stream may go on afterwards."""

    def record(self, second: int, **values: Any) -> None:
        self.rows.append({"start_s": second, "end_s": second + 1, **values})
