"""Density averaged over a disc that does not reach through walls.

Points that are joined within a small square form a patch, and the mean is taken over patches. So a
disc has a bounded number of terms however fine the mesh is.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from pflow.arrays import Floats, Ints
from pflow.kernels.jit import bare_kernel, kernel, part
from pflow.kernels.threads import ThreadPool, blocks_of
from pflow.mesh.mesh import Mesh
from pflow.results.recording.discs import Discs, average, discs_round
from pflow.scenario import Congestion

PATCHES_PER_RADIUS = 3


@part
def root(parent: Ints, item: int) -> int:
    """The root of `item` in a union-find forest, whose paths this shortens."""
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item


@kernel
def pieces(triangles: Ints, kind: Floats) -> Ints:
    """Number the sets of points that are of one `kind` and joined by edges. NaN joins nothing.

    SciPy's `connected_components` gives the same, but needs the edges as a sparse matrix first,
    which takes several times the time and the memory.
    """
    piece = np.arange(len(kind), dtype=np.int32)
    for t in range(len(triangles)):
        for corner in range(3):
            a, b = triangles[t, corner], triangles[t, corner - 1]
            if kind[a] == kind[b]:
                a, b = root(piece, a), root(piece, b)
                piece[max(a, b)] = min(a, b)
    count = 0
    for point in range(len(piece)):  # each points to an earlier one, which has its number by now
        is_first = piece[point] == point
        piece[point] = count if is_first else piece[piece[point]]
        count += is_first
    return piece


def disc_area(criterion: Congestion, parameters: Mapping[str, Any]) -> float:
    """The disc (m²) that completes a model's own smoothing to the criterion's area.

    Variances add when one mean follows another, and a disc's is in proportion to its area.
    """
    return float(
        max(criterion.area - parameters.get("density_area", 0.0), min(criterion.area, 0.25))
    )


class DiscMean:
    """The mean over the floor that lies within a disc of `area` (m²) by walking distance."""

    def __init__(
        self, mesh: Mesh, point_area: Floats, area: float, pool: ThreadPool | None = None
    ) -> None:
        radius = float(np.sqrt(area / np.pi))
        self._pool, self.point_area = pool or ThreadPool(), np.asarray(point_area, float)
        self.patch, links = _patches(mesh, radius)
        weight = np.maximum(self.point_area, 1e-300)
        floor = np.bincount(self.patch, weight).astype(float, copy=False)
        centre = np.column_stack(
            [np.bincount(self.patch, weight * x) / floor for x in mesh.points.T]
        )
        self.patches, blocks = len(floor), blocks_of(len(floor))
        self._cuts = cuts = [self.patches * block // blocks for block in range(blocks + 1)]
        both_ways = _rows(links + links.T)
        self.links = _rows(links)
        """The later patches that each one touches, as compressed rows."""
        del links, weight
        self.discs = self._pool.map(
            lambda k: Discs(*discs_round(*both_ways, centre, floor, radius, *cuts[k : k + 2])),
            blocks,
        )

    def count(self, density: Floats, before: Floats) -> tuple[Floats, Ints]:
        """The persons in each patch from (groups, points), and `changes` from those `before`."""
        persons, changes = np.zeros(self.patches), np.zeros(self.patches + 1, np.uint32)
        density = np.ascontiguousarray(density, dtype=float)
        _count(density, self.point_area, self.patch, before, persons, changes)
        return persons, changes

    def renew(self, mean: Floats, persons: Floats, changes: Ints) -> None:
        """Bring the `mean` about each patch up to date. The arguments are those of `average`."""
        self._pool.map(
            lambda k: average(self.discs[k], persons, changes, mean[self._cuts[k] :]),
            len(self.discs),
        )

    def __call__(self, density: Floats) -> Floats:
        """The mean at each point, persons/m²."""
        return RunningMean(self).follow(np.atleast_2d(density))[self.patch]


class RunningMean:
    """The `persons` in each patch and the `mean` about it, of a density that changes in places."""

    def __init__(self, discs: DiscMean) -> None:
        self._discs = discs
        self.persons: Floats = np.zeros(discs.patches)
        self.mean: Floats = np.zeros(discs.patches)

    def follow(self, density: Floats) -> Floats:
        """Renew both for a (groups, points) `density`, and return the mean, persons/m²."""
        self.persons, changes = self._discs.count(density, self.persons)
        self._discs.renew(self.mean, self.persons, changes)
        return self.mean


def _patches(mesh: Mesh, radius: float) -> tuple[Ints, csr_array]:
    """The patch of each point, and the links from each patch to the later ones."""
    square = np.floor(mesh.points * (PATCHES_PER_RADIUS / radius)) @ [1.0, 2.0**26]
    patch = pieces(mesh.triangles, square)
    start = patch[mesh.triangles]
    end, size = np.roll(start, 1, axis=1), patch.max() + 1
    apart = start != end
    start, end = start[apart], end[apart]
    ends = np.minimum(start, end), np.maximum(start, end, out=end)
    return patch, csr_array((np.ones(len(end), bool), ends), (size, size))


def _rows(links: csr_array) -> tuple[Ints, Ints]:
    return links.indptr.astype(np.uint32), links.indices[: links.nnz].astype(np.uint32)


@bare_kernel
def _count(
    density: Floats, point_area: Floats, patch: Ints, before: Floats, persons: Floats, changes: Ints
) -> None:
    for point in range(density.shape[1]):
        total = 0.0
        for group in range(density.shape[0]):
            total += density[group, point]
        persons[np.uint32(patch[point])] += total * point_area[point]
    changed = 0
    for i in range(len(persons)):
        changed += persons[i] != before[i]
        changes[i + 1] = changed
