"""The P1 matrices of a mesh, assembled by scikit-fem and laid out edge by edge."""

from bisect import bisect_left
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from skfem import Basis, BilinearForm, ElementTriP1, MappingAffine, MeshTri
from skfem.models.poisson import laplace, unit_load

from pflow.arrays import Floats, Index, Ints, Mask, distinct
from pflow.fem.slivers import widened
from pflow.kernels.jit import bare_kernel, part
from pflow.kernels.threads import ThreadPool
from pflow.mesh.mesh import Mesh
from pflow.plan.place import Place
from pflow.triangles import edge_keys, edges_of, sides

_CENTROID = (np.array([[1 / 3], [1 / 3]]), np.array([0.5]))
"""A quadrature rule that is exact for every form here."""

_BATCHES, _SMALLEST_BATCH = 100, 3000
"""The triangles are assembled in batches, as scikit-fem takes a kilobyte for each."""


@BilinearForm
def _d_dx(u: Any, v: Any, _: Any) -> Any:
    return u.grad[0] * v


@BilinearForm
def _d_dy(u: Any, v: Any, _: Any) -> Any:
    return u.grad[1] * v


class Graph(NamedTuple):
    """Nodes and edges as the kernels read them.

    Edge e runs from `ends[e, 0]` to `ends[e, 1]`; an edge from a node to itself is an outlet,
    which leads out of the building. The half-edges `first[i]:first[i + 1]` are the ends of the
    edges at node i.
    """

    area: Floats
    """(nodes,) m_i, m²."""
    ends: Ints
    conductance: Floats
    """(edges,) k_ij = −K_ij ≥ 0; times the edge's length, it is the face between the two cells."""
    vector: Floats
    """(edges, 2) m."""
    length: Floats
    first: Ints
    neighbour: Ints
    edge: Ints
    sign: Ints
    """(half-edges,) +1 where the edge starts at the node, −1 where it ends there."""
    gradient: Floats
    """(edges, 2, 2) for each end i, the vector g with ∇u_i = Σ g (u_j − u_i), per m."""
    is_seam: Mask
    """(nodes,) where two levels meet, whose axes differ, so that there is no one gradient."""


@part
def offset(graph: Graph, half_edge: Index) -> tuple[float, float]:
    """From a node to its neighbour in `half_edge`, m."""
    e, sign = graph.edge[half_edge], np.float64(graph.sign[half_edge])
    return sign * graph.vector[e, 0], sign * graph.vector[e, 1]


