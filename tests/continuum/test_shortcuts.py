"""What only saves work must leave the answer as it is."""

import numba
import numpy as np
import pytest
import shapely
from cases import corridor, run
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_flow

import pflow
from pflow.continuum import freshness, local_steps, speed_classes, streams
from pflow.fem.operators import Operators
from pflow.kernels.lanes import at, in_blocks, largest, put, summed, where
from pflow.kernels.threads import ThreadPool
from pflow.routing import onward


@numba.njit
def _in_lanes(a, b, out):
    x, y = at(a, (0, 0)), at(b, (0, 0))
    put(out, (0, 0), where(x < y, min(x * 2, y), max(1 - x, y) / y) + summed(x) - largest(y))


@pytest.mark.parametrize("width", [1, 4])
def test_lanes_reckon_as_numpy_does(width):
    for a, b in np.random.default_rng(0).uniform(0.1, 2, (20, 2, 1, width)):
        out = np.zeros_like(a)
        _in_lanes(in_blocks(a.astype("f4") if width > 1 else a), in_blocks(b), in_blocks(out))
        chosen = np.where(a < b, np.minimum(2 * a, b), np.maximum(1 - a, b) / b)
        assert out == pytest.approx(chosen + a.sum() - b.max(), abs=1e-5)


def room(groups):
    names = [f"g{k}" for k in range(groups)]
    return pflow.Scenario(
        walkable=shapely.box(0, 0, 12, 8) - shapely.Point(8, 4).buffer(0.3),
        exits={"door": {"line": [(12, 3.4), (12, 4.6)]}},
        groups={name: {} for name in names},
        crowds=[{"group": name, "density": 0.6 / groups} for name in names],
    )


@pytest.mark.parametrize("groups", [2, 5, 8])
def test_a_crowd_leaves_alike_in_however_many_blocks(groups):
    whole, parted = run(room(1)), run(room(groups))
    assert parted.balance_error < 1e-12
    assert parted.counts["inside"][:40] == pytest.approx(whole.counts["inside"][:40], abs=0.05)


def test_a_thin_crowd_walks_as_it_would_by_the_whole_flux(monkeypatch):
    crowds = [{"group": g, "count": 8, "area": shapely.box(1, 0, 16, 4)} for g in "ab"]
    scenario = corridor(40, 4, groups={"a": {"speed": 0.8}, "b": {}}, crowds=crowds)
    short = run(scenario)
    monkeypatch.setattr(streams, "_flows_freely", lambda *_: 0.0)
    assert short.evacuation_time == pytest.approx(run(scenario).evacuation_time, rel=1e-3)


def test_a_route_that_is_kept_gives_the_time_of_one_that_is_not(monkeypatch):
    thin = room(1).override({"crowds.0.density": 0.05})
    kept = pflow.Simulation(thin, progress=False)
    time, solves = kept.run().evacuation_time, kept.model.routes[0].solves
    monkeypatch.setattr(freshness.Freshness, "due", lambda _, givens, *__: givens.wanted)
    renewed = pflow.Simulation(thin, progress=False)
    assert time == pytest.approx(renewed.run().evacuation_time, rel=5e-3)
    assert solves < 0.8 * renewed.model.routes[0].solves


def test_merged_speeds_keep_the_mean_paces_and_the_slowest():
    def table(people):
        classes = speed_classes.speed_classes(pflow.Group(population="imo"), people)
        return np.array([(share, v, c.down[0], c.up[0]) for share, v, c in classes])

    few, every = table(100), table(10)
    assert (len(few), len(every), few[:, 0].sum()) == (7, 20, pytest.approx(1))
    assert few[:, 0] @ (1 / few[:, 1:]) == pytest.approx(every[:, 0] @ (1 / every[:, 1:]))
    for people in (5, 50):  # the expected pace of the slowest among them, on each ground
        for column in (1, 2, 3):
            last = []
            for classes in (few, every):
                shares, speeds = classes[np.argsort(-classes[:, column])][:, [0, column]].T
                last.append(np.diff(shares.cumsum() ** people, prepend=0) @ (1 / speeds))
            assert last[0] == pytest.approx(last[1], rel=0.02)


def test_slivers_take_floor_only_from_near_by():
    mesh = pflow.Simulation(room(1), progress=False).mesh
    voronoi, widened = (Operators(mesh, ThreadPool(1), width).point_area for width in (0, 0.15))
    assert widened.sum() == pytest.approx(voronoi.sum(), rel=1e-12)
    assert widened.min() > voronoi.min()
    is_far = np.hypot(*(mesh.points - (8, 4)).T) > 2
    assert widened[is_far] == pytest.approx(voronoi[is_far])


