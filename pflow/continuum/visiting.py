"""Who enters each floor, stair and zone, from the fluxes across its outline.

The outline is counted in *pieces*, such as a doorway, the end of a stair or a source, and the flux
across each is net. So a stream that only brushes past a doorway does not enter the room behind it.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import shapely
from scipy.sparse import csr_array, vstack
from shapely.geometry.base import BaseGeometry

from pflow.arrays import Floats, Ints, distinct
from pflow.continuum.arrivals import Crowds, Sources
from pflow.continuum.streams import Streams
from pflow.continuum.sums import add_product, add_sums, matrix_of, weights_of
from pflow.fem.operators import Graph
from pflow.model import Visits
from pflow.network import Network
from pflow.plan.geometry import (
    along,
    areas,
    cross,
    dot,
    joined,
    norm,
    parts,
    point_at,
    segments_of,
    unit,
)
from pflow.plan.place import Place, meeting, share_within
from pflow.triangles import sides

PIECE = 4.0
"""The longest piece, m. Along a longer side, people may come in here and go out there."""

_STRAIGHT = math.cos(math.radians(30))
"""A side ends where the outline has turned by this angle."""

_INSET = 1e-4
"""m by which a zone's outline is moved inwards, off the points that it runs through."""

_TILE = 32.0
"""m. Zones are cut from tiles of the floor, as a cut takes as long as there are walls."""

_WHOLE, _NONE = 0.99, 1e-6
"""Shares of a cell, or of a crowd or source, that count as all of it and as none."""


class _Fence(NamedTuple):
    """A zone as the mesh has it: the `nodes` in it, and the pieces of its outline on the floor."""

    nodes: Ints
    pieces: int
    inward: tuple[Ints, Ints, Floats]
    """Pieces, edges and weights; times the fluxes, the net flow in."""
    beside: tuple[Ints, Ints, Floats]
    """Pieces, nodes and shares, by which each node belongs to the pieces next to it."""


