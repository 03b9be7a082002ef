"""The l2 SVM by an active-set method that moves one sample at a time.

As in incremental learning (Cauwenberghs and Poggio 2000), the most misplaced sample's multiplier
is changed while the samples on the margin are kept there. The step ends when the sample reaches
the margin or its bound, or when another's multiplier reaches a bound and it leaves the margin.

It keeps the weights themselves and a QR factorisation of the samples on the margin, and never
forms a Gram matrix. So it stays exact with more samples than genes, duplicates and raw counts.
"""

import numpy as np

from invarix.arrays import Floats, Indices
from invarix.compiled import kernel
from invarix.models.svm.problem import MARGIN_SLACK, add_scaled, dot

_STEPS_PER_SAMPLE = 250  # far more than any problem has needed
_LEAST_RATE = 1e-13  # a multiplier that moves more slowly than this stands still
_DEPENDENT = 1e-24  # the squared share of a sample left outside the margin samples' span


@kernel
def _project_out(basis: Floats, vector: Floats, coordinates: Floats) -> None:
    """Remove the span of the orthonormal `basis`, adding what is removed to `coordinates`."""
    for k in range(len(basis)):
        along = dot(basis[k], vector)
        coordinates[k] += along
        add_scaled(vector, -along, basis[k])


@kernel
def _drop(position: int, count: int, free: Indices, basis: Floats, triangle: Floats) -> None:
    """Take a sample out of `samples[free] = triangle basis` by Givens rotations."""
    for k in range(position, count - 1):
        free[k] = free[k + 1]
        for j in range(k + 2):
            triangle[k, j] = triangle[k + 1, j]
    for k in range(position, count - 1):
        length = np.hypot(triangle[k, k], triangle[k, k + 1])
        cosine, sine = triangle[k, k] / length, triangle[k, k + 1] / length
        for i in range(k, count - 1):
            a, b = triangle[i, k], triangle[i, k + 1]
            triangle[i, k], triangle[i, k + 1] = cosine * a + sine * b, cosine * b - sine * a
        for j in range(basis.shape[1]):
            a, b = basis[k, j], basis[k + 1, j]
            basis[k, j], basis[k + 1, j] = cosine * a + sine * b, cosine * b - sine * a


@kernel
def _most_misplaced(
    samples: Floats, signs: Floats, costs: Floats, model: Floats, alpha: Floats
) -> int:
    worst, largest = -1, MARGIN_SLACK
    for i in range(len(samples)):
        if not 0 < alpha[i] < costs[i]:
            shortfall = 1 - signs[i] * dot(samples[i], model)
            violation = shortfall if alpha[i] <= 0 else -shortfall
            if violation > largest:
                worst, largest = i, violation
    return worst


@kernel
def _return_to_margin(
    samples: Floats, signs: Floats, model: Floats, free: Indices, basis: Floats, triangle: Floats
) -> None:
    for k, i in enumerate(free):
        add_scaled(model, (signs[i] - dot(samples[i], model)) / triangle[k, k], basis[k])


@kernel
def single_steps(
    samples: Floats, signs: Floats, costs: Floats, has_intercept: bool
) -> tuple[Floats, Floats]:
    """The model and the multipliers. The intercept is the weight of a constant last column."""
    size, width = samples.shape
    room = min(size, width) + 1
    model, alpha = np.zeros(width), np.zeros(size)
    basis, triangle = np.zeros((room, width)), np.zeros((room, room))
    free, count, moving = np.empty(room, np.intp), 0, -1
    for _ in range(_STEPS_PER_SAMPLE * size):
        if moving < 0:
            _return_to_margin(samples, signs, model, free[:count], basis, triangle)
            moving = _most_misplaced(samples, signs, costs, model, alpha)
            if moving < 0:
                break
        sample = samples[moving]
        error = signs[moving] - dot(sample, model)
        outside, inside = np.zeros(width), np.zeros(count)
        add_scaled(outside, 1.0, sample)
        _project_out(basis[:count], outside, inside)
        _project_out(basis[:count], outside, inside)  # twice keeps the basis orthogonal
        remainder = dot(outside, outside)
        independent = count < width and remainder > _DEPENDENT * dot(sample, sample)

        if has_intercept and not count:
            model[-1] += error / sample[-1]
        else:
            # Per unit of this sample's signed multiplier, keeping the margin samples in place:
            direction, response = np.zeros(width), np.zeros(count)
            add_scaled(direction, 1.0 if independent else 0.0, outside)
            add_scaled(response, 1.0, inside)
            if has_intercept and independent:
                reach = 0.0
                for k in range(count):
                    reach += basis[k, -1] ** 2
                direction[-1] += outside[-1] / reach
                _project_out(basis[:count], direction, response)
            for k in range(count - 1, -1, -1):
                response[k] /= triangle[k, k]
                add_scaled(response[:k], -response[k], triangle[k])
            weights = direction[: width - has_intercept]

            way = 1.0 if error > 0 else -1.0
            rising = way * signs[moving] > 0
            own_room = costs[moving] - alpha[moving] if rising else alpha[moving]
            to_margin = abs(error) / dot(weights, weights) if independent else np.inf
            step, blocker, bound = min(own_room, to_margin), -1, 0.0
            for k in range(count):
                i = free[k]
                rate = -way * response[k] * signs[i]
                limit = costs[i] if rate > 0 else 0.0
                if abs(rate) > _LEAST_RATE and (limit - alpha[i]) / rate < step:
                    step, blocker, bound = max((limit - alpha[i]) / rate, 0.0), k, limit
            add_scaled(model, way * step, direction)
            alpha[moving] += way * step * signs[moving]
            for k in range(count):
                alpha[free[k]] -= way * step * response[k] * signs[free[k]]
            if blocker >= 0:
                alpha[free[blocker]] = bound
                _drop(blocker, count, free, basis, triangle)
                count -= 1
                continue
            if own_room <= to_margin:
                alpha[moving], moving = costs[moving] if rising else 0.0, -1
                continue

        length = triangle[count, count] = np.sqrt(remainder)
        for k in range(count):
            triangle[count, k] = inside[k]
        for j in range(width):
            basis[count, j] = outside[j] / length
        free[count], moving = moving, -1
        count += 1
    return model, alpha
