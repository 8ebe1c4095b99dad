"""First come, first served, and all alight first: in both models, against hand calculations."""

import numpy as np
import pytest
from origins import SPEED, by_origin, hall, run, source
from shapely import box

import pflow
from pflow.continuum.turns import Turns

DOORS = [(16, 6), (20, 6)]


@pytest.fixture(params=["continuum", "agents"])
def model(request):
    return request.param


def test_the_first_who_joined_are_of_the_kinds_that_came_first():
    turns = Turns(2)
    for joined in ([4, 0], [4, 0], [6, 6]):
        turns.add(np.array(joined, float))
    firsts = [turns.first(persons).tolist() for persons in (0, 3, 8, 99)]
    assert firsts == [[0, 0], [3, 0], [5, 3], [6, 6]]


@pytest.mark.parametrize("second", [[(40, 2), (40, 3)], [(40, 3), (40, 2)]])
def test_sources_on_one_line_share_its_flow_and_come_in_by_turns(model, second):
    """Each brings 100 people in 20 s, of whom a metre passes 1.225 a second."""
    first = {"name": "first", "line": [(40, 2), (40, 3)], "rate": 5, "end": 20}
    keys = hall(first, first | {"name": "second", "line": second, "start": 20, "end": 40})
    rows, each = by_origin(run(keys, model=model)), 100 / 1.225
    assert rows["first"].mean == pytest.approx(each / 2 - 10 + 40 / SPEED, rel=0.06)
    assert rows["second"].mean == pytest.approx(1.5 * each - 30 + 40 / SPEED, rel=0.06)


def test_sources_whose_lines_overlap_pass_no_more_than_their_joint_width(model):
    one = {"name": "one", "line": [(40, 2), (40, 3)], "rate": 5, "end": 20}
    result = run(hall(one, one | {"name": "other", "line": [(40, 2.5), (40, 3.5)]}), model=model)
    assert 0.98 < result.evacuation_time / (200 / 1.5 / 1.225 + 40 / SPEED) < 1.15


@pytest.mark.parametrize("alighting", [10.4, 10.6, 11.7])
def test_people_board_though_a_train_brings_no_whole_number(model, alighting):
    doors, arrives = DOORS, [40, 100, 160]
    schedule = [pair for t in arrives for pair in ((t, alighting), (t + 1, 0))]
    keys = hall(
        *({"name": "north", "group": g, "line": doors, "schedule": schedule} for g in "ab"),
        source("street", 10, 0.2, 0, 150, group="all"),
        trains={"north": {"doors": doors, "arrives": arrives, "dwell": 30}},
        groups={"all": {"exits": ["north"]}, "a": {"exits": ["out"]}, "b": {"exits": ["out"]}},
    )
    trains = run(keys, model=model).trains
    assert sum(train.alighted for train in trains) == pytest.approx(6 * alighting, abs=1)
    assert sum(train.boarded for train in trains) == pytest.approx(30, abs=0.01)
    assert all(train.boarded > 4 and train.clearance < 30 for train in trains)


def test_no_one_jumps_the_queue_at_a_slow_entrance(model):
    line = [(40, 2), (40, 3.5)]
    keys = hall(
        {"name": "first", "line": line, "rate": 4, "end": 10},
        {"name": "later", "line": line, "rate": 1, "start": 11, "end": 21},
        exits={"out": {"line": [(0, 0), (0, 6)]}, "in": {"line": line, "capacity": 0.5}},
        group={"exits": ["out"]},
    )
    later = by_origin(run(keys, model=model))["later"]
    assert later.mean == pytest.approx(45 / 0.5 - 16 + 40 / SPEED, rel=0.05)


def test_slow_and_quick_who_queue_together_come_in_together(model):
    both = {"line": [(6, 2), (6, 3)], "rate": 4, "end": 10}
    sources = (both | {"name": name, "group": name} for name in ("quick", "slow"))
    keys = hall(*sources, walkable=box(0, 0, 6, 6), groups={"quick": {}, "slow": {"speed": 0.7}})
    rows = by_origin(run(keys, model=model))
    assert rows["slow"].mean - rows["quick"].mean == pytest.approx(6 / 0.7 - 6 / SPEED, abs=2.5)


def test_a_group_that_came_first_takes_the_first_train(model):
    keys = hall(
        source("early", 10, 1, 0, 10, group="a"),
        source("late", 10, 2, 20, 35, group="b"),
        trains={"north": {"doors": DOORS, "arrives": [60, 160], "dwell": 40, "room": 20.7}},
        groups={name: {"exits": ["north"]} for name in "ab"},
    )
    result = run(keys, model=model)
    assert [train.boarded for train in result.trains] == pytest.approx([20, 20], abs=0.01)
    assert by_origin(result)["early"].p95 < 80


def test_a_group_that_came_first_is_let_into_a_full_zone_first(model):
    """Ten at a time stay for 20 s, so the early twenty are done in two turns, and all in six."""
    keys = hall(
        source("early", 24, 4, 0, 5, group="a"),
        source("late", 24, 2, 10, 30, group="b"),
        zones={"bar": {"area": box(10, 0, 18, 3), "holds": 10}},
        groups={name: {"journey": [{"zone": "bar", "stay": 20}]} for name in "ab"},
    )
    assert by_origin(run(keys, model=model))["early"].mean < 24 / SPEED + 2 * 20


@pytest.mark.parametrize("late", [0, 3])
def test_no_one_boards_while_people_alight_though_the_doors_open_late(model, late):
    keys = hall(
        {
            "name": "north",
            "group": "off",
            "line": DOORS,
            "rate": 1,
            "start": 30 + late,
            "end": 59.9,
        },
        source("street", 10, 1, 0, 10, group="on"),
        trains={"north": {"doors": DOORS, "arrives": [30, 100], "dwell": 28}},
        groups={"on": {"exits": ["north"]}, "off": {"exits": ["out"]}},
    )
    first, second = run(keys, model=model).trains
    assert (first.boarded, first.left_behind, second.boarded) == pytest.approx(
        (0, 10, 10), abs=0.01
    )


@pytest.mark.parametrize("rate", [0.2, 1.5])
def test_passers_by_do_not_hold_up_the_clearance_of_a_train(model, rate, tmp_path):
    alighting = {"name": "north", "line": DOORS, "rate": 20, "start": 30, "end": 31}
    keys = {
        "trains": {"north": {"doors": DOORS, "arrives": [30], "dwell": 30}},
        "group": {"exits": ["out"]},
    }
    (alone,) = run(hall(alighting, **keys), model=model).trains
    result = run(hall(alighting, source("street", 38, rate, 0, 150), **keys), model=model)
    assert result.trains[0].clearance == pytest.approx(alone.clearance, abs=4)
    result.save(tmp_path / "run")
    assert pflow.Result.load(tmp_path / "run").trains == result.trains


def test_nor_do_those_who_change_trains_across_an_island_platform(model):
    alighting = {"name": "north", "line": DOORS, "rate": 10, "start": 30, "end": 31}
    keys = hall(
        *(alighting | {"group": group} for group in ("out", "on")),
        trains={
            "north": {"doors": DOORS, "arrives": [30], "dwell": 30},
            "south": {"doors": [(16, 0), (20, 0)], "arrives": [150], "dwell": 30},
        },
        groups={"out": {"exits": ["out"]}, "on": {"exits": ["south"]}},
    )
    # The platform ends 5 m from the doors.
    assert 5 / SPEED < run(keys, model=model).trains[0].clearance < 20 / 4 + 9 / SPEED + 5