class Operators:
    """Stiffness, mass and gradient on `mesh`.

    A *point* belongs to one level. A *node* is an unknown: where a stair meets a floor, two points
    are one node, and are called a seam.
    """

    def __init__(self, mesh: Mesh, pool: ThreadPool, sliver: float = 0.0) -> None:
        self.mesh = mesh
        self.nodes = int(mesh.node.max()) + 1
        keys, count = np.unique(edge_keys(sides(mesh.triangles)), return_counts=True)
        self.sides: Ints = edges_of(keys)
        """(edges, 2) the points of each edge, in sorted order."""
        self.is_wall: Mask = count == 1
        self.ends: Ints = mesh.node[self.sides].astype(np.uint32)
        del count
        conductance, self._gradient, self.hat_integral = self._assemble(keys, pool)

        self.vector = np.empty((len(keys), 2), np.float32)
        del keys
        squared = np.zeros(len(conductance))
        for axis, x in enumerate(mesh.points.T):
            self.vector[:, axis] = step = x[self.sides[:, 1]] - x[self.sides[:, 0]]
            squared += np.square(step, out=step)
        self.length, self.conductance = np.sqrt(squared, dtype="f4"), conductance.astype("f4")
        squared *= conductance
        one, other = (np.bincount(end, squared, len(mesh.points)) for end in self.sides.T)
        face = self.conductance * self.length
        self.point_area: Floats = widened((one + other) / 4, self.sides, face, sliver)
        """(points,) the Voronoi cells, m², of which those under `sliver` (m) are `widened`."""
        self.is_seam: Mask = np.bincount(mesh.node) > 1
        self.area = self.to_nodes(self.point_area) if self.is_seam.any() else self.point_area

    def edge_of(self, pairs: Ints) -> Ints:
        """The edges between (..., 2) `pairs` of points."""
        span = pairs.min(initial=len(self.mesh.points)), pairs.max(initial=0)
        begin, end = (bisect_left(self.sides[:, 0], point) for point in span)
        return np.asarray(begin + edge_keys(self.sides[begin:end]).searchsorted(edge_keys(pairs)))

    @property
    def places(self) -> Floats:
        """(nodes, 2) m, each on its own level; a seam is taken on its floor."""
        places = np.empty((self.nodes, 2))
        places[self.mesh.node[::-1]] = self.mesh.points[::-1]
        return places

    def to_nodes(self, amounts: Floats) -> Floats:
        """Sum `amounts`, given at the points, node by node."""
        return np.bincount(self.mesh.node, amounts, self.nodes).astype(float, copy=False)

    def cover(self, area: Place) -> tuple[Ints, Floats]:
        """The nodes whose cells meet `area`, and the share of each cell that lies in it."""
        points, integrals = self.mesh.integrals(area)
        nodes = distinct(self.mesh.node[points])
        which = nodes.searchsorted(self.mesh.node[points])
        inside = self.point_area[points] * np.minimum(integrals / self.hat_integral[points], 1)
        cells = self.area[nodes]
        share = np.bincount(which, inside, len(nodes)) / cells
        # The cells at the rim make up the exact area.
        rim = share * (1 - share)
        missing = (area.shape.area - share @ cells) / max(rim @ cells, 1e-12)
        share += rim * np.clip(missing, -0.9, 1)
        return nodes, share * min(area.shape.area / max(share @ cells, 1e-12), 1)

    def widths(self, line: Place) -> tuple[Ints, Floats]:
        """The nodes on `line`, and the part of its length (m) that each stands for."""
        pairs = self.mesh.edges_on(line)
        halves = np.hypot(*(self.mesh.points[pairs[:, 1]] - self.mesh.points[pairs[:, 0]]).T) / 2
        nodes, which = np.unique(self.mesh.node[pairs].ravel(), return_inverse=True)
        return nodes, np.bincount(which, np.repeat(halves, 2), len(nodes)).astype(float)

    def _assemble(self, keys: Ints, pool: ThreadPool) -> tuple[Floats, Floats, Floats]:
        """−∫∇φ_i·∇φ_j and ∫φ_i ∇φ_j / ∫φ_i on the edges with the sorted `keys`, and ∫φ_i."""
        mesh, size = self.mesh, max(len(self.mesh.triangles) // _BATCHES + 1, _SMALLEST_BATCH)

        def batch(first: int, index: int) -> tuple[Ints, Floats, Ints, Floats, Floats]:
            triangles = mesh.triangles[(first + index) * size :][:size]
            used, local = np.unique(triangles, return_inverse=True)
            piece = MeshTri(mesh.points[used].T.copy(), local.reshape(-1, 3).T.copy())
            mapping = MappingAffine(piece)  # the mesh's own would form a cycle that lingers
            basis = Basis(
                piece, ElementTriP1(), mapping, quadrature=_CENTROID, disable_doflocs=True
            )
            stiffness, *derivatives = (form.assemble(basis) for form in (laplace, _d_dx, _d_dy))
            pairs = edges_of(distinct(edge_keys(sides(piece.t.T))))
            i, j = pairs.T
            slopes = [[d[a, b].A1 for d in derivatives] for a, b in ((i, j), (j, i))]
            edges = np.searchsorted(keys, edge_keys(used[pairs]))
            return (
                used,
                unit_load.assemble(basis),
                edges,
                stiffness[i, j].A1,
                np.array(slopes, np.float32),
            )

        conductance, hat = np.zeros(len(keys)), np.zeros(len(mesh.points))
        gradient = np.zeros((len(keys), 2, 2), np.float32)
        batches = -(-len(mesh.triangles) // size)
        for first in range(0, batches, 2 * pool.threads):
            done = pool.map(partial(batch, first), min(batches - first, 2 * pool.threads))
            for used, load, edges, stiffness, slopes in done:
                hat[used] += load
                conductance[edges] -= stiffness
                gradient[edges] += slopes.transpose(2, 0, 1)
        gradient /= hat.astype(np.float32)[self.sides, None]
        return conductance.clip(0, out=conductance), gradient, hat

    def gradient(self, values: Floats) -> Floats:
        """The (points, 2) gradient of nodal `values`, per m, in each point's own level."""
        result = np.zeros((len(self.mesh.points), 2))
        _add_gradient(self.sides, self.ends, self._gradient, values, result)
        return result

    def graph(self, outlets: Ints) -> Graph:
        """The mesh's edges, followed by one outlet at each of the nodes `outlets`."""
        edges = len(self.ends)

        def padded(values: Any) -> tuple[Any, Any]:
            """With rows for the outlets, and a view of that without them: one copy serves both."""
            whole = np.pad(values, [(0, len(outlets))] + [(0, 0)] * (values.ndim - 1))
            return whole, whole[:edges]

        gradient, self._gradient = padded(self._gradient)
        ends, self.ends = padded(self.ends)
        vector, self.vector = padded(self.vector)
        length, self.length = padded(self.length)
        conductance, self.conductance = padded(self.conductance)
        ends[edges:] = outlets[:, None]
        if not self.is_seam.any():
            self.sides = self.ends.view(np.int32)
        edge = np.concatenate([np.arange(n, dtype=np.int32) for n in (len(ends), edges)])
        sign = np.repeat(np.array([1, -1], np.int8), [len(ends), edges])
        owner = np.concatenate([ends[:, 0], self.ends[:, 1]]).view(np.int32)
        incidence = csr_array((sign, (owner, edge)), (self.nodes, len(ends)))
        edge, sign = incidence.indices.astype(np.uint32), incidence.data
        return Graph(
            area=self.area,
            ends=ends,
            conductance=conductance,
            vector=vector,
            length=length,
            first=incidence.indptr.astype(np.uint32),
            neighbour=np.where(sign > 0, ends[:, 1][edge], ends[:, 0][edge]),
            edge=edge,
            sign=sign,
            gradient=gradient,
            is_seam=self.is_seam,
        )

    def into_wall(self, triangles: Ints) -> Floats:
        """(points, 2) unit vectors that bisect the solid at the walls of `triangles`, or 0."""
        mesh = self.mesh
        pairs = sides(triangles).reshape(-1, 2)
        tail, head = pairs[self.is_wall[self.edge_of(pairs)]].T
        along = mesh.points[head] - mesh.points[tail]
        outward = along[:, ::-1] * (1, -1) / np.hypot(*along.T)[:, None]
        total = np.zeros_like(mesh.points)
        np.add.at(total, np.concatenate([tail, head]), np.vstack([outward, outward]))
        total /= np.maximum(np.hypot(*total.T), 1e-300)[:, None]
        return total


@bare_kernel
def _add_gradient(points: Ints, ends: Ints, gradient: Floats, values: Floats, out: Floats) -> None:
    for e in range(len(points)):
        rise = values[ends[e, 1]] - values[ends[e, 0]]
        for axis in range(2):
            out[points[e, 0], axis] += gradient[e, 0, axis] * rise
            out[points[e, 1], axis] -= gradient[e, 1, axis] * rise
