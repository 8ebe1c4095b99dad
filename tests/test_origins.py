"""The continuum's journey times by origin, against hand calculations and separate groups."""

import numpy as np
import pytest
from buildings import building
from burning_buildings import burning
from origins import SPEED, apart, by_origin, hall, narrowed, run, source, with_origins
from shapely import box
from visited_buildings import visited

import pflow
from pflow.continuum import tracers

TRAIN, SHOP = source("train", 35, 4, 5, 30), source("shop", 9, 0.05, 0, 120)


def test_a_small_origin_past_the_queue_of_a_large_one_has_its_free_walk():
    shop = by_origin(run(narrowed(TRAIN, SHOP)))["shop"]
    assert shop.mean == pytest.approx(9 / SPEED, abs=0.3)
    # Diffusion spreads a walk of t seconds by √(2 ε t) metres.
    spread = np.sqrt(2 * 0.05 * 9 / SPEED) / SPEED
    assert shop.p95 == pytest.approx(9 / SPEED + 1.645 * spread, abs=1)


@pytest.fixture
def mixing_as_groups_do(monkeypatch):
    """Tracers then sample the density exactly, where they otherwise keep more of their order."""
    monkeypatch.setattr(tracers, "_MOST_TRADED", 1e9)


@pytest.mark.usefixtures("mixing_as_groups_do")
@pytest.mark.parametrize(
    ("draw", "seed"),
    [(building, 0), (building, 2), (visited, 6), (visited, 12), (burning, 14), (burning, 17)],
)
def test_origins_take_as_long_as_they_would_in_groups_of_their_own(draw, seed):
    """Among them are stairs, delays, stays, services, a lift and a deadly fire."""
    keys = with_origins(draw(seed), seed)
    found, true = by_origin(run(keys)), by_origin(run(apart(keys)))
    for name, row in true.items():
        assert found[name].people == pytest.approx(row.people, abs=0.05)
        # The mean of a sample is uncertain in proportion to how widely the times range.
        assert found[name].mean == (row.mean and pytest.approx(row.mean, abs=0.025 * row.p95))


@pytest.mark.usefixtures("mixing_as_groups_do")
def test_so_they_do_against_a_counterflow_and_with_several_speeds():
    exits = {"out": {"line": [(0, 0), (0, 6)]}, "east": {"line": [(40, 0), (40, 6)]}}
    groups = {"all": {"exits": ["out"], "population": "imo"}, "back": {"exits": ["east"]}}
    sources = TRAIN | {"group": "all"}, source("shop", 24, 0.3, 0, 120, group="all")
    keys = narrowed(
        *sources, source("west", 12, 1, 0, 40, group="back"), exits=exits, groups=groups
    )
    found, true = (
        {k: row.mean for k, row in by_origin(run(s)).items()} for s in (keys, apart(keys))
    )
    assert found == pytest.approx(true, rel=0.05)


@pytest.mark.usefixtures("mixing_as_groups_do")
def test_the_percentile_of_a_few_who_join_a_queue_at_once_is_that_of_their_own_count():
    keys = narrowed(TRAIN, source("few", 26, 2, 35, 35.5))
    counts = run(apart(keys)).counts
    true = np.interp(0.95, counts["exit.out.few"], counts["time"]) - 35.25
    assert by_origin(run(keys))["few"].p95 == pytest.approx(true, rel=0.05)


def test_the_mean_over_all_origins_is_the_area_between_the_counts():
    crowds = [{"area": box(25, 0, 30, 6), "count": 30, "premovement": {"uniform": [0, 20]}}]
    result = run(narrowed(TRAIN, SHOP, crowds=crowds))
    time, out = result.counts["time"], result.counts["exit.out"]
    leaving = np.diff(out) @ (time[1:] + time[:-1]) / 2 + (136 - out[-1]) * time[-1]
    starting = 100 * 17.5 + 6 * 60 + 30 * 10
    total = sum(row.mean * row.people for row in result.journeys)
    assert total == pytest.approx(leaving - starting, rel=0.002)


def test_each_origin_has_its_own_walk_and_the_same_stay_and_service():
    keys = narrowed(
        source("far", 38, 0.2, 0, 100),
        source("near", 24, 0.01, 0, 100),
        doors={"desk": {"line": [(20, 2.25), (20, 3.75)], "service": 10, "servers": 5}},
        zones={"bar": {"area": box(6, 0, 12, 6)}},
        group={"journey": [{"zone": "bar", "share": 0.5, "stay": {"uniform": [20, 60]}}]},
    )
    rows = by_origin(run(keys))
    for name, walk in (("far", 38), ("near", 24)):
        assert rows[name].mean == pytest.approx(walk / SPEED + 10 + 0.5 * 40, abs=1.5)
        assert rows[name].p95 == pytest.approx(walk / SPEED + 10 + 56, abs=2.5)


def test_those_who_came_first_take_the_first_train():
    train = {"doors": [(16, 6), (24, 6)], "arrives": [100, 300], "dwell": 40, "room": 22}
    keys = hall(
        source("early", 10, 1, 0, 20),
        source("late", 10, 0.2, 50, 70),
        trains={"north": train},
        group={"exits": ["north"]},
    )
    rows = by_origin(run(keys))
    assert rows["early"].mean == pytest.approx(100 - 10 + 3, abs=3)
    assert rows["late"].mean == pytest.approx((100 + 300) / 2 - 60 + 3, abs=4)