class Visitors:
    """Adds up the net flow of each leg into each place, by each piece of its outline.

    The mesh spreads a crowd or a source a little beyond its shape. Whoever is put into a zone only
    by that counts as having come in by the nearest piece.
    """

    def __init__(
        self, network: Network, streams: Streams, crowds: Crowds, sources: Sources
    ) -> None:
        building, graph = network.building, network.graph
        self._streams, self._crowds, self._sources = streams, crowds, sources
        legs, levels = np.eye(len(streams.journeys.legs)), len(building.levels)
        self._to_legs = legs[streams.leg]
        placed = csr_array(crowds.density * graph.area[:, None])
        positions = network.operators.places if building.zones else np.empty((0, 2))
        places = [Place(level=i, shape=level.walkable) for i, level in enumerate(building.levels)]
        places += building.zones.values()
        floors = [_in_tiles(level.walkable) for level in building.levels]
        fences = [_of_zone(network, name, positions, floors) for name in building.zones]
        inside = [fence.nodes for fence in fences]
        holds = _rows([*(_nodes_on(network, level) for level in range(levels)), *inside], graph)
        is_own = np.zeros((len(places), len(building.sources)), bool)
        for place, source in meeting(places, building.sources).T:
            is_own[place, source] = share_within(building.sources[source], places[place]) > _NONE
        exact = building.people_in_zones
        is_resident = exact.toarray() > _NONE * crowds.people

        # The ways into each place: the ends of stairs, its own sources, and a zone's pieces.
        ends = [end.edges for both in network.stair_ends.values() for end in both]
        end_of = np.repeat(np.arange(len(ends)), [len(edges) for edges in ends])
        on_stairs = np.concatenate([np.empty(0, int), *ends])
        ways = len(ends) + 1 + np.array([0] * levels + [fence.pieces for fence in fences])
        into, first = np.repeat(np.arange(len(places)), ways), ways.cumsum() - ways
        tail, head = graph.ends[on_stairs].T
        steps = (holds[:, head] - holds[:, tail]).tocoo()
        by_edges = [(first[steps.row] + end_of[steps.col], on_stairs[steps.col], steps.data)]
        shares = []
        for row, fence in zip(first[levels:] + len(ends) + 1, fences, strict=True):
            by_edges.append((row + fence.inward[0], *fence.inward[1:]))
            shares.append((row + fence.beside[0], *fence.beside[1:]))
        beside = matrix_of(shares, (len(into), len(graph.area)))

        fed, spilt = (each[:, sources.inlets.node].tocoo() for each in (holds, beside))
        own = is_own[fed.row, sources.source_of_inlet[fed.col]]
        strays = ~is_own[into[spilt.row], sources.source_of_inlet[spilt.col]]
        by_inlets = [
            (first[fed.row] + len(ends), fed.col, own),
            (spilt.row, spilt.col, spilt.data * strays),
        ]
        put = (beside @ placed).tocoo()
        by_starting = [(put.row, put.col, put.data * ~is_resident[into[put.row] - levels, put.col])]

        every = (
            matrix_of(by_edges, (len(into), len(graph.ends))),
            matrix_of(by_inlets, (len(into), len(sources.inlets.node))),
            matrix_of(by_starting, (len(into), len(building.crowds))),
        )
        used = np.flatnonzero(sum(np.diff(rows.indptr) for rows in every))
        self._by_edges, self._by_inlets, self._by_starting = (weights_of(r[used]) for r in every)
        self._entered = np.zeros((len(used), len(legs)))
        self._place = np.repeat(into[used], len(legs))

        on_mesh = csr_array(holds[levels:] @ placed * is_resident)
        self._waiting = weights_of(vstack([on_mesh, on_mesh, exact], format="csr"))
        """(3 × zones, crowds) persons at the start: `inside`, `well_inside` and `unstarted`."""
        inside += [
            np.intersect1d(nodes, covered[share > _WHOLE])
            for nodes, (covered, share) in zip(inside, network.zones.values(), strict=True)
        ]
        self._areas = weights_of(csr_array(_rows(inside, graph) * graph.area))
        self._zones, self._as_one = len(fences), 0 * streams.leg

    def add(self, moved: Floats) -> None:
        """Book what has `moved` along each edge in one interval, as it is transported."""
        add_sums(self._by_edges, moved, self._streams.leg, self._streams.space, self._entered)

    def visits(self, density: Floats) -> Visits:
        started, entered = self._crowds.started[:, None], self._entered.copy()
        if len(self._by_inlets.column):
            add_product(self._by_inlets, self._sources.taken(self._to_legs), entered)
        if len(self._by_starting.column):
            add_product(self._by_starting, started * self._crowds.first_leg, entered)
        persons = np.zeros((3 * self._zones, 1))
        if self._zones:
            add_product(self._waiting, 1 - started, persons)
            on_mesh = persons[: 2 * self._zones]
            add_sums(self._areas, density, self._as_one, self._streams.space, on_mesh)
        return Visits(self._place, entered.ravel(), *persons.reshape(3, self._zones))


def _rows(nodes: list[Ints], graph: Graph) -> csr_array:
    """(sets, nodes) 1 at each of some sets of `nodes`."""
    columns, first = np.concatenate([np.empty(0, int), *nodes]), np.cumsum([0, *map(len, nodes)])
    return csr_array((np.ones(len(columns)), columns, first), (len(nodes), len(graph.area)))


def _nodes_on(network: Network, level: int) -> Ints:
    """The seams belong to the floors."""
    stairs = {stair.strip: index for index, stair in network.building.of_kind("stair").items()}
    mesh = network.mesh
    return network.nodes_of[stairs[level]] if level in stairs else mesh.node[mesh.level == level]


_Floor = Callable[[BaseGeometry], BaseGeometry]


def _in_tiles(walkable: BaseGeometry) -> _Floor:
    """A function that gives the part of `walkable` in a shape."""
    tiles = cache(lambda *corners: areas(walkable & shapely.box(*corners)))

    def within(shape: BaseGeometry) -> BaseGeometry:
        low, high = np.reshape(shape.bounds, (2, 2)) / _TILE
        return tiles(*np.floor(low - 0.01) * _TILE, *np.ceil(high + 0.01) * _TILE) & shape

    return within


