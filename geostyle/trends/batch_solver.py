"""Eq. 4 for many series at once.

For fixed (k, ω, φ) the curve is linear in the rest. So one grid of cycle shapes is scored for all
series with a few matrix products, and each series' best shapes are then polished together by
Levenberg–Marquardt steps, with the linear terms projected out.

Here a cycle is `height · g`, where g = (e^{k(sin θ + 1)} − 1) / (e^{2k} − 1) runs from 0 to 1.
A negative k gives a downward surge, so a search passes smoothly between upward and downward
surges through the sinusoid at k = 0, where Eq. 3's own amplitude diverges.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from geostyle.core.arrays import BoolArray, FloatArray, IntArray
from geostyle.trends.curve import K_MAX, OMEGA_MAX, OMEGA_MIN

_K_MIN = 0.01  # as good as a sinusoid, and keeps Eq. 3's amplitude finite
_GRID = ((0.5, 12), (3.0, 16), (8.0, 22), (18.0, 30))  # k, and the phases that resolve its peak
_STARTS = 8
_SERIES_AT_A_TIME = 256  # keeps the working arrays in cache
_HEIGHT_PER_RANGE = 3.0  # or a surge could hide, at any height, in a gap or past the last week
_TRIAL_STEPS, _FINAL_STEPS = 3, 40
_TOLERANCE = 1e-5
_LOWER = np.array([-K_MAX, OMEGA_MIN, -np.inf])
_UPPER = np.array([K_MAX, OMEGA_MAX, np.inf])


@dataclass(frozen=True)
class _Problem:
    """Series in weighted coordinates, where least squares is plain projection."""

    t: FloatArray  # (weeks,), centred
    root: FloatArray  # (series, weeks), square roots of the weights
    line: FloatArray  # (series, 2, weeks), an orthonormal basis of straight lines
    target: FloatArray  # (series, weeks), what the best line leaves
    limit: FloatArray  # (series,), the greatest height allowed

    def __getitem__(self, rows: IntArray | slice) -> _Problem:
        return _Problem(
            self.t, self.root[rows], self.line[rows], self.target[rows], self.limit[rows]
        )


def batch_cycles(y: FloatArray, weight: FloatArray) -> FloatArray:
    """Amplitude, k, ω and φ of each row's best curve, shape (4, series); t is the column."""
    problem = _problem(y, weight)
    chunks = range(0, len(y), _SERIES_AT_A_TIME)
    solved = [_solve(problem[first : first + _SERIES_AT_A_TIME]) for first in chunks]
    height, k, omega, phi = np.concatenate(solved).T
    phi = phi + omega * problem.t[0] + np.pi * (k < 0)
    return np.array([np.sign(k) * height / -np.expm1(-2 * abs(k)), abs(k), omega, phi])


def _problem(y: FloatArray, weight: FloatArray) -> _Problem:
    t = np.arange(y.shape[1]) - (y.shape[1] - 1) / 2
    weight = weight / weight.sum(axis=1, keepdims=True)
    root = np.sqrt(weight)
    tilt = root * (t - (weight @ t)[:, None])
    line = np.stack([root, tilt / np.linalg.norm(tilt, axis=1, keepdims=True)], axis=1)
    seen = np.where(weight > 0, y, np.nan)
    limit = np.minimum(_HEIGHT_PER_RANGE * (np.nanmax(seen, 1) - np.nanmin(seen, 1)), 1.0)
    arrays = (t, root, line, _without_line(root * y, line), limit)
    return _Problem(*(array.astype(np.float32) for array in arrays))


def _without_line(x: FloatArray, line: FloatArray) -> FloatArray:
    return x - np.einsum("sb,sbt->st", np.einsum("sbt,st->sb", line, x), line)


def _solve(problem: _Problem) -> FloatArray:
    """Height, k, ω and φ for each series, shape (series, 4)."""
    starts = _grid_starts(problem)
    count, each = starts.shape[:2]
    rows = np.arange(count)
    tried, _, cost = _polish(problem[rows.repeat(each)], starts.reshape(-1, 3), _TRIAL_STEPS)
    best = tried.reshape(count, each, 3)[rows, cost.reshape(count, each).argmin(axis=1)]
    shape, height, _ = _polish(problem, best, _FINAL_STEPS)
    return np.column_stack([height, shape])


def _grid_starts(problem: _Problem) -> FloatArray:
    """Each series' best (k, ω, φ), at most one a block of the grid, shape (series, starts, 3)."""
    count, weeks = problem.root.shape
    probes = np.stack([problem.target, problem.line[:, 0], problem.line[:, 1]]) * problem.root
    weight, limit = problem.root**2, problem.limit[:, None]
    starts = []
    for block in range(len(_GRID) * _bands(weeks)):
        points, shapes, squares = _grid_block(weeks, block)
        overlap, level_part, tilt_part = (probes.reshape(-1, weeks) @ shapes).reshape(3, count, -1)
        norm = weight @ squares
        norm -= np.square(level_part, out=level_part)
        norm -= np.square(tilt_part, out=tilt_part)
        np.maximum(norm, 1e-7, out=norm)
        height = np.clip(overlap / norm, -limit, limit)
        gain = height * (2 * overlap - height * norm)
        starts.append(np.column_stack([points[gain.argmax(axis=1)], gain.max(axis=1)]))
    found = np.stack(starts, axis=1)
    best = np.argsort(-found[:, :, 3], axis=1)[:, :_STARTS]
    return np.take_along_axis(found[:, :, :3], best[:, :, None], axis=1)


