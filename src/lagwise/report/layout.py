"""A layered drawing of a directed graph, with causes before their effects (Sugiyama's method)."""

from dataclasses import dataclass
from itertools import pairwise, product

import networkx as nx
import numpy as np

# Lengths are in points.
PAGE = np.array([720.0, 900.0])
NODE_GAP = 11.0
LAYER_GAP = 18.0
PART_GAP = 22.0
SWEEPS = 12
DEEPEST = 8
MOST_STRETCH = 1.5


@dataclass(frozen=True, eq=False)
class Layout:
    """Positions from the top left corner.

    Attributes
    ----------
    centres
        nodes x 2.
    routes
        For each edge, the points that it passes from its cause to its effect.
    labels
        edges x 2, a point of each route that has room for its label.
    flow
        The axis along which the layers follow each other.
    """

    centres: np.ndarray
    routes: list[np.ndarray]
    labels: np.ndarray
    extent: np.ndarray
    flow: int


def lay_out(
    sizes: np.ndarray,
    edges: list[tuple[int, int]],
    label_sizes: np.ndarray,
    page: np.ndarray = PAGE,
) -> Layout:
    """Place boxes of `sizes`, downwards or rightwards as fits the `page` better.

    `edges` come strongest first: in a cycle, the weakest runs against the flow.
    """
    layers = _assign_layers(len(sizes), edges)
    graph = nx.Graph()
    graph.add_nodes_from(range(len(sizes)))
    # An edge gets a point in each layer that it crosses, and its label sits on the middle one.
    chains, boxes = [], list(sizes)
    for (cause, effect), label in zip(edges, label_sizes, strict=True):
        way = 1 if layers[effect] >= layers[cause] else -1
        crossed = range(layers[cause] + way, layers[effect], way) or [layers[cause] + 1]
        chain = [cause, *range(len(layers), len(layers) + len(crossed)), effect]
        layers += crossed
        boxes += [np.zeros(2)] * len(crossed)
        boxes[chain[_label_place(chain)]] = label
        nx.add_path(graph, chain)
        chains.append(chain)
    parts = sorted(map(sorted, nx.connected_components(graph)), key=len, reverse=True)
    ordered = [_order_layers(graph, part, layers) for part in parts]
    drawings = [_pack(graph, ordered, np.array(boxes), flow, page) for flow in (1, 0)]
    points, extent, flow = min(drawings, key=lambda drawing: max(*drawing[1] / page, 1))
    labels = np.array([points[chain[_label_place(chain)]] for chain in chains])
    return Layout(points[: len(sizes)], [points[chain] for chain in chains], labels, extent, flow)


def _label_place(chain: list[int]) -> int:
    return (len(chain) - 1) // 2 | 1 if len(chain) > 3 else 1


def _assign_layers(n_nodes: int, edges: list[tuple[int, int]]) -> list[int]:
    """Even numbers, which leaves the odd layers to the labels.

    A spanning forest of the strongest edges follows the flow. The others do if that closes no
    cycle and keeps the drawing within a page.
    """
    flowing = nx.DiGraph()
    flowing.add_nodes_from(range(n_nodes))
    joined = nx.utils.UnionFind()
    for cause, effect in edges:
        if joined[cause] != joined[effect]:
            joined.union(cause, effect)
            flowing.add_edge(cause, effect)
    deepest = max(DEEPEST, nx.dag_longest_path_length(flowing))
    for cause, effect in edges:
        if not nx.has_path(flowing, effect, cause):
            flowing.add_edge(cause, effect)
            if nx.dag_longest_path_length(flowing) > deepest:
                flowing.remove_edge(cause, effect)
    layers = [0] * n_nodes
    order = list(nx.topological_sort(flowing))
    for node in order:
        layers[node] = max((layers[cause] + 2 for cause in flowing.pred[node]), default=0)
    for node in reversed(order):
        if flowing.out_degree(node) >= max(flowing.in_degree(node), 1):
            layers[node] = min(layers[effect] for effect in flowing.succ[node]) - 2
    return layers


def _order_layers(graph: nx.Graph, part: list[int], layers: list[int]) -> list[list[int]]:
    """The nodes of each layer, in the order with the fewest crossings that the sweeps met."""
    top = min(layers[node] for node in part)
    last = max(part, key=layers.__getitem__)
    rows: list[list[int]] = [[] for _ in range(layers[last] - top + 1)]
    for node in nx.dfs_preorder_nodes(graph, last):  # a tree starts with no crossing
        rows[layers[node] - top].append(node)
    met = [[list(row) for row in rows]]
    for sweep in range(SWEEPS):
        for fixed, row in pairwise(rows[:: (-1) ** sweep]):
            places = {node: place / len(fixed) for place, node in enumerate(fixed)}
            pull = {}
            for place, node in enumerate(row):
                joined = [places[other] for other in graph[node] if other in places]
                pull[node] = sum(joined) / len(joined) if joined else place / len(row)
            row.sort(key=pull.__getitem__)
        _swap_neighbours(graph, rows, ties=sweep % 4 < 2)
        met.append([list(row) for row in rows])
    return min(met, key=lambda rows: sum(_crossings(graph, *pair) for pair in pairwise(rows)))


