"""Numbers for the layers: nearest first, and the same all along one surface.

Behind a net with a hole in it, the wall stays the second layer, and the first is empty in the hole.
"""

from itertools import product

import numpy as np

from ...core.types import Floats, Ints

JOINED = 4.0  # Pulse widths by which neighbours on one surface may differ.
SMALLEST = 12  # Pixels. A smaller patch of two surfaces does not renumber either.


def order_of(delay: Floats, width: float) -> Ints:
    """Return the order of the layers in each pixel, given delays as (layer, y, x) with NaN for none."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components, dijkstra

    order = np.argsort(delay, axis=0)
    delay, layers = np.take_along_axis(delay, order, 0), len(delay)
    node = np.arange(delay.size).reshape(delay.shape)
    count = np.broadcast_to(np.isfinite(delay).sum(axis=0), delay.shape).ravel()
    rank = node.ravel() // delay[0].size
    links = []
    for one, other, (here, there) in product(
        range(layers), range(layers), ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1]))
    ):
        is_joined = abs(delay[one][here] - delay[other][there]) < JOINED * width
        links.append([node[one][here][is_joined], node[other][there][is_joined]])
    first, second = np.concatenate(links, axis=1)

    def graph(kept: Floats) -> csr_array:
        return csr_array((np.ones(kept.sum()), (first[kept], second[kept])), (node.size, node.size))

    _, patch = connected_components(
        graph((count[first] == count[second]) & (rank[first] == rank[second])), False
    )
    is_large, number = np.bincount(patch)[patch] >= SMALLEST, rank.copy()
    # Where a pixel holds fewer surfaces, each takes the number that it has in the nearest fuller patch.
    for held in range(layers - 1, 0, -1):
        if len(fuller := np.flatnonzero(is_large & (count > held))):
            *_, source = dijkstra(graph(first >= 0), False, fuller, return_predecessors=True, min_only=True)
            takes = (count == held) & (source >= 0)
            number[takes] = number[source[takes]]
    skipped = np.maximum.accumulate((number - rank).reshape(delay.shape).clip(0))
    skipped = np.minimum(skipped, layers - count.reshape(delay.shape))
    place = np.where(np.isfinite(delay), rank.reshape(delay.shape) + skipped, -1)
    # The layers that hold nothing fill the places that are left.
    is_taken = (place[:, None] == np.arange(layers)[:, None, None]).any(axis=0)
    return np.take_along_axis(order, np.argsort(np.argsort(~is_taken, axis=0, kind="stable"), axis=0), 0)
