"""Movement and appearance in small patches of the frame, for learning what is normal for one camera."""

import cv2
import numpy as np

from mmvad import tuning

PIXELS = 360 * 240
STRIDE = 8
# Flow is in frame sides per second. `wobble` is how much it varies within the patch, as it does over walking legs.
# The last four are the moving part's edge strength in four directions.
FIELDS = ("moving", "flow_x", "flow_y", "wobble", "edge_0", "edge_45", "edge_90", "edge_135")


class CellTracker:
    def __init__(self) -> None:
        self._flow_finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self._flow_finder.setFinestScale(0)
        self._flow_finder.setVariationalRefinementIterations(0)
        self._grey: np.ndarray | None = None
        self._time_s = 0.0

    def step(self, grey: np.ndarray, time_s: float) -> np.ndarray | None:
        """Rows by columns by FIELDS; None for the first frame."""
        before, self._grey = self._grey, grey
        elapsed_s, self._time_s = max(time_s - self._time_s, 0.05), time_s
        if before is None or before.shape != grey.shape:
            return None
        size = (grey.shape[1] // STRIDE, grey.shape[0] // STRIDE)
        changed = cv2.morphologyEx(
            (cv2.absdiff(before, grey) > tuning.CELL_CHANGE_LEVEL).view(np.uint8),
            cv2.MORPH_CLOSE,
            np.ones((3, 3), np.uint8),
        )
        if cv2.countNonZero(changed) < 10:
            return np.zeros((size[1], size[0], len(FIELDS)), np.float16)
        flow_x, flow_y = cv2.split(self._flow_finder.calc(grey, before, None) / (-elapsed_s * PIXELS**0.5))
        dx, dy = (cv2.Sobel(grey, cv2.CV_32F, *order, scale=1 / 255) for order in ((1, 0), (0, 1)))
        edges = [np.abs(one) for one in (dx, (dx + dy) * 0.707, dy, (dx - dy) * 0.707)]
        # Flow can be trusted where there is texture.
        weight = changed * (edges[0] + edges[2] + 0.02)

        def pooled(values: np.ndarray) -> np.ndarray:
            return cv2.GaussianBlur(cv2.resize(values, size, interpolation=cv2.INTER_AREA), (3, 3), 0.7)

        total, moving = pooled(weight) + 1e-6, pooled(changed.astype(np.float32))
        mean_x, mean_y = pooled(weight * flow_x) / total, pooled(weight * flow_y) / total
        variance = pooled(weight * (flow_x**2 + flow_y**2)) / total - mean_x**2 - mean_y**2
        fields = [
            moving,
            mean_x,
            mean_y,
            np.sqrt(variance.clip(min=0)),
            *(pooled(changed * one) / (moving + 0.02) for one in edges),
        ]
        return np.stack(fields, axis=-1).astype(np.float16)
