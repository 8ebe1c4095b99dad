"""Adds up how dense each spot is, and how long it spends at each of Fruin's levels of service."""

from typing import NamedTuple

import numpy as np

from pflow.arrays import Floats, Ints, Mask
from pflow.kernels.jit import bare_kernel

LEVELS = "ABCDEF"

FRUIN = {"walkway": (35, 25, 15, 10, 5), "stair": (20, 15, 10, 7, 4), "queue": (13, 10, 7, 3, 2)}
"""Square feet per person at the bounds of levels A to F (Fruin, Pedestrian Planning and Design)."""

BOUNDS = {kind: 1 / (0.3048**2 * np.array(feet)) for kind, feet in FRUIN.items()}
"""Persons/m² from which levels B to F hold."""


class ServiceMaps(NamedTuple):
    """Sums over time at the points of the mesh, of the density averaged over `congestion.area`."""

    density_time: Floats
    """(points,) the integral of the density, persons s/m²."""
    time_at_level: Floats
    """(2, 5, points) s at levels B to F: with floors as walkways, and as waiting areas."""


SERVICE_AXES = {
    "density_time": ("node", "persons s m-2"),
    "time_at_level": ("walkway_queue level_b_to_f node", "s"),
}
"""Of `ServiceMaps`, with their units, as result.nc spells them."""


def _nothing(spots: int) -> ServiceMaps:
    """Zeros, of which a level that is never reached, and so never written, takes no memory."""
    return ServiceMaps(np.zeros(spots), np.zeros((2, 5, spots), "f4"))


class ServiceTally:
    """The `ServiceMaps` of some spots, of which those that `is_stair` are graded as stairs."""

    def __init__(self, is_stair: Mask) -> None:
        self._is_stair = is_stair
        self._bounds = np.array(
            [[BOUNDS[kind], BOUNDS["stair"]] for kind in ("walkway", "queue")], float
        )
        self.sums = _nothing(len(is_stair))

    def add(self, density: Floats, seconds: float) -> None:
        """Take the `density` (persons/m²) to hold for so many `seconds`."""
        _add(density, float(seconds), self._is_stair, self._bounds, *self.sums)

    def maps(self, spot: Ints, density: Floats, seconds: float) -> ServiceMaps:
        """At the `spot` of each point, with one more `density` that is not added for good."""
        sums = _nothing(len(spot))
        sums.density_time[:] = self.sums.density_time[spot]
        for use, level in np.argwhere(self.sums.time_at_level.any(axis=2)):
            sums.time_at_level[use, level] = self.sums.time_at_level[use, level][spot]
        _add(density[spot], float(seconds), self._is_stair[spot], self._bounds, *sums)
        return sums


@bare_kernel
def _add(
    density: Floats,
    seconds: float,
    is_stair: Mask,
    bounds: Floats,
    density_time: Floats,
    time_at_level: Floats,
) -> None:
    lowest = bounds[0, 0, 0]
    for i in range(len(density)):
        density_time[i] += density[i] * seconds
        if density[i] >= lowest:
            for use in range(2):
                for level in range(4, -1, -1):
                    if density[i] >= bounds[use, 1 if is_stair[i] else 0, level]:
                        time_at_level[use, level, i] += seconds
                        break
