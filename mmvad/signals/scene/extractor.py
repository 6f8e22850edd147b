"""The scene signal: how far each second departs from what is normal for its camera."""

from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from mmvad import tuning
from mmvad.media.tracks import Picture
from mmvad.models.loaded import Models
from mmvad.signals.extractor import Extractor
from mmvad.signals.picture import as_array
from mmvad.signals.scene.anomalies import Anomaly, strongest_anomaly, without_mover
from mmvad.signals.scene.file import Scene
from mmvad.signals.scene.memory import Patches, patches_of
from mmvad.signals.scene.naming import SOMETHING, is_among, name_thing

SCENE = "scene"

# In one second. Movers past these stay unnamed, and so are not allowed.
_MOST_NAMED = 8


class SceneExtractor(Extractor):
    name = SCENE

    def __init__(self, scene: Scene, models: Models) -> None:
        super().__init__()
        self._scene = scene
        self._models = models
        self._cells: np.ndarray | None = None

    @property
    def model(self) -> str:
        return self._scene.digest

    def add(self, items: Sequence[Picture]) -> None:
        for picture in items:
            steps = list(map(patches_of, picture.cells, [self._cells, *picture.cells], strict=False))
            self._cells = picture.cells[-1] if picture.cells else self._cells
            anomaly, thing = self._strongest_not_allowed(steps, picture.image)
            self.record(
                picture.second,
                time_s=picture.time_s,
                score=anomaly.score,
                region=as_array(anomaly.region),
                measure=anomaly.measure,
                ratio=anomaly.ratio,
                thing=thing,
                is_new=thing not in ("", SOMETHING) and not is_among(thing, self._scene.rules.usually_seen),
            )

    def has_named(self, second: int) -> bool:
        """Whether this recent second was anomalous enough for its mover to be named."""
        recent = takewhile(lambda row: row["start_s"] >= second, reversed(self.rows))
        return any(row["start_s"] == second and row["thing"] for row in recent)

    def _strongest_not_allowed(self, steps: list[Patches], image: np.ndarray) -> tuple[Anomaly, str]:
        """An allowed mover is taken out, and the rest of the second is judged without it."""
        allowed = self._scene.rules.allowed
        for _ in range(_MOST_NAMED):
            anomaly = strongest_anomaly(steps, self._scene)
            if anomaly.score < tuning.NAMED_FROM or not anomaly.region:
                return anomaly, ""
            if not is_among(thing := name_thing(image, anomaly.region, self._models.vision, allowed), allowed):
                return anomaly, thing
            steps = without_mover(steps, anomaly)
        return strongest_anomaly(steps, self._scene), ""
