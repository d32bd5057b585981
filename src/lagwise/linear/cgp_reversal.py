"""Reversing the edges of a causal graph process."""

import numpy as np

from lagwise.linear.cgp_edges import settle, with_graph
from lagwise.linear.cgp_likelihood import Point, solve
from lagwise.linear.knowledge import reachable


def reverse_edges(point, prices):
    point = settle(Point(point.sample, point.process), prices).with_noise()
    for _ in range(10):
        graph = point.process.graph
        present = graph != 0
        paths = reachable(graph)
        indirect = present.astype(np.float32) @ paths > 0
        mixing = np.linalg.inv(np.eye(len(graph)) - graph)
        cov = (mixing * point.noise.deviation**2) @ mixing.T
        best = point
        for p, q in np.argwhere(present & ~indirect & prices.allowed.T & ~prices.required):
            shared = present[p] | present[q]
            shared[q] = False
            new = graph.copy()
            new[[p, q]] = 0
            for node, extra in ((p, []), (q, [p])):
                s = np.r_[np.flatnonzero(shared & prices.allowed[node]), extra].astype(int)
                if len(s):
                    new[node, s] = solve(cov[s][:, s], cov[s, node])
            trial = settle(with_graph(point, new), prices).with_noise()
            if prices.score(trial) > prices.score(best) + 1:
                best = trial
        if best is point:
            break
        point = best
    return point, None