def _swap_neighbours(graph: nx.Graph, rows: list[list[int]], ties: bool) -> None:
    """Swap adjacent nodes where that removes crossings or, with `ties`, adds none."""
    places = {
        node: (depth, place) for depth, row in enumerate(rows) for place, node in enumerate(row)
    }
    for row in [*rows, *reversed(rows)]:
        for place in range(len(row) - 1):
            left, right = row[place : place + 2]
            ends = product(map(places.get, graph[left]), map(places.get, graph[right]))
            crossed = [a > b for a, b in ends if a and b and a[0] == b[0] and a != b]
            if any(crossed) and 2 * sum(crossed) + ties > len(crossed):
                row[place : place + 2] = right, left
                places[left], places[right] = places[right], places[left]


def _crossings(graph: nx.Graph, upper: list[int], lower: list[int]) -> int:
    places = {node: place for place, node in enumerate(lower)}
    ends = np.array(
        [end for node in upper for end in sorted(places[n] for n in graph[node] if n in places)]
    )
    return int(np.triu(ends[:, None] > ends).sum())


def _pack(
    graph: nx.Graph, parts: list[list[list[int]]], boxes: np.ndarray, flow: int, page: np.ndarray
) -> tuple[np.ndarray, np.ndarray, int]:
    """The parts of the graph side by side on shelves: all points, their extent, and `flow`."""
    points = np.zeros_like(boxes)
    corner, extent = np.zeros(2), np.zeros(2)
    for rows in parts:
        nodes = [node for row in rows for node in row]
        _place(graph, rows, boxes, flow, points, page[1 - flow])
        points[nodes] -= (points[nodes] - boxes[nodes] / 2).min(axis=0)
        size = (points[nodes] + boxes[nodes] / 2).max(axis=0)
        if corner[0] and corner[0] + size[0] > max(page[0], extent[0]):
            corner = np.array([0, extent[1] + PART_GAP])
        points[nodes] += corner
        extent = np.maximum(extent, corner + size)
        corner[0] += size[0] + PART_GAP
    return points, extent, flow


def _place(
    graph: nx.Graph,
    rows: list[list[int]],
    boxes: np.ndarray,
    flow: int,
    points: np.ndarray,
    span: float,
) -> None:
    """Move each node as near to its neighbours as the order of its layer allows."""
    across, depth = points[:, 1 - flow], 0.0
    offsets = []
    for row in rows:
        thickness = boxes[row, flow].max()
        points[row, flow] = depth + thickness / 2
        depth += thickness + LAYER_GAP
        room = boxes[row, 1 - flow] + NODE_GAP
        offsets.append(room.cumsum() - room / 2)
        across[row] = offsets[-1] - room.sum() / 2
    if len(rows) == 1:
        return
    nodes = [node for row in rows for node in row]
    for sweep in range(2 * SWEEPS):
        before = across[nodes]
        for row, offset in list(zip(rows, offsets, strict=True))[:: (-1) ** sweep]:
            wanted = [
                sum(across[other] for other in graph[node]) / len(graph[node]) for node in row
            ]
            degrees = [len(graph[node]) for node in row]
            across[row] = offset + isotonic(wanted - offset, degrees)
        if np.array_equal(before, across[nodes]):
            break
    across[nodes] *= np.clip(0.8 * span / max(np.ptp(across[nodes]), 1), 1, MOST_STRETCH)


def isotonic(values: np.ndarray, weights: list[int]) -> np.ndarray:
    """The nearest sequence that never falls, by pooling adjacent violators.

    SciPy's comes with all of `scipy.optimize`, which takes longer to import than a layout to make.
    """
    pools: list[tuple[float, int, int]] = []
    for mean, weight in zip(values.tolist(), weights, strict=True):
        length = 1
        while pools and pools[-1][0] >= mean:
            earlier, more, longer = pools.pop()
            mean = (more * earlier + weight * mean) / (more + weight)
            weight, length = weight + more, length + longer
        pools.append((mean, weight, length))
    means, _, lengths = zip(*pools, strict=True)
    return np.repeat(means, lengths)