def _bands(weeks: int) -> int:
    """How many bands ω is cut into: enough to keep rival optima apart and blocks small."""
    return max(5, weeks**2 // 50_000)


@lru_cache(maxsize=20)
def _grid_block(weeks: int, block: int) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The (k, ω, φ) rows for one k and one band of ω, their shapes, and the shapes' squares.

    Shapes are (weeks, rows), each less its own line, which float32 needs for precision.
    """
    band, level = divmod(block, len(_GRID))
    k, phases = _GRID[level]
    # Half a step in ω moves the outermost peaks by three quarters of a step in φ.
    steps = int((OMEGA_MAX - OMEGA_MIN) * weeks * phases / (6 * np.pi)) + 2
    omegas = np.array_split(np.linspace(OMEGA_MIN, OMEGA_MAX, steps), _bands(weeks))[band]
    phis = np.linspace(0, 2 * np.pi, phases, endpoint=False)
    points = np.stack(np.meshgrid([k], omegas, phis), axis=-1).reshape(-1, 3)
    t = np.arange(weeks) - (weeks - 1) / 2
    angle = (np.outer(t, points[:, 1]) + points[:, 2]).astype(np.float32)
    shapes = np.expm1(k * (np.sin(angle) + 1)) / np.expm1(2 * k)
    shapes -= shapes.mean(axis=0) + np.outer(t, t @ shapes) / (t @ t)
    return points, shapes.astype(np.float32), np.square(shapes, dtype=np.float32)


def _polish(
    problem: _Problem, shape: FloatArray, steps: int
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The improved (k, ω, φ), with each series' height and cost there."""
    shape = shape.copy()
    height, cost, gram = _evaluate(problem, shape)
    damping = np.full(len(shape), 1e-3)
    active = np.arange(len(shape))
    for _ in range(steps):
        capped = abs(height[active]) >= problem.limit[active]
        trial, promise = _step(shape[active], gram[active], capped, damping[active])
        moving = promise > _TOLERANCE * cost[active]
        active, trial = active[moving], trial[moving]
        if not len(active):
            break
        new_height, new_cost, new_gram = _evaluate(problem[active], trial)
        better = new_cost < cost[active]
        damping[active] = np.where(better, damping[active] / 5, damping[active] * 10 + 0.1)
        taken = active[better]
        shape[taken], height[taken] = trial[better], new_height[better]
        cost[taken], gram[taken] = new_cost[better], new_gram[better]
    return shape, height, cost


def _evaluate(problem: _Problem, shape: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Best height, cost, and the Gram matrix of ∂/∂(height, k, ω, φ) and the residual."""
    k, omega, phi = shape.astype(np.float32).T[:, :, None]
    angle = omega * problem.t + phi
    rise = np.sin(angle) + 1
    span = np.expm1(2 * k)
    grown = np.exp(k * rise) * (problem.root / span)
    cycle = grown - problem.root / span

    rows = np.empty((len(shape), 5, len(problem.t)), dtype=np.float32)
    rows[:, 0] = own = _without_line(cycle, problem.line)
    height = np.vecdot(own, problem.target) / np.maximum(np.vecdot(own, own), 1e-12)
    height = np.clip(height, -problem.limit, problem.limit)
    scale = height[:, None]
    rows[:, 1] = scale * (rise * grown - cycle * (2 + 2 / span))
    rows[:, 3] = turn = (scale * k) * np.cos(angle) * grown
    rows[:, 2] = turn * problem.t
    rows[:, 4] = problem.target - scale * own
    on_line = (rows @ problem.line.mT).astype(float)
    gram = rows @ rows.mT - on_line @ on_line.mT
    return height, gram[:, 4, 4].copy(), gram


def _step(
    shape: FloatArray, gram: FloatArray, capped: BoolArray, damping: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """A damped Gauss–Newton trial within the bounds, and the fall in cost that it promises."""
    pull = gram[:, :4, 4]
    pinned = ((shape <= _LOWER) & (pull[:, 1:] < 0)) | ((shape >= _UPPER) & (pull[:, 1:] > 0))
    free = ~np.column_stack([capped, pinned])
    scale = free / np.sqrt(np.maximum(np.einsum("sii->si", gram)[:, :4], 1e-30))
    ridge = damping[:, None] * np.array([0, 1, 1, 1]) + 1e-6
    system = gram[:, :4, :4] * scale[:, :, None] * scale[:, None, :] + ridge[:, None] * np.eye(4)
    move = scale * np.linalg.solve(system, (pull * scale)[..., None])[..., 0]
    trial = np.clip(shape + move[:, 1:], _LOWER, _UPPER)
    trial[:, 0] = np.copysign(np.maximum(abs(trial[:, 0]), _K_MIN), trial[:, 0])
    return trial, np.vecdot(move, pull)