def test_the_maximum_flow_is_scipys():
    random = np.random.default_rng(0)
    for _ in range(50):
        (leaves, enters), capacity = random.integers(0, 8, (2, 25)), random.integers(1, 50, 25)
        tail, head = np.append(leaves, enters), np.append(enters, leaves)
        first, enough = np.append(0, np.bincount(tail, minlength=8).cumsum()), random.integers(150)
        spare = np.append(capacity, 0 * capacity)
        found = onward._maximum_flow(first, np.argsort(tail), head, spare, 0, enough)
        graph = csr_array((capacity.astype("i4"), (leaves, enters)), (8, 8))
        assert found == min(maximum_flow(graph, 0, 7).flow_value, enough)


def test_a_kept_route_answers_a_zone_that_clears(monkeypatch):
    scenario = pflow.Scenario(
        walkable=shapely.box(0, 0, 30, 10),
        exits={"near": {"line": [(0, 4), (0, 6)]}, "far": {"line": [(30, 4), (30, 6)]}},
        zones={"mud": {"area": shapely.box(0, 0, 3, 10), "speed_factor": [[0, 0.02], [1, 1]]}},
        crowds=[{"count": 4, "area": shapely.box(10, 2, 14, 8)}],
    )
    kept = run(scenario).counts["exit.near"][-1]
    # They walk away for 1 s, and those who have not passed the middle by then turn back.
    assert kept == pytest.approx(15 - 10 - 1.34, abs=0.2)
    monkeypatch.setattr(freshness.Freshness, "due", lambda _, givens, *__: givens.wanted)
    assert kept == pytest.approx(run(scenario).counts["exit.near"][-1], abs=0.05)


def offices(seed):
    """Eight rooms on a corridor with an exit at each end, of which three rooms are in use."""
    random = np.random.default_rng(seed)
    rooms = [shapely.box(6 * k + 0.1, 2.2, 6 * k + 5.9, 9) for k in range(8)]
    doors = [shapely.box(x, 1, x + 1, 3) for x in 6 * np.arange(8) + random.uniform(0.5, 4.5, 8)]
    used = random.choice(8, 3, replace=False)
    return pflow.Scenario(
        walkable=shapely.union_all([shapely.box(0, 0, 48, 2), *rooms, *doors]),
        exits={"west": {"line": [(0, 0.5), (0, 1.5)]}, "east": {"line": [(48, 0.2), (48, 1.8)]}},
        groups={"early": {"exits": ["west"]}, "late": {}},
        crowds=[
            {"group": group, "area": rooms[k], "count": 40, "premovement": start}
            for group, k, start in zip(("early", "early", "late"), used, (0, 5, 30.3), strict=True)
        ],
    )


@pytest.mark.parametrize("seed", range(3))
def test_solving_only_the_followers_swath_gives_the_flows_of_solving_all(seed, monkeypatch):
    in_part = pflow.Simulation(offices(seed), progress=False)
    result = in_part.run()
    monkeypatch.setattr(freshness.Freshness, "due", lambda _, givens, *__: givens.wanted)
    in_all = pflow.Simulation(offices(seed), progress=False)
    expected = in_all.run()
    assert result.evacuation_time == pytest.approx(expected.evacuation_time, rel=0.01)
    assert result.counts["exit.east"][-1] == pytest.approx(expected.counts["exit.east"][-1], abs=1)
    for few, many in zip(in_part.model.routes, in_all.model.routes, strict=True):
        assert few.solves < 0.3 * many.solves


@pytest.mark.parametrize("seed", range(3))
def test_a_swath_alone_has_the_travel_times_of_the_whole(seed):
    scenario = offices(seed).override({"solver.delta": 0})
    route = pflow.Simulation(scenario, progress=False).model.routes[1].fork(delta=0.0)
    empty = np.zeros(len(route.shut))
    route.eikonal.stretch[:] = 1
    route.update(0.0, empty)
    swath, followed = empty > 0, empty > 0
    followed[np.random.default_rng(seed).integers(len(swath), size=2)] = True
    assert (
        freshness._add_swath(route.graph, route.travel_time, followed, swath) == swath.mean() < 0.5
    )
    alone = route.eikonal.iterate_within(*route.givens(0.0, empty, None, swath))
    assert alone.time[swath] == pytest.approx(route.travel_time[swath], abs=0.02)
    assert np.isinf(alone.time[~swath]).all()


@pytest.mark.parametrize("depths", [[0, 1, 2, 255], [2, 5, 255], [3], [255]])
def test_each_depth_lists_all_that_are_at_least_so_deep(depths):
    depth = np.random.default_rng(0).choice(depths, 100).astype(np.uint8)
    begin, due = np.zeros((2, 26), np.int64)
    order = local_steps._by_depth(depth, begin, due)
    for d in range(26):
        expected = np.flatnonzero((depth >= d) & (depth < 255))
        assert order[begin[d] :][: due[d]].tolist() == expected.tolist()
