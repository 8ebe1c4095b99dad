import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree
from shapely import box

import pflow
from pflow import Crowd, Exit, InputError, Scenario, Source, Zone, plan
from pflow.mesh import triangulate
from pflow.results import compare
from pflow.results.recording.averaging import DiscMean, RunningMean
from pflow.results.recording.crowding import Crowding
from pflow.results.tables import jam_verdict
from pflow.scenario import Congestion

CAPACITY = 1.225


def meshed(walkable, size):
    scenario = Scenario(
        walkable=walkable,
        exits={"out": Exit(line=[(0, 1), (0, 2)])},
        crowds=[Crowd(count=1)],
        solver={"mesh_size": size},
    )
    mesh = triangulate(plan.survey(scenario))
    a, b, c = mesh.points[mesh.triangles].transpose(1, 2, 0)
    thirds = ((b - a)[0] * (c - a)[1] - (b - a)[1] * (c - a)[0]) / 6
    return mesh, np.bincount(mesh.triangles.ravel(), np.repeat(thirds, 3))


@pytest.mark.parametrize("size", [0.5, 0.25, 0.08])
def test_the_mean_over_a_disc_is_that_of_the_formula_on_any_mesh(size):
    """A bell of height 1 and deviation s has the mean (2πs²/A)(1 − exp(−A/2πs²)) at its centre."""
    mesh, area = meshed(box(0, 0, 10, 10), size)
    mean = DiscMean(mesh, area, 4.0)
    bell = np.exp(-((mesh.points - 5) ** 2).sum(axis=1) / 2)
    assert mean(bell).max() == pytest.approx(np.pi / 2 * -np.expm1(-2 / np.pi), rel=0.035)
    assert sum(len(discs.terms) for discs in mean.discs) < 50 * len(mesh.points)


@given(size=st.floats(0.3, 2), area=st.floats(0.25, 30), seed=st.integers(0, 99))
def test_a_mean_lies_between_the_extremes(size, area, seed):
    mesh, point_area = meshed(box(0, 0, 6, 4).difference(box(2, 1, 2.5, 3)), size)
    density = np.random.default_rng(seed).uniform(2, 3, len(point_area))
    mean = DiscMean(mesh, point_area, area)
    assert 2 - 1e-5 <= mean(density).min() <= mean(density).max() <= 3 + 1e-5
    assert mean(np.full(len(density), 2.5)) == pytest.approx(2.5, rel=1e-5)


def test_a_slope_is_its_own_mean_however_far_apart_neighbours_are_numbered():
    mesh, area = meshed(box(0, 0, 150, 150), 0.5)
    x, y = mesh.points.T
    inside = (np.minimum(x, y) > 6) & (np.maximum(x, y) < 144)
    assert DiscMean(mesh, area, 4.0)(x + 2 * y)[inside] == pytest.approx(
        (x + 2 * y)[inside], abs=0.1
    )


def test_a_mean_does_not_reach_through_a_wall():
    mesh, area = meshed(box(0, 0, 10, 10).difference(box(4.98, 0, 5.02, 8)), 0.3)
    x, y = mesh.points.T
    mean = DiscMean(mesh, area, 4.0)(5.0 * (x < 5))
    assert mean[(x > 5) & (y < 6)].max() == 0
    assert mean[(x < 5) & (y < 6)] == pytest.approx(5, rel=1e-5)


def test_a_mean_that_is_renewed_only_where_people_moved_is_that_of_every_disc():
    mesh, area = meshed(box(0, 0, 30, 20).difference(box(14, 0, 14.2, 15)), 0.4)
    discs, rng = DiscMean(mesh, area, 4.0), np.random.default_rng(0)
    running, density = RunningMean(discs), rng.uniform(1, 2, (2, len(area)))
    for changed in (len(area), 1, 1, 0, 30, 1):
        density[1, rng.choice(len(area), changed)] = rng.uniform(0, 3, changed)
        assert (running.follow(density)[discs.patch] == discs(density)).all()
    assert not running.follow(0 * density).any()


