import os
import pickle
import signal
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from shapely import box

import pflow
from pflow import Crowd, Exit, InputError, Scenario, Simulation, Source
from pflow.results.recording import spool


def test_a_room_empties_at_the_doors_capacity(emptied):
    assert emptied.status == "evacuated"
    assert emptied.evacuation_time == pytest.approx(99.5 / 1.225, rel=0.03)
    assert emptied.people == pytest.approx(100)
    assert 0 <= emptied.remaining < 0.5


def test_there_is_a_row_each_second_and_everyone_is_in_it(emptied):
    counts = emptied.counts
    assert counts["time"].tolist() == list(range(len(counts["time"])))
    assert counts["inside"] + counts["exit.door"] == pytest.approx(100, abs=1e-9)


def test_a_frame_holds_the_people_of_its_time(emptied):
    assert emptied.frame_time(30) == 30
    assert emptied.density(30) @ emptied.point_area == pytest.approx(
        emptied.counts["inside"][30], rel=1e-6
    )


def test_the_end_time_gives_no_evacuation_time(small_room):
    result = pflow.simulate(small_room.override({"solver.end_time": 20.25}))
    assert (result.status, result.time) == ("end_time", 20.25)
    assert result.evacuation_time is result.rset is result.time_out(0.95) is None
    assert result.summary["groups"]["all"]["evacuation_time"] is None
    assert result.remaining == pytest.approx(100 - 1.225 * 20.25, abs=1)
    with pytest.raises(InputError, match="no time 30"):
        result.density(30)


def test_a_stalled_run_says_who_is_left_and_where(small_room):
    changes = {"exits.door.closes": 10, "zones.front.area": box(4, 0, 8, 5)}
    start = {"crowds.0.area": box(4, 0, 8, 5), "crowds.0.count": 40}
    result = pflow.simulate(small_room.override(changes | start))
    assert result.status == "stalled"
    assert result.evacuation_time is None
    (left,) = result.left_behind
    assert (left.group, left.zone) == ("all", "front")
    assert left.people == pytest.approx(40 - 12.25, abs=1)


def test_those_yet_to_come_are_remaining(small_room):
    late = Source(line=[(0, 0), (0, 5)], rate=1, start=50, end=60)
    scenario = small_room.replace(crowds=[], sources=[late], solver={"end_time": 5})
    result = pflow.simulate(scenario)
    assert (result.status, result.remaining) == ("end_time", pytest.approx(10))
    assert str(result.left_behind[0]) == "10.0 of group all, yet to enter from a source"


def test_neither_stepping_nor_frames_change_the_run(small_room, emptied):
    simulation = Simulation(small_room)
    while not simulation.finished:
        simulation.step(7)
        simulation.velocity()
    bare = pflow.simulate(small_room, frames=False)
    assert simulation.result().summary == bare.summary == emptied.summary
    with pytest.raises(InputError, match="frames=False"):
        bare.plot(time=3)


def test_stepping_shows_the_fields_of_a_free_walk():
    scenario = Scenario(
        walkable=box(100, 0, 130, 2),
        exits={"west": Exit(line=[(100, 0), (100, 2)])},
        crowds=[Crowd(count=1, area=box(110, 0, 130, 2))],
    )
    simulation = Simulation(scenario)
    simulation.advance(2.5)
    x = simulation.points[:, 0] - 100
    middle = (x > 5) & (x < 25)
    assert (simulation.time, simulation.status) == (2.5, None)
    assert simulation.travel_time()[middle] == pytest.approx(x[middle] / 1.34, rel=0.03)
    assert simulation.psi() == pytest.approx(np.exp(-simulation.travel_time() / 0.2))
    assert simulation.velocity()[middle].mean(axis=0) == pytest.approx((-1.34, 0), abs=0.02)
    assert (simulation.result().status, simulation.result().time) == ("interrupted", 2.5)
    assert simulation.run().status == "evacuated"


def test_frames_come_at_the_interval_asked_for(small_room):
    result = pflow.simulate(small_room.replace(solver={"frame_interval": 0.3, "end_time": 2}))
    assert result.frames["velocity"].times == pytest.approx(0.3 * np.arange(7))
    assert {1.0, 2.0} <= set(result.counts["time"])


