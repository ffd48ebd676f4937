"""Gibbs sampling of depth under the total-variation prior, exp(-ε Σ |differences between neighbours|)."""

import numpy as np

from ...core.kernels import kernel
from ...core.types import Floats, Ints

NEGLIGIBLE = 14.0  # Labels whose prior lies this many nats below the neighbours' are not looked at.


@kernel
def sweep(rng: np.random.Generator, likelihood: Floats, peak: Ints, label: Ints, epsilon: float) -> None:
    """Redraw every label in place, the black squares of a chessboard and then the white."""
    rows, columns, labels = likelihood.shape
    pull, weight = np.empty(2 * labels + 1, np.float32), np.empty(labels, np.float32)
    for gap in range(
        -labels, labels + 1
    ):  # Floored and raised, to keep four of them within single precision.
        pull[labels + gap] = 1e4 * np.exp(-min(epsilon * abs(gap), 16.0))
    reach = int(NEGLIGIBLE / (4 * epsilon)) + 1
    for colour in range(2):
        for y in range(rows):
            for x in range((y + colour) % 2, columns, 2):
                now = label[y, x]
                # At the border, the missing neighbour is the one opposite.
                up, down = (
                    label[y - 1 if y else min(1, rows - 1), x],
                    label[y + 1 if y < rows - 1 else y - 1, x],
                )
                left, right = (
                    label[y, x - 1 if x else min(1, columns - 1)],
                    label[y, x + 1 if x < columns - 1 else x - 1],
                )
                best = peak[y, x] if likelihood[y, x, now] < 1e-3 else now  # A strong echo can outweigh them.
                low = max(min(up, down, left, right, now, best) - reach, 0)
                high = min(max(up, down, left, right, now, best) + reach + 1, labels)
                a, b = pull[labels + low - up :], pull[labels + low - down :]
                c, d = pull[labels + low - left :], pull[labels + low - right :]
                own, total = likelihood[y, x, low:high], np.float32(0)
                for k in range(high - low):
                    weight[k] = a[k] * b[k] * c[k] * d[k] * own[k]
                    total += weight[k]
                remaining, k = rng.random() * total, 0
                while k < high - low - 1 and remaining > weight[k]:
                    remaining -= weight[k]
                    k += 1
                label[y, x] = low + k


@kernel
def most_frequent(ordered: Ints) -> Ints:
    """Return the commonest value in each sorted row."""
    modes = np.empty(len(ordered), np.int64)
    for n in range(len(ordered)):
        longest = run = 0
        for i in range(ordered.shape[1]):
            run = run + 1 if i and ordered[n, i] == ordered[n, i - 1] else 1
            if run > longest:
                longest, modes[n] = run, ordered[n, i]
    return modes