def test_jams_are_told_apart_and_joined_where_they_meet():
    mesh, area = meshed(box(0, 0, 60, 3), 0.25)
    x, watch = mesh.points[:, 0], Crowding(DiscMean(mesh, area, 0.25), Congestion(area=0.25), None)
    for time in range(41):
        spans = [(0, 10)] * (10 < time <= 20) + [(14, 20)] * (15 < time <= 20)
        spans += [(8, 16)] * (25 < time <= 27) + [(40, 45)] * (30 < time <= 33)
        watch.observe(time, sum((5.0 * ((a <= x) & (x <= b)) for a, b in spans), 0 * x)[None])
    maps, (first, second) = watch.findings()
    assert first[:3] == (10, 27, 12)
    assert second[:3] == (30, 33, 3)
    assert first.people == pytest.approx(5 * 3 * 16, rel=0.05)
    assert set(maps.jam[x < 19]) == {0}
    assert set(maps.time_above[x < 7]) == {10}
    assert set(maps.last_occupied[abs(x - 42) < 2]) == {33}
    assert np.isnan(maps.last_occupied[x > 47]).all()


def test_the_jam_at_a_door_does_not_depend_on_the_mesh(small_room):
    coarse, fine = (
        pflow.simulate(small_room.override({"solver.mesh_size": size}), frames=False)
        for size in (0.6, 0.2)
    )
    (a,), (b,) = coarse.jams, fine.jams
    assert a.significant and b.significant
    assert a.place.startswith("near exit door")
    assert coarse.peak_density == pytest.approx(fine.peak_density, rel=0.03)
    assert (a.longest, a.people) == pytest.approx((b.longest, b.people), rel=0.08)


def test_the_agents_density_is_their_number_in_four_square_metres(small_room):
    changes = {"crowds.0.count": 60, "solver.end_time": 20}
    result = pflow.simulate(small_room.override(changes), "agents")
    x, y = result.points.T
    inner = (x > 1.13) & (x < 6.87) & (y > 1.13) & (y < 3.87)
    errors = []
    for time in range(20):
        rows = result.trajectories.at(time)
        near = KDTree(np.column_stack([rows["x"], rows["y"]])).query_ball_point
        counted = near(result.points[inner], np.sqrt(4 / np.pi), return_length=True) / 4
        errors.append(result.mean_density(time)[inner] - counted)
    assert np.abs(np.mean(errors, axis=0)).max() < 0.35


def test_a_criterion_that_cannot_be_exceeded_is_not_passed_off_as_met(small_room):
    result = pflow.simulate(small_room.override({"groups.all.diagram": "sfpe"}), frames=False)
    assert "cannot be judged" in jam_verdict(result)


@pytest.mark.parametrize(
    ("people", "level"), [(10, 0), (15, 1), (24, 2), (36, 3), (60, 4), (100, 5)]
)
def test_levels_of_service_are_fruins(small_room, people, level):
    result = pflow.simulate(small_room.override({"crowds.0.count": people, "solver.end_time": 0.1}))
    assert set(result.level_of_service(0)) == {level}


def test_shares_and_flows_follow_the_doors_capacity(emptied):
    assert emptied.time_out(0.5) == pytest.approx(50 / CAPACITY, rel=0.02)
    assert emptied.time_out(0.95) == pytest.approx(95 / CAPACITY, rel=0.02)
    assert emptied.time_out(1) == emptied.evacuation_time
    flow = emptied.flows["exit.door"]
    assert (flow.mean, flow.peak) == pytest.approx((CAPACITY, CAPACITY), rel=0.02)
    assert flow.hand_capacity == pytest.approx(1.3 * 0.7)
    assert flow.hand_time == pytest.approx(100 / 0.91, rel=0.01)
    with pytest.raises(InputError, match=r"such as 0\.95"):
        emptied.time_out(95)