def test_memory_does_not_grow_with_the_frames(small_room, monkeypatch):
    monkeypatch.setattr(spool, "IN_MEMORY", 10_000)
    changes = {"solver.frame_interval": 1, "solver.mesh_size": 0.2, "crowds.0.premovement": 900}
    simulation = Simulation(small_room.override(changes))
    simulation.advance(10)
    tracemalloc.start()
    simulation.advance(210)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 0.05 * 200 * len(simulation.points) * 16
    assert simulation.result().density(100) == pytest.approx(2.5, rel=1e-5)


def test_trajectories_hold_those_inside_ten_times_a_second(walked):
    paths = walked.trajectories
    assert paths.frame_rate == 10
    assert [len(paths.at(time)) for time in walked.counts["time"]] == list(walked.counts["inside"])
    rows = paths.table()
    assert len(np.unique(rows["id"])) == 30
    assert 0 < rows["y"].min() < rows["y"].max() < 5


def test_a_result_can_be_sent_to_another_process(walked):
    copy = pickle.loads(pickle.dumps(walked))
    assert copy.summary == walked.summary
    assert (copy.trajectories.table() == walked.trajectories.table()).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "agent"}, "did you mean 'agents'"),
        ({"seed": -1}, "seed must be a whole number"),
        ({"seed": 1.5}, "seed must be a whole number"),
        ({"threads": 0}, "threads must be"),
        ({"trajectory_interval": float("nan")}, "trajectory_interval must be"),
    ],
)
def test_bad_arguments_are_named(small_room, options, message):
    with pytest.raises(InputError, match=message):
        pflow.simulate(small_room, **options)


def test_names_that_would_share_a_column_are_refused(small_room):
    scenario = small_room.replace(
        exits={"a": Exit(line=[(8, 2), (8, 3)]), "a.b": Exit(line=[(0, 2), (0, 3)])},
        groups={"b": {}, "c": {}},
        crowds=[Crowd(group="b", count=1)],
    )
    with pytest.raises(InputError, match=r"exit\.a\.b"):
        Simulation(scenario)


def test_progress_is_shown_on_request_only(small_room, monkeypatch, capsys):
    monkeypatch.setattr("pflow.output.progress.PATIENCE", 0)
    brief = small_room.override({"solver.end_time": 2})
    pflow.simulate(brief, progress=False)
    assert capsys.readouterr() == ("", "")
    pflow.simulate(brief, progress=True)
    assert "of 100 out at 1 s" in capsys.readouterr().err


def trickle(**keys):
    """One person every 10 s, who enters a hall a step away from its exit."""
    return Scenario(
        walkable=box(0, 0, 20, 10),
        exits={"door": Exit(line=[(20, 4), (20, 5)])},
        sources=[Source(line=[(19.5, 4), (19.5, 5)], rate=0.1, **keys)],
        solver={"end_time": 60, "mesh_size": 1},
    )


@pytest.mark.parametrize("model", ["continuum", "agents"])
@pytest.mark.parametrize("start", [0, 100])
def test_a_source_that_never_stops_gives_no_evacuation_time(model, start):
    summary = pflow.simulate(trickle(start=start), model).summary
    assert (summary["status"], summary["simulated_time"]) == ("end_time", 60)
    assert summary["evacuation_time"] is summary["groups"]["all"]["evacuation_time"] is None


def test_a_floor_is_not_clear_while_its_source_still_brings_people():
    assert pflow.simulate(trickle(end=50)).clearance_times["floor.floor"] == pytest.approx(
        45, abs=1
    )


def test_ctrl_c_that_a_library_turns_into_another_error_still_keeps_the_run(monkeypatch):
    run = pflow.Simulation(pflow.examples.load("corridor"), progress=False)
    run.advance(2)

    def as_numpy_does(_):
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            raise TypeError("cannot compare") from None

    monkeypatch.setattr(run.model, "advance", as_numpy_does)
    former = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            run.run()
    finally:
        signal.signal(signal.SIGINT, former)
    assert (run.status, run.result().counts["time"][-1]) == ("interrupted", 2)


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_ctrl_c_at_any_moment_is_a_keyboard_interrupt():
    code = """if True:
        import signal, pflow, pflow.examples
        scenario = pflow.examples.load("room").override({"solver.mesh_size": 2})
        pflow.simulate(scenario)
        scenario = scenario.override({"solver.route_interval": 0.001})
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGINT))
        for moment in range(1, 150):
            run = pflow.Simulation(scenario)
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.002 + moment * 1e-5)
                run.run()
            except KeyboardInterrupt:
                assert run.result().status == "interrupted"
            else:
                raise SystemExit("it ran on")
    """
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
