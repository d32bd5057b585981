"""What a picture of an edge table shows: an arrow a pair, its look, and the key to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from matplotlib.colors import to_hex, to_rgb

from lagwise.report.drawing import HIDDEN, NEGATIVE, POSITIVE, UNSIGNED

MOST_ARROWS = 80
MOST_CONFOUNDED = 30
MOST_FULL_LABELS = 50
MOST_NODES = 60
COLOURS = {1: POSITIVE, -1: NEGATIVE, 0: UNSIGNED}
_MARKS = {1: "⁺", -1: "⁻", 0: ""}


@dataclass(frozen=True)
class Stroke:
    """The look of a link. Its `width` is in points."""

    colour: str
    width: float
    heads: int = 1
    dashed: bool = False

    @classmethod
    def of(cls, sign: int, strength: float, certainty: float, oriented: bool = True) -> "Stroke":
        ink = (0.25 + 0.75 * certainty) * (1 - np.array(to_rgb(COLOURS[sign])))
        width = 0.7 + 2.6 * min(abs(np.nan_to_num(strength)), 1)
        return cls(to_hex(tuple(1 - ink)), width, int(oriented), not oriented)


CONFOUNDED = Stroke(HIDDEN, 1.3, heads=2, dashed=True)


def signs_of(edges: pd.DataFrame, signed: bool) -> np.ndarray:
    """1 for an edge that raises its effect, -1 for one that lowers it, and else 0.

    A model that is not `signed` has a negative weight only where that means a fall.
    """
    signs = np.sign(edges["weight"].fillna(0).to_numpy(float)).clip(max=int(signed))
    if "monotone" in edges:
        signs *= edges["monotone"].astype("boolean").fillna(True).to_numpy(bool)
    return signs.astype(int)


def arrows_of(edges: pd.DataFrame, signed: bool) -> pd.DataFrame:
    """One row for each ordered pair of different variables, strongest first.

    An arrow has the strength and orientation of its strongest lag, and lists the other lags too
    unless the graph is crowded. Its `sign` is the way in which a lasting rise in the cause pushes
    the effect: that of the running sum of its weights, if this never turns, and else 0.
    """
    edges = edges[edges["cause"] != edges["effect"]].sort_values("lag", kind="stable")
    certainty = edges.get("any_lag", edges.get("probability"))
    if certainty is None:
        evidence = np.log1p(edges["score"].clip(0, 1e12))
        certainty = (evidence / evidence.median()).clip(upper=1)
    signs = signs_of(edges, signed)
    lags = [f"{lag}{_MARKS[sign] * signed}" for lag, sign in zip(edges["lag"], signs, strict=True)]
    terms = edges.assign(lags=lags, certainty=certainty.fillna(1))
    pairs = terms.groupby(["cause", "effect"])
    if pairs.ngroups <= MOST_FULL_LABELS:
        terms["lags"] = pairs["lags"].transform(" ".join)
    terms["certainty"] = pairs["certainty"].transform("max")
    pushes = terms.assign(sign=np.sign(pairs["weight"].cumsum().fillna(0)) * np.abs(signs))
    ways = pushes.groupby(["cause", "effect"])["sign"]
    terms["sign"] = (pushes["sign"] * (ways.transform("nunique") == 1)).astype(int)
    terms = terms.sort_values("strength", key=abs, ascending=False, kind="stable")
    return terms.drop_duplicates(["cause", "effect"], ignore_index=True)


@dataclass(frozen=True, eq=False)
class Diagram:
    """The part of a graph that fits in one readable picture, out of `n_links` in all."""

    names: list[str]
    arrows: pd.DataFrame
    confounded: list[tuple[str, str]]
    signed: bool
    n_links: int

    @classmethod
    def of(
        cls,
        arrows: pd.DataFrame,
        names: list[str],
        signed: bool,
        confounded: Sequence[tuple[str, str]] = (),
    ) -> "Diagram":
        shown = arrows.head(MOST_ARROWS), list(confounded[:MOST_CONFOUNDED])
        diagram = cls(names, *shown, signed, len(arrows) + len(confounded))
        if len(names) <= MOST_NODES:
            return diagram
        joined = {name for pair in diagram.pairs for name in pair}
        return replace(diagram, names=[it for it in names if it in joined] or names[:MOST_NODES])

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """The ends of each link: the arrows, then the pairs that share a hidden cause."""
        return [*zip(self.arrows["cause"], self.arrows["effect"], strict=True), *self.confounded]

    @property
    def labels(self) -> list[str]:
        return [*self.arrows["lags"], *[""] * len(self.confounded)]

    @property
    def strokes(self) -> list[Stroke]:
        looks = self.arrows[["sign", "strength", "certainty", "oriented"]].itertuples(index=False)
        return [*(Stroke.of(*look) for look in looks), *[CONFOUNDED] * len(self.confounded)]

    @property
    def key(self) -> dict[str, Stroke]:
        key = {}
        if len(self.arrows):
            signs = set(self.arrows["sign"]) | ({1, -1} if self.signed else set())
            meanings = {1: "positive", -1: "negative", 0: "no one sign"}
            key = {name: Stroke.of(it, 0.5, 1) for it, name in meanings.items() if it in signs}
            key |= {"weak": Stroke.of(0, 0.05, 1), "strong": Stroke.of(0, 1, 1)}
            key["less certain"] = Stroke.of(0, 0.5, 0.3)
        if not self.arrows["oriented"].all():
            key["direction unknown"] = Stroke.of(0, 0.5, 1, oriented=False)
        return key | ({"hidden common cause": CONFOUNDED} if self.confounded else {})

    @property
    def caption(self) -> str:
        if self.arrows.empty:
            return "No edge was found"
        listed = self.arrows["lags"].str.contains(" ").any()
        every = listed or (self.n_links <= MOST_FULL_LABELS and "delays" not in self.arrows)
        caption = f"Labels give {'the lags' if every else 'the strongest lag'} in steps"
        caption += ", with the sign of the effect" * self.signed
        if self.n_links > len(self.pairs):
            return f"The {len(self.pairs)} strongest of {self.n_links:,} links. {caption}"
        return caption