def test_opposed_groups_cancel_in_the_count_but_not_in_the_people(corridor):
    west, east = corridor.flows["line.west"], corridor.flows["line.east"]
    assert west.count + east.count == pytest.approx(30 - 60, abs=0.5)
    assert west.people + east.people == pytest.approx(30 + 60, abs=0.5)


def test_rset_is_shown_term_by_term(small_room, emptied):
    changes = {"timeline": {"detection": 30.5, "alarm": 12}, "crowds.0.premovement": 45}
    rset = pflow.simulate(small_room.override(changes), frames=False).rset
    terms = rset.detection, rset.alarm, rset.premovement, rset.overlap
    assert terms == pytest.approx((30.5, 12, 45, 0), abs=0.002)
    assert rset.travel == pytest.approx(emptied.evacuation_time, abs=0.3)
    assert sum(terms) + rset.travel == pytest.approx(rset.total)


def test_spread_starts_overlap_with_travel(small_room):
    crowd = Crowd(count=10, premovement={"uniform": (10, 110)})
    rset = pflow.simulate(small_room.replace(crowds=[crowd]), frames=False).rset
    assert (rset.premovement, rset.overlap) == pytest.approx((15, 90), abs=0.5)


def passage(**keys):
    return Scenario(
        walkable=box(0, 0, 60, 2),
        exits={"end": Exit(line=[(60, 0), (60, 2)])},
        zones={"near": Zone(area=box(20, 0, 22, 2), aset=100)},
        **keys,
    )


def test_a_thin_stream_keeps_a_zone_occupied():
    """A person every 10 s never puts half a person in the zone, yet they pass until 216 s."""
    stream = Source(line=[(0, 0), (0, 2)], rate=0.1, end=200)
    result = pflow.simulate(passage(sources=[stream]), frames=False)
    assert result.counts["zone.near"].max() < 0.5
    assert result.clearance_times["zone.near"] == pytest.approx(195 + 21 / 1.34, abs=2)
    assert result.margins[0].verdict == "NOT MET"


def test_an_unfinished_run_claims_no_margin():
    late = Crowd(count=5, area=box(0, 0, 5, 2), premovement=150)
    result = pflow.simulate(passage(crowds=[late], solver={"end_time": 110}), frames=False)
    assert result.margins[0].margin is None
    assert result.margins[0].verdict == "unknown"


def test_floors_and_zones_are_clear_when_the_last_have_passed_their_doors(storeys):
    clear, flows = storeys.clearance_times, storeys.flows
    hall = max(flows["line.hall_west"].last, flows["line.hall_east"].last)
    assert clear["zone.hall"] == pytest.approx(hall, abs=1.5)
    assert hall < clear["floor.second"] < clear["floor.first"] < clear["floor.ground"]
    assert clear["floor.ground"] == pytest.approx(storeys.evacuation_time, abs=1)
    margins = {margin.zone: margin.margin for margin in storeys.margins}
    assert margins[None] == 480 - storeys.last_out(0.95)
    assert margins["hall"] == 300 - storeys.clearance_times_95["zone.hall"]


@pytest.mark.parametrize(
    ("changes", "seconds", "cause"),
    [
        ({"exits.door.capacity": 0.8}, 99.5 / 0.8 - 99.5 / CAPACITY, "lower flow"),
        ({"crowds.0.count": 50}, -50 / CAPACITY, "fewer people"),
        ({"crowds.0.premovement": 45}, 45, "later arrivals"),
    ],
)
def test_a_comparison_names_the_cause(small_room, emptied, changes, seconds, cause):
    both = compare(emptied, pflow.simulate(small_room.override(changes), frames=False))
    assert both.difference == pytest.approx(seconds, abs=1.5)
    assert both.doors["exit.door"].explanation == cause
    assert cause in str(both)