def test_a_run_that_is_cut_short_has_times_only_for_the_origins_that_are_out():
    early = source("early", 9, 0.1, 0, 20)
    result = run(narrowed(TRAIN, SHOP, early, solver={"end_time": 60}))
    rows = by_origin(result)
    assert rows["early"].mean == pytest.approx(9 / SPEED, abs=0.3)
    assert rows["train"].mean is rows["shop"].mean is None
    assert rows["shop"].unfinished == pytest.approx(0.05 * 9 / SPEED, abs=0.05)
    assert rows["train"].people + rows["train"].unfinished == pytest.approx(100)
    assert sum(row.people for row in rows.values()) == pytest.approx(result.counts["exit.out"][-1])


def test_those_who_are_shut_in_take_no_time_from_those_who_come_later():
    doors = {"gate": {"line": [(20, 2.25), (20, 3.75)], "closes": 50}}
    rows = by_origin(run(narrowed(TRAIN, SHOP, doors=doors, solver={"end_time": 200})))
    assert rows["train"].mean is None
    assert (rows["shop"].unfinished, rows["shop"].mean) == pytest.approx((0, 9 / SPEED), abs=0.3)


def test_fewer_who_are_left_than_one_tracer_stands_for_are_not_lost():
    keys = hall(source("many", 5, 4, 0, 200))
    time, out = (run(keys).counts[key] for key in ("time", "exit.out"))
    result = run(keys | {"solver": {"end_time": float(np.interp(800 - 0.12, out, time))}})
    (row,) = result.journeys
    assert row.unfinished == pytest.approx(800 - result.counts["exit.out"][-1])
    assert row.unfinished > 0.05
    assert row.mean is None


def test_people_who_are_put_in_by_hand_leave_the_times_of_the_others_alone():
    simulation = pflow.Simulation(pflow.Scenario(**hall(SHOP)), frames=False)
    simulation.advance(10)
    simulation.set_density(simulation.density() + 0.1 * (simulation.points[:, 0] > 30))
    (row,) = simulation.run().journeys
    assert (row.people, row.mean) == pytest.approx((6, 9 / SPEED), abs=0.3)


def test_neither_threads_nor_the_order_of_the_sources_change_the_times():
    one, two = run(narrowed(TRAIN, SHOP)), run(narrowed(TRAIN, SHOP), threads=2)
    assert one.journeys == two.journeys
    turned = by_origin(run(narrowed(SHOP, TRAIN)))
    assert turned["shop"].mean == pytest.approx(by_origin(one)["shop"].mean, rel=1e-3)


@pytest.mark.parametrize("premovement", [0, 20, {"uniform": [0, 10]}])
def test_a_crowd_beside_a_source_is_all_there_and_each_has_its_own_walk(premovement):
    crowds = [{"area": box(5, 1, 7, 5), "count": 3, "premovement": premovement}]
    rows = by_origin(run(hall(source("far", 38, 0.3, 0, 100), crowds=crowds)))
    assert (rows["inside"].people, rows["inside"].mean) == pytest.approx((3, 6 / SPEED), abs=0.3)
    assert (rows["far"].people, rows["far"].mean) == pytest.approx((30, 38 / SPEED), abs=0.3)


def test_one_who_is_shut_in_is_put_down_to_the_origin_that_can_hide_them():
    """A tracer of the large origin stands for four people."""
    schedule = [(0, 0.8), (500, 0), (620, 0.1), (630, 0)]
    large = {"name": "large", "line": [(30, 1), (30, 5)], "schedule": schedule}
    small = [source(f"s{k}", 5, 0.2, 6 * k + 100, 6 * k + 110) for k in range(99)]
    doors = {"gate": {"line": [(20, 2.25), (20, 3.75)], "closes": 600}}
    rows = by_origin(run(narrowed(large, *small, doors=doors)))
    assert rows.pop("large").unfinished == pytest.approx(1, abs=0.01)
    assert [row.mean for row in rows.values()] == pytest.approx([5 / SPEED] * 99, abs=0.4)


@pytest.mark.parametrize("share", [0.002, 0.006])
def test_a_stay_rarer_than_one_tracer_counts_in_the_mean_and_not_in_the_percentile(share):
    keys = hall(
        *(source(f"s{k}", 20, 0.01, 0, 50) for k in range(100)),
        zones={"bar": {"area": box(6, 0, 12, 6)}},
        group={"journey": [{"zone": "bar", "share": share, "stay": 600}]},
    )
    (walk,) = run(hall(source("alone", 20, 1, 0, 50))).journeys
    for row in run(keys).journeys:
        assert row.mean == pytest.approx(20 / SPEED + 600 * share, abs=0.3)
        assert row.p95 == pytest.approx(walk.p95, rel=0.08)


@pytest.mark.parametrize(
    "rule", [{"opens": 150}, {"open": [(40, 60)], "every": 80}, {"capacity": 0.7}]
)
def test_the_first_in_a_slow_queue_get_through_about_when_agents_do(rule):
    sources = source("early", 38, 2, 0, 5), source("many", 38, 2, 8, 58)
    keys = narrowed(*sources, doors={"gate": {"line": [(20, 2.25), (20, 3.75)], **rule}})
    found, walked = (by_origin(run(keys, model=model)) for model in ("continuum", "agents"))
    assert found["early"].mean == pytest.approx(walked["early"].mean, rel=0.2)
