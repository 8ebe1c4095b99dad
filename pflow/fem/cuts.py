"""The edges of the mesh that a line cuts, which carry exactly the flow across that line."""

from collections.abc import Sequence

import numpy as np
import shapely
from scipy.sparse import coo_array, csr_array
from scipy.spatial import KDTree

from pflow.arrays import Floats, Ints, distinct
from pflow.fem.operators import Operators
from pflow.plan.place import Place
from pflow.triangles import sides

_NUDGE = 1e-6
"""m by which a line is moved off the points that it runs through, and its ends into the wall."""


def cuts(operators: Operators, lines: Sequence[Place]) -> tuple[csr_array, csr_array]:
    """Two (lines, edges) matrices: +1 where an edge crosses from a line's left to its right, or −1.

    The first passes the points on a line on their left, and the second on their right.
    """
    mesh, shape = operators.mesh, (len(lines), len(operators.sides))
    if not lines:
        return csr_array(shape), csr_array(shape)

    found = (
        mesh.triangles_near(Place(level=on, shape=shapely.GeometryCollection(shapes)))
        for on in {line.level for line in lines}
        if (shapes := [line.shape for line in lines if line.level == on])
    )
    nearby = mesh.triangles[np.sort(np.concatenate(list(found)))]
    corners = distinct(nearby)
    candidates = distinct(operators.edge_of(sides(nearby)))
    # Levels overlap in plan, so the searches lay them side by side.
    shift = np.arange(mesh.level.max() + 1)[:, None] * np.array([np.ptp(mesh.points) + 1, 0])
    parts, owner = shapely.get_parts([line.shape for line in lines], return_index=True)
    side = np.repeat([1, -1], len(parts))
    parts, owner = np.tile(parts, 2), np.tile(owner, 2)
    xy, part = shapely.get_coordinates(parts, return_index=True)
    level = np.array([line.level for line in lines])[owner]
    first = np.searchsorted(part, np.arange(len(parts)))
    last = np.searchsorted(part, np.arange(len(parts)), side="right") - 1

    joined = np.flatnonzero(part[1:] == part[:-1])
    is_open = (xy[first] != xy[last]).any(axis=1)
    open_parts, rings = np.flatnonzero(is_open), np.flatnonzero(~is_open)
    tangent, steps = np.zeros_like(xy), _unit(xy[joined + 1] - xy[joined])
    tangent[joined] += steps
    tangent[joined + 1] += steps
    tangent[first[rings]] = tangent[last[rings]] = tangent[first[rings]] + tangent[last[rings]]
    tangent = _unit(tangent)
    forward, backward = tangent[first], -tangent[last]
    # Each cut runs beside the line, a little askew, and reaches past both its ends.
    skew = np.full((len(xy), 1), 1 / 7)
    skew[first[open_parts]] *= -1
    path = xy + _NUDGE * (side[part, None] * tangent[:, ::-1] * (-1, 1) + skew * tangent)
    points = KDTree(mesh.points[corners] + shift[mesh.level[corners]])
    segments: list[tuple[Floats, Floats, Ints, Floats]] = [
        (path[joined], path[joined + 1], part[joined], np.ones(len(joined)))
    ]
    for end, inward, sign in ((first, forward, -1), (last, backward, 1)):
        at = end[open_parts]
        distance, point = points.query(xy[at] + shift[level[open_parts]])
        point = np.where(distance > _NUDGE / 2, -1, corners[point])
        which, outward, weight = _endings(operators, nearby, point, -inward[open_parts])
        at = at[which]
        segments.append((path[at], xy[at] + 3 * _NUDGE * outward, part[at], sign * weight))
    tail, head, piece, weight = map(np.concatenate, zip(*segments, strict=True))

    ends = operators.sides[candidates]
    tree = shapely.STRtree(shapely.linestrings(mesh.points[ends] + shift[mesh.level[ends]]))
    paths = shapely.linestrings(np.stack([tail, head], axis=1) + shift[level[piece], None])
    segment, near = tree.query(paths)
    edge = candidates[near]
    a, b = (mesh.points[operators.sides[edge, end]] for end in (0, 1))
    p, q = tail[segment], head[segment]
    crossing = (_is_left(a, p, q) - _is_left(b, p, q)) * (_is_left(p, a, b) != _is_left(q, a, b))
    row = owner[piece[segment]] + len(lines) * (side[piece[segment]] < 0)
    both = coo_array((crossing * weight[segment], (row, edge)), (2 * shape[0], shape[1])).tocsr()
    both.eliminate_zeros()
    return both[: len(lines)], both[len(lines) :]


def _endings(
    operators: Operators, nearby: Ints, points: Ints, ahead: Floats
) -> tuple[Ints, Floats, Floats]:
    """Which way each line goes on from its end at one of `points` (−1: between two on a wall).

    At a wall it goes into the wall. In the open, a cut that ends in a triangle counts the flow up
    to its circumcentre, so it goes into all of them, with weights that centre those on the point.
    `nearby` has the triangles round the points. Returns, for each such ending, the line, a unit
    vector and a weight.
    """
    mesh, into_wall = operators.mesh, operators.into_wall(nearby)[points]
    is_open = (points >= 0) & ~into_wall.any(axis=1)
    walled = np.flatnonzero(~is_open)
    endings = [
        (walled, np.where(points[:, None] < 0, ahead, into_wall)[walled], np.ones(len(walled)))
    ]
    for index in np.flatnonzero(is_open):
        around = nearby[(nearby == points[index]).any(axis=1)]
        spokes = (
            mesh.points[around[around != points[index]].reshape(-1, 2)] - mesh.points[points[index]]
        )
        centres = np.linalg.solve(spokes, (spokes**2).sum(axis=2, keepdims=True) / 2)[..., 0]
        weights = np.linalg.pinv(np.vstack([np.ones(len(centres)), centres.T]))[:, 0]
        endings.append((np.full(len(around), index), _unit(spokes.sum(axis=1)), weights))
    line, outward, weight = map(np.concatenate, zip(*endings, strict=True))
    return line, outward, weight


def _unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.hypot(*vectors.T), 1e-300)[:, None]


def _is_left(point: Floats, tail: Floats, head: Floats) -> Floats:
    along, towards = (head - tail).T, (point - tail).T
    return (along[0] * towards[1] > along[1] * towards[0]) * 1.0
