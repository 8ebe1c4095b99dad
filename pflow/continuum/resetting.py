"""A density that the user sets between two steps, shared out among a group's streams."""

import numpy as np

from pflow.arrays import Floats
from pflow.continuum.arrivals import Crowds
from pflow.continuum.streams import Streams
from pflow.errors import InputError
from pflow.network import Network


def with_density(
    network: Network, streams: Streams, crowds: Crowds, present: Floats, given: Floats, group: int
) -> Floats:
    """The (nodes, streams) densities `present`, with a `group` at the persons/m² `given` at points.

    Those who have yet to set off stay as they are, and the rest keep their mix of speeds.
    """
    operators, mesh, own = network.operators, network.mesh, streams.group == group
    wanted = operators.to_nodes(given * operators.point_area) / operators.area
    walking = wanted - crowds.weighted(crowds.waiting[:, group])
    was = present[:, own].sum(axis=1, keepdims=True)
    mix = np.where(was > 0, present[:, own] / np.maximum(was, 1e-300), streams.share[own])
    density = present.copy()
    density[:, own] = mix * np.maximum(walking, 0)[:, None] * streams.space[own]

    jam = max(law.diagram.jam_density for law in streams.walking_laws)
    total = density.sum(axis=1) + crowds.standing()
    for excess, text in (
        (-walking, "is less than those who have yet to set off; set it once they have"),
        (total - jam, f"is above the jam density of {jam:g} together with the other groups"),
    ):
        if excess.max() > 1e-9 * jam:
            point = np.argmax(excess[mesh.node])
            at = network.building.where(mesh.level[point], mesh.points[point])
            raise InputError(f"the density at {at} {text}")
    return density
