"""The standard tests, and the machinery that judges and reports them."""

import subprocess
import sys

import numpy as np
import pytest
from cases import WEIDMANN_PEAK

from pflow import InputError, Scenario
from pflow.verification import CASES, load, runs, verify
from pflow.verification.catalogue import select
from pflow.verification.verdicts import judge


def first_name(case):
    return case.names.split()[0]


def pair(case, model):
    marks = [pytest.mark.slow] if model in case.slow else []
    if case.check is None or model in case.not_for:
        why = case.not_for.get(model, case.criterion)
        marks = [pytest.mark.skip(reason=f"{first_name(case)} does not apply: {why}")]
    return pytest.param(case, model, id=f"{first_name(case)}-{model}", marks=marks)


def speeds_follow_weidmann(outcome, made):
    """The continuum has his speeds. Dense agents are slower, and keep about 60% of them."""
    _, density, speed = outcome.chart.curves[0]
    weidmann = 1.34 * (1 - np.exp(-1.913 * (1 / density - 1 / 5.4)))
    if outcome.model == "continuum":
        assert density == pytest.approx([0.5, 1, 2, 3, 4, 5], rel=0.01)
        assert speed == pytest.approx(weidmann, rel=0.02, abs=0.003)
    else:
        assert density == pytest.approx([0.5, 1, 2, 3, 4, 5], rel=0.2)
        assert (speed > 0.45 * weidmann).all()
        assert (speed < 1.1 * weidmann + 0.03).all()
    assert (np.diff(speed) < 0).all()
    assert "6 per m² is refused" in outcome.result


def storeys_empty_as_their_bottlenecks_allow(outcome, made):
    """All 448 pass an exit of 1.5 m, less its boundary layers; its capacity goes with their speed.

    At worst it is in full use for two thirds of the time.
    """
    _, speed, seconds = map(np.array, outcome.chart.curves[0])
    least = 448 / ((1.5 - 2 * 0.15) * WEIDMANN_PEAK * speed / 1.34)
    assert (least < seconds).all()
    assert (seconds < 1.5 * least).all()
    assert seconds * speed == pytest.approx(seconds[-1] * speed[-1], rel=0.1)


def most_take_the_stairs_and_all_on_the_shortest_route(outcome, made):
    """Alone, the stairs take 29 s and the level way 38 s, but 100 would queue 59 s for the stairs.

    At 1.7 and 2.45 per s, both would end together with 50 each. No one foresees a queue, so more
    than that take the stairs.
    """
    for variant, (low, high) in {None: (50, 95), "shortest": (99, 100.01)}.items():
        flows = made("route_choice", variant).flows
        stairs, level = flows["stair.down"].people, flows["line.level_way"].people
        assert low < stairs < high
        assert stairs + level == pytest.approx(100, abs=0.6)
        assert f"{stairs:.0f} by the stairs, {level:.0f} on the level" in outcome.result


HAND_BOUNDS = {
    "rimea-4": speeds_follow_weidmann,
    "rimea-8": storeys_empty_as_their_bottlenecks_allow,
    "rimea-14": most_take_the_stairs_and_all_on_the_shortest_route,
}
"""For the tests whose standard only asks for a report."""


@pytest.mark.parametrize(
    ("case", "model"), [pair(case, model) for case in CASES for model in ("continuum", "agents")]
)
def test_standard(case, model):
    made, bounds = runs.Runs(model), HAND_BOUNDS.get(first_name(case))
    outcome = judge(case, made)
    expected = "reported" if bounds else "pass"
    assert outcome.verdict == expected, f"{case.criterion}: {outcome.result}"
    if bounds:
        bounds(outcome, made)


@pytest.mark.parametrize(
    "fault", [{"groups.all.route": "shortest"}, {"stairs.down.capacity": 0.2}], ids=str
)
def test_a_wrong_report_is_out_of_bounds(monkeypatch, fault):
    monkeypatch.setattr(runs, "load", lambda *which: load(*which).override(fault))
    (case,), made = select(["rimea-14"]), runs.Runs("continuum")
    outcome = judge(case, made)
    assert outcome.verdict == "reported"
    with pytest.raises(AssertionError):
        HAND_BOUNDS["rimea-14"](outcome, made)


def test_agents_stair_speeds_do_not_hang_on_who_comes_last():
    (case,) = select(["rimea-13"])
    assert judge(case, runs.Runs("agents", seed=9)).verdict == "pass"


