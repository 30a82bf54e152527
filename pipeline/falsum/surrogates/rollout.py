"""The compiled steps of a learned model, over many inputs at once."""

from functools import partial

import numpy as np

from falsum.compiling import compiled

_BLOCK = 64  # members at a time, innermost, so that the loops vectorise and stay in cache


@partial(compiled, fastmath=True, error_model="numpy")
def roll_out(
    start: np.ndarray,
    drive: np.ndarray,
    weights: np.ndarray,
    centres: np.ndarray,
    pairs: np.ndarray,
    lags: int,
    bound: float,
) -> np.ndarray:
    """States [channel, member, step] from `start` [channel, member] and `drive` [step, feature, member].

    A step's features are the state, the drive, the last `lags` changes of state, 1, a bump around each
    of `centres`, and the product of each of `pairs` of earlier features. A centre's row holds coordinates for
    the first features and then their scales. `weights` [feature, channel] gives the next change.
    """
    channels, members = start.shape
    steps, driven, _ = drive.shape
    near = centres.shape[1] // 2
    history = channels + driven
    linear = history + lags * channels + 1
    states = np.empty((channels, members, steps + 1))
    features = np.zeros((len(weights), _BLOCK), np.float32)
    changes = np.zeros((channels, _BLOCK), np.float32)
    one, limit = np.float32(1), np.float32(bound)
    for first in range(0, members, _BLOCK):
        size = min(_BLOCK, members - first)
        features[:] = 0
        features[linear - 1] = 1
        for c in range(channels):
            for b in range(size):
                features[c, b] = states[c, first + b, 0] = start[c, first + b]
        for step in range(steps):
            for d in range(driven):
                for b in range(size):
                    features[channels + d, b] = drive[step, d, first + b]
            for r in range(len(centres)):
                bump = features[linear + r]
                for b in range(_BLOCK):
                    bump[b] = one
                for d in range(near):
                    row, centre, scale = features[d], centres[r, d], centres[r, near + d]
                    for b in range(_BLOCK):
                        offset = (row[b] - centre) * scale
                        bump[b] += offset * offset
                for b in range(_BLOCK):
                    bump[b] = one / (bump[b] * bump[b])
            for r in range(len(pairs)):
                product = features[linear + len(centres) + r]
                left, right = features[pairs[r, 0]], features[pairs[r, 1]]
                for b in range(_BLOCK):
                    product[b] = left[b] * right[b]
            for c in range(channels):
                change = changes[c]
                for b in range(_BLOCK):
                    change[b] = 0
                for d in range(len(weights)):
                    row, weight = features[d], weights[d, c]
                    for b in range(_BLOCK):
                        change[b] += weight * row[b]
            for d in range(linear - 2, history + channels - 1, -1):
                for b in range(_BLOCK):
                    features[d, b] = features[d - channels, b]
            for c in range(channels):
                for b in range(size):
                    state = min(max(features[c, b] + changes[c, b], -limit), limit)
                    if lags:
                        features[history + c, b] = state - features[c, b]
                    features[c, b] = states[c, first + b, step + 1] = state
    return states


@partial(compiled, fastmath=True)
def filtered(drive: np.ndarray, pole: float, filters: int) -> np.ndarray:
    """The past of `drive` [step, series] through a chain of Laguerre filters, by [step, filter, series].

    A few of them span the slow responses that would take many delays. At pole 0 they are delays.
    """
    steps, series = drive.shape
    past = np.zeros((steps, filters, series), np.float32)
    for step in range(1, steps):
        before, now = past[step - 1], past[step]
        for s in range(series):
            now[0, s] = pole * before[0, s] + (1 - pole) * drive[step - 1, s]
        for k in range(1, filters):
            for s in range(series):
                now[k, s] = pole * (before[k, s] - now[k - 1, s]) + before[k - 1, s]
    return past
