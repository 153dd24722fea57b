"""Keeping ids when styles or topics are fitted anew."""

from collections.abc import Sequence

import numpy as np

from geostyle.core.arrays import FloatArray, IntArray


def matched_ids(distance: FloatArray, limit: float, old: Sequence[int], first_new: int) -> IntArray:
    """An id for each row of `distance`, (new, old): its match's if within `limit`, else a new one."""
    from scipy.optimize import linear_sum_assignment

    ids = np.full(len(distance), -1)
    for row, column in zip(*linear_sum_assignment(np.minimum(distance, limit)), strict=True):
        if distance[row, column] < limit:
            ids[row] = old[int(column)]
    ids[ids < 0] = first_new + np.arange((ids < 0).sum())
    return ids
