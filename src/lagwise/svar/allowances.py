"""Hidden drivers or noisy sensors: both leave faint links, so which?"""

from dataclasses import replace

from lagwise.confounding.problem import linked_pairs
from lagwise.confounding.result import Drivers
from lagwise.core.knowledge import Knowledge
from lagwise.regression.design import Design
from lagwise.regression.floor_search import SensorNoise
from lagwise.regression.guards.prepared import Prepared
from lagwise.regression.sensor_noise import find_sensor_noise
from lagwise.svar.search import FreeLagFit

MOST_EDGES = 3  # at lag 0, a variable; a judgement: sensor noise does not make a denser graph


def _explains_as_well(sensors: SensorNoise, drivers: Drivers) -> bool:
    """Whether the noise explains everything, with no more edges than the drivers need links.

    A noisy variable that acts on the others is a driver under another name, but a recorded one.
    """
    links = linked_pairs(drivers.matrices).sum() + drivers.touched.any(axis=1).sum()
    return bool(sensors.explains_all and linked_pairs(sensors.matrices).sum() < links)


def behind_sensors(
    fit: FreeLagFit, data: Prepared, design: Design, knowledge: Knowledge, seed: int | None
) -> FreeLagFit:
    """`fit`, which is by true lag, with any sensor noise that `data` shows."""
    drivers, depth = fit.drivers, len(fit.matrices)
    if drivers and (fit.matrices[0] != 0).sum() > MOST_EDGES * design.size:
        return fit
    known = Knowledge(
        knowledge.allowed[:depth], knowledge.required[:depth], knowledge.required_pairs
    )
    if (found := find_sensor_noise(data, design, known, fit, seed)) is None:
        return fit
    if drivers and not _explains_as_well(found, drivers):
        return fit
    return replace(fit, drivers=None, sensors=found)
