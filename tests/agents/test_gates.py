"""A bank of ticket gates, each with its own capacity."""

import numpy as np
import pytest
from shapely import box

import pflow


@pytest.mark.parametrize(("gates", "capacity"), [(3, 1.0), (7, 3 / 7)])
def test_no_gate_gets_ahead_by_more_than_one_person_and_one_second(gates, capacity):
    lows = 1 + 1.4 * np.arange(gates)
    floor = box(0, 0, 16, 12) - box(9.5, 0, 10.5, 12)
    for low in lows:
        floor |= box(9, low, 11, low + 1)
    rules = {"capacity": capacity, "boundary_layer": 0}
    scenario = pflow.Scenario(
        walkable=floor,
        exits={"out": {"line": [(16, 0), (16, 12)]}},
        doors={f"g{k}": {"line": [(10, y), (10, y + 1)], **rules} for k, y in enumerate(lows)},
        crowds=[{"area": box(1, 0, 9, 12), "count": 150}],
    )
    counts = pflow.simulate(scenario, "agents", seed=0, frames=False, threads=1).counts
    for name in scenario.doors:
        ahead = counts[f"line.{name}"] - capacity * counts["time"]
        assert (ahead - np.minimum.accumulate(ahead)).max() <= 1 + capacity