def _of_zone(network: Network, name: str, positions: Floats, floors: list[_Floor]) -> _Fence:
    """A zone so small that it may lie between the edges stands for the cell that has most of it."""
    zone, (covered, share) = network.building.zones[name], network.zones[name]
    floor_in, shape = floors[zone.level], zone.shape
    best = covered[share.argmax()]
    is_small = shapely.minimum_bounding_radius(shape) ** 2 < network.graph.area[best]
    if is_small and not shapely.contains_xy(shape, *positions[covered].T).any():
        shape = floor_in(shapely.Point(positions[best]).buffer(100 * _INSET, cap_style="square"))

    around, grown = floor_in(shape.envelope.buffer(100 * _INSET)), shape.buffer(_INSET / 10)
    outside = areas((around - grown).buffer(_INSET, join_style="mitre", mitre_limit=2))
    x, y = positions[covered].T
    nodes = covered[shapely.intersects_xy(grown, x, y) & ~shapely.intersects_xy(outside, x, y)]
    straight = list(_sides(areas(shape).boundary & outside))
    if not straight:
        nothing = nodes[:0], nodes[:0], np.empty(0)
        return _Fence(nodes, 0, nothing, nothing)

    rim = segments_of(outside)
    rim = rim[shapely.dwithin(shape, shapely.linestrings(rim), 5 * _INSET)]
    edges, sign, points = _crossings(network, zone.level, rim)
    count, piece, share = _pieces(straight, np.vstack([points, positions[nodes]]))
    crossing, node = slice(len(edges)), slice(len(edges), None)
    inward = piece[crossing].ravel(), edges.repeat(2), (share[crossing] * sign[:, None]).ravel()
    return _Fence(nodes, count, inward, (piece[node].ravel(), nodes.repeat(2), share[node].ravel()))


def _sides(outline: BaseGeometry) -> Iterator[BaseGeometry]:
    """The nearly straight stretches of some lines, but for the stubs that `_INSET` leaves."""
    segments = segments_of(outline)
    segments = segments[norm(along(segments)) > 10 * _INSET]
    for line in parts(joined(segments), 1) if len(segments) else ():
        points = shapely.get_coordinates(line)
        headings, first = unit(np.diff(points, axis=0)), 0
        for last in range(1, len(points)):
            if last == len(headings) or dot(headings[first], headings[last]) < _STRAIGHT:
                yield shapely.LineString(points[first : last + 1])
                first = last


def _pieces(straight: list[BaseGeometry], positions: Floats) -> tuple[int, Ints, Floats]:
    """The number of pieces, and the (positions, 2) nearest of the nearest side, with their shares.

    Pieces that blend into each other even out the steps that the mesh makes along a side.
    """
    lines, points = np.array(straight), shapely.points(positions)
    count = np.ceil(shapely.length(lines) / PIECE).astype(int)
    side = shapely.STRtree(lines).nearest(points)
    at = shapely.line_locate_point(lines[side], points, normalized=True) * count[side] - 0.5
    at = at.clip(0, count[side] - 1) + (count.cumsum() - count)[side]
    nearest = np.column_stack([np.floor(at), np.ceil(at)]).astype(int)
    return int(count.sum()), nearest, np.column_stack([1 - at % 1, at % 1])


def _crossings(network: Network, level: int, rim: Floats) -> tuple[Ints, Floats, Floats]:
    """Each crossing of the segments `rim` by an edge: the edge, +1 from the left, and the point."""
    mesh, operators = network.mesh, network.operators
    near = mesh.triangles_near(Place(level=level, shape=shapely.MultiLineString(list(rim))))
    edges = distinct(operators.edge_of(sides(mesh.triangles[near])))
    lines = mesh.points[operators.sides[edges]]
    tree = shapely.STRtree(shapely.linestrings(lines))
    segment, edge = tree.query(shapely.linestrings(rim), "dwithin", _INSET)
    one, other = lines[edge], rim[segment]

    def leftwards(ends: Floats, of: Floats) -> Any:
        return cross(along(of)[:, None], ends - of[:, :1]).T

    (tail, head), (start, end) = leftwards(one, other), leftwards(other, one)
    sign = (1.0 * (tail > 0) - (head > 0)) * ((start > 0) != (end > 0))
    met = sign != 0
    return edges[edge[met]], sign[met], point_at(one[met], tail[met] / (tail - head)[met])