def test_every_numbered_test_is_accounted_for():
    nist = {1: 1, 2: 10, 3: 3, 4: 1, 5: 2}
    expected = {
        *(f"rimea-{n}" for n in range(1, 17)),
        *(f"imo-{n}" for n in range(1, 13)),
        *(f"iso-{n}" for n in range(1, 22)),
        *(f"nist-{part}.{n + 1}" for part, tests in nist.items() for n in range(tests)),
    }
    assert {name.rstrip("abcd") for case in CASES for name in case.names.split()} == expected
    assert all(case.check for case in select(["rimea", "imo"]))


def test_scenarios_are_all_used_and_keep_the_default_settings():
    assert {case.scenario for case in CASES} - {None} == set(runs.names())
    for name in runs.names():
        base = load(name)
        for scenario in (base, *map(base.variant, base.variants)):
            assert scenario.solver.given().keys() <= {"end_time"}
            assert not scenario.agents.given()
            assert {group.diagram.name for group in scenario.groups.values()} == {"weidmann"}


@pytest.mark.parametrize(
    ("test", "fault"),
    [
        ("imo-1", {"groups.all.speed": 1.05}),
        ("imo-2", {"stairs.flight.length": 9.5}),
        ("imo-4", {"groups.all.diagram": "laboratory"}),
        ("imo-5", {"timeline.alarm": 2}),
        ("imo-7", {"groups.men.population": "imo_crew"}),
        ("imo-9", {"exits.north_west.closes": None}),
        ("imo-10", {"groups.to_main.exits": ["secondary"]}),
        ("rimea-12c", {"zones.second.speed_factor": 0.2}),
        ("nist-1.1", {"timeline.alarm": 15}),
        ("nist-2.5", {"zones.smoke.extinction": 0}),
        ("nist-2.6", {"zones.room.co": 100_000}),
        ("nist-2.7", {"lifts.lift.door_time": 3.5}),
        ("nist-2.10", {"groups.one.speed": 1.34, "groups.one.space": 1}),
        ("nist-4.1", {"exits.first.closes": None}),
    ],
)
def test_a_wrong_run_fails(monkeypatch, test, fault):
    monkeypatch.setattr(runs, "load", lambda *which: load(*which).override(fault))
    verification = verify(test, model="continuum")
    assert [outcome.verdict for outcome in verification.outcomes] == ["FAIL"]
    assert not verification.passed


def test_a_run_that_leaves_people_behind_fails(monkeypatch):
    monkeypatch.setattr(
        runs, "load", lambda *which: load(*which).override({"exits.door.closes": 5})
    )
    (outcome,) = verify("imo-4", model="continuum").outcomes
    assert outcome.verdict == "FAIL"
    assert "not out" in outcome.result


def test_skipped_and_inapplicable_tests_do_not_count_as_passed():
    verification = verify(["rimea-4", "rimea-7", "iso-15"], model="continuum", quick=True)
    assert repr(verification) == "continuum: 2 not applicable, 1 skipped"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tests": "imo4"}, "did you mean 'imo-4'"),
        ({"model": "agent"}, "did you mean 'agents'"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_bad_choices_are_refused_before_anything_is_written(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        verify(**options, out=tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_the_users_files_are_kept(tmp_path, capsys):
    edited = tmp_path / "scenarios" / "corner.toml"
    edited.parent.mkdir()
    edited.write_text("mine")
    verify("iso-15", out=tmp_path, show=True)
    assert edited.read_text() == "mine"
    assert "corner.toml differs" in capsys.readouterr().out

    (tmp_path / "verification.html").write_text("mine")
    with pytest.raises(InputError, match="will not overwrite"):
        verify("iso-15", out=tmp_path)
    assert (tmp_path / "verification.html").read_text() == "mine"


def test_the_command_prints_verdicts_and_writes_a_page_and_scenarios(tmp_path):
    command = [sys.executable, "-m", "pflow", "verify", "imo-4", "iso-15", "--model", "continuum"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    assert b"at most 1.33 persons/s" in done.stdout
    assert b"continuum: 1 pass, 1 not applicable" in done.stdout
    page = (tmp_path / "verification" / "verification.html").read_text(encoding="utf-8")
    assert page.count("<img") == 2
    assert "no claim of conformity" in page
    assert "in pflow nobody follows another" in page
    copy = Scenario.load(tmp_path / "verification" / "scenarios" / "storeys.toml")
    assert sum(crowd.count for crowd in copy.crowds) == 448
