"""The sums and searches round the solver, against the plain way of getting the same."""

import numpy as np
import pytest
import shapely
from scipy.sparse import csr_array
from shapely import box

import pflow
from pflow.continuum import visiting
from pflow.continuum.lag import Lag
from pflow.continuum.streams import add_by_group
from pflow.continuum.sums import add_sums, weights_of
from pflow.mesh.grading import GROWTH, Sizes
from pflow.plan.geometry import norm, parts, sample
from pflow.plan.place import Place
from pflow.triangles import sides


@pytest.mark.parametrize("streams", [1, 3, 4, 5, 9])
def test_sums_by_kind_are_products_of_matrices(streams):
    rng = np.random.default_rng(streams)
    matrix = rng.uniform(size=(6, 700)) * (rng.uniform(size=(6, 700)) < 0.3)
    matrix[2] = 0
    values, space = rng.uniform(size=(700, streams)), rng.uniform(1, 2, streams)
    kind, node = rng.integers(3, size=streams), rng.integers(700, size=800, dtype=np.int32)
    persons, sums, at_points = values / space @ np.eye(3)[kind], np.ones((6, 3)), np.ones((3, 800))
    add_sums(weights_of(csr_array(matrix)), values, kind, space, sums)
    add_by_group(values, kind, space, node, at_points)
    assert sums == pytest.approx(1 + matrix @ persons)
    assert at_points == pytest.approx(1 + persons[node].T)


def hall(**keys):
    return pflow.Simulation(
        pflow.Scenario(
            walkable=box(0, 0, 100, 8) - box(30, 3, 70, 4),
            exits={"out": {"line": [(100, 3), (100, 5)]}},
            **keys,
        )
    )


def test_those_who_wait_set_off_each_at_their_own_time():
    early = {"area": box(0, 0, 5, 8), "count": 10, "premovement": {"uniform": [4, 8]}}
    late = {"area": box(10, 0, 15, 8), "count": 20, "premovement": 7}
    run = hall(crowds=[late, early])
    for time, waiting in [(3, 30), (4, 30), (5, 27.5), (6, 25), (7, 2.5), (9, 0)]:
        run.advance(time)
        assert run.model.counts().waiting == pytest.approx(waiting)
        assert run.density() @ run.point_area == pytest.approx(30)


def test_zones_are_entered_alike_however_the_floor_is_tiled(monkeypatch):
    zones = {f"at {x}": {"area": box(x, 0, x + 9, 6)} for x in (3, 27, 60)}
    entered = []
    for tile in (4.0, 1000.0):
        monkeypatch.setattr(visiting, "_TILE", tile)
        run = hall(zones=zones, crowds=[{"area": box(0, 0, 6, 8), "count": 40}])
        run.advance(70)
        visits = run.model.visits()
        entered.append(np.bincount(visits.place, visits.entered.clip(0)))
    assert entered[0] == pytest.approx(entered[1])
    assert entered[0][2] > 10


def test_people_in_zones_are_those_of_every_pair():
    zones = {f"at {x}": {"area": box(x, 0, x + 10, 8)} for x in (0, 10, 80)}
    crowds = [{"area": box(8, 0, 16, 2), "count": 8}, {"positions": [(1, 1), (12, 1), (50, 1)]}]
    people = hall(zones=zones, crowds=crowds).building.people_in_zones.toarray()
    assert people == pytest.approx(np.array([[2, 1], [6, 1], [0, 0]]))


def test_integrals_and_edges_are_found_as_by_a_search_of_the_whole_mesh():
    run = hall(crowds=[{"count": 1}])
    mesh, operators = run.mesh, run.model.network.operators
    triangles, (x, _) = shapely.polygons(mesh.points[mesh.triangles]), mesh.points.T
    middle = shapely.centroid(triangles[40])
    for shape in (middle.buffer(0.01), middle.buffer(5) - middle.buffer(1), *triangles[:3]):
        shape &= run.building.levels[0].walkable
        points, weights = mesh.integrals(Place(level=0, shape=shape))
        assert weights.sum() == pytest.approx(shape.area)
        assert weights @ x[points] == pytest.approx(shape.area * shape.centroid.x)
        near = mesh.triangles_round(Place(level=0, shape=shape))
        assert set(np.flatnonzero(shapely.intersects(triangles, shape))) <= set(near)
        pairs = sides(mesh.triangles[near])
        assert (operators.sides[operators.edge_of(pairs)] == np.sort(pairs)).all()


@pytest.mark.parametrize("most", [np.inf, 0.5, 0.05])
def test_sizes_are_those_of_the_nearest_spot_of_each_grade(most):
    rng = np.random.default_rng(0)
    segments, fine = rng.uniform(0, 20, (3, 2, 2)), np.array([0.1, 0.3, 0.7])
    points, (spots, owner) = rng.uniform(0, 20, (500, 2)), sample(segments, fine)
    beyond = np.maximum(norm(points[:, None] - spots) - fine[owner] / 2, 0)
    wanted = (fine[owner] + GROWTH * beyond).min(axis=1).clip(max=min(most, 1.5))
    assert Sizes(1.5, segments, fine)(points, most) == pytest.approx(wanted)


@pytest.mark.parametrize("dimension", [0, 1, 2])
def test_a_single_shape_has_the_parts_that_it_has_in_a_collection(dimension):
    square = box(0, 0, 1, 1)
    for shape in (square, square.boundary, square.centroid, shapely.Polygon()):
        assert [*parts(shape, dimension)] == [
            *parts(shapely.GeometryCollection([shape]), dimension)
        ]


def test_a_lag_holds_each_for_its_delay():
    lag = Lag(pflow.Delay(fixed=2), 1)
    assert lag.held(0) == 0
    for second in range(5):
        lag.add(second, second + 1, np.array([second + 1.0]))
    assert lag.held(5.5) == pytest.approx(5 + 4 / 2)
