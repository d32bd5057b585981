"""Metrics that compare a fit with the truth."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Scorer:
    """The metrics of one kind of truth, beyond those of the graph.

    Attributes
    ----------
    function
        `module:name` of `function(fit, run, sample, job)`, if there are any.
    reference
        The same for what all methods' scores share, if they need the fitted model.
    """

    function: str | None = None
    reference: str | None = None


SCORERS = {
    "graph": Scorer(),
    "matrices": Scorer("lagwise.study.metrics.linear:score_fit"),
    "regimes": Scorer("lagwise.study.metrics.regimes:score_fit"),
    "drivers": Scorer("lagwise.study.metrics.drivers:score_fit"),
    "network": Scorer(
        "lagwise.study.metrics.networks:score_fit", "lagwise.study.metrics.networks:reference_table"
    ),
}
