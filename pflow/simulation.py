"""Runs a scenario with either model, in one call or step by step."""

import math
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from pflow import plan
from pflow.arrays import Floats
from pflow.errors import InputError, PflowError, suggest
from pflow.fem.basis import p1_basis
from pflow.model import TRACE, UNLIKELY, Fields, Model, Walkers
from pflow.output.files import with_remedy
from pflow.output.progress import compilation_notice, progress_line
from pflow.results.checkpoints import Checkpoints
from pflow.results.recording.observer import Setup
from pflow.results.recording.record import Status
from pflow.results.recording.recorder import Recorder
from pflow.results.result import Result
from pflow.results.select import group_index, of_group, user_points
from pflow.sampling import given_density, meshed, with_sampled_costs
from pflow.scenario import Scenario
from pflow.scenario.base import LONGEST_TIME
from pflow.scenario.solver import FINEST_TIME
from pflow.version import __version__

MODELS = ("continuum", "agents")


def require_model(model: str) -> None:
    """Refuse a name that is not among `MODELS`."""
    if model not in MODELS:
        raise InputError(f"there is no model {model!r}; {suggest(str(model), MODELS)}")


def _model_class(model: str) -> Callable[..., Model]:
    """Only the model that runs is imported."""
    if model == "agents":
        from pflow.agents import SocialForce

        return SocialForce
    from pflow.continuum import Continuum

    return Continuum


def simulate(
    scenario: Scenario | str | PathLike[str],
    model: str = "continuum",
    *,
    seed: int = 0,
    threads: int | None = None,
    out: str | PathLike[str] | None = None,
    progress: bool | None = None,
    frames: bool = True,
    trajectory_interval: float | None = None,
) -> Result:
    """Run `scenario`, or the file that holds it, to its end.

    `model` is "continuum" or "agents". `threads` is chosen to suit the job unless given. With
    `out`, the result is saved in that folder as the run goes. A long run shows its progress in a
    terminal or notebook; `progress` forces that on, or silences the run. Without `frames`, every
    measure is taken, but no fields or trajectories are kept. Agents are sampled every
    `trajectory_interval` (s): by default 0.1, and less often above 2,000 people.
    """
    return Simulation(
        scenario,
        model,
        seed=seed,
        threads=threads,
        out=out,
        progress=progress,
        frames=frames,
        trajectory_interval=trajectory_interval,
    ).run()


class Simulation:
    """A run that can be stepped and inspected. It takes the arguments of `simulate`.

    Fields are arrays over `points`. `group` may be left out when there is only one; the density
    without it is that of everyone.
    """

    def __init__(
        self,
        scenario: Scenario | str | PathLike[str],
        model: str = "continuum",
        *,
        seed: int = 0,
        threads: int | None = None,
        out: str | PathLike[str] | None = None,
        progress: bool | None = None,
        frames: bool = True,
        trajectory_interval: float | None = None,
    ) -> None:
        require_model(model)
        _require("seed", seed, Integral, 0, 2**63 - 1)
        _require("threads", 1 if threads is None else threads, Integral, 1, 4096)
        if trajectory_interval is not None:
            _require("trajectory_interval", trajectory_interval, Real, 0.01, 3600)
        if not isinstance(scenario, Scenario):
            scenario = plan.load_scenario(scenario)
        self._checkpoints = None if out is None else Checkpoints(out)
        self._name, self._seed, self._progress = model, int(seed), progress
        self.time = 0.0
        """Seconds since ignition."""
        self.status: Status | None = None
        """Why the run ended, or `None` while it can go on."""
        self._fields: tuple[float, Fields] | None = None
        self._density_set: list[float] = []
        self._is_recording = self._is_interrupted = False
        with compilation_notice(progress), self._interruptible(save=lambda: None):
            building = plan.survey(scenario)
            if not building.scenario.crowds and not building.scenario.sources:
                raise InputError("the scenario has no people; add [[crowds]] or [[sources]]")
            self.building, self.mesh = meshed(building)
            self.scenario = self.building.scenario
            build = _model_class(model)
            self.model: Model = build(self.building, self.mesh, seed=self._seed, threads=threads)
            self._setup = Setup(
                building=self.building,
                mesh=self.mesh,
                model=self.model,
                frames=frames,
                trajectory_interval=trajectory_interval,
                folder=self._checkpoints.open() if self._checkpoints else None,
            )
            self._recorder = Recorder(self._setup)
            self._record()

    def step(self, seconds: float = 1.0) -> None:
        """Run for `seconds` more, or to the end if that comes first."""
        _require("seconds", seconds, Real, 0, math.inf)
        self.advance(self.time + seconds)

    def advance(self, until: float) -> None:
        """Run to the time `until` (s), or to the end if that comes first."""
        _require("until", until, Real, self.time - 1e-9, math.inf)
        until = round(float(until), 9)
        end = min(until, self.scenario.solver.end_time or LONGEST_TIME)
        with (
            compilation_notice(self._progress),
            progress_line(self._progress, self._how_far) as show,
            self._interruptible(save=self._stop),
        ):
            while self.status is None and self.time < until:
                time = float(min(self._recorder.due, end))
                self.model.advance(time)
                self.time = time
                self._record()
                show()

    def run(self) -> Result:
        """Run to the end. After Ctrl-C, `result()` and the folder `out` hold the part that ran."""
        self.advance(math.inf)
        return self.result()

    def result(self) -> Result:
        """The result so far; before the end its status is "interrupted"."""
        self._recorder.sample_end(self.time if self.status is None else None)
        return self._snapshot()

    @property
    def finished(self) -> bool:
        return self.status is not None

    @property
    def folder(self) -> Path | None:
        """Where the result is saved: `out`, or a subfolder while `out` holds a finished one."""
        if self._checkpoints is None:
            return None
        is_partial = self.status in (None, "interrupted")
        return self._checkpoints.unfinished if is_partial else self._checkpoints.folder

    @property
    def evacuated(self) -> float:
        """Persons who have left, which those in a refuge have not."""
        exits = self.building.of_kind("exit").keys() - self.building.refuges.keys()
        return float(self.model.counts().crossed[sorted(exits)].sum())

    @property
    def remaining(self) -> float:
        """Persons inside, or yet to enter."""
        counts = self.model.counts()
        return float(counts.levels.sum() + counts.riding.sum() + counts.outside.sum())

    @property
    def points(self) -> Floats:
        """(points, 2), in the plan's coordinates; `mesh.level` tells the floor of each."""
        return user_points(self.building, self.mesh)

    @cached_property
    def basis(self) -> Any:
        """The scikit-fem P1 basis whose unknowns are `points`, in that order."""
        return p1_basis(self.points, self.mesh.triangles)

    @property
    def point_area(self) -> Floats:
        """The floor (m²) that each point stands for; `density() @ point_area` are those inside."""
        return self.model.point_area.copy()

    def set_density(self, values: Any, group: str | None = None) -> None:
        """Give a group another density: a number, a function of (x, y), or an array over `points`.

        Those whom this adds or takes away are counted among the result's `people`. A run that has
        emptied goes on again, unless it was saved to `out`.
        """
        if self.status is not None and (self.status != "evacuated" or self._checkpoints):
            raise InputError(f"the run has ended ({self.status}); set the density before that")
        index = group_index(self.scenario, group)
        walks = list(self.scenario.groups.values())[index]
        operators = self.model.network.operators
        self.model.set_density(given_density(values, walks, self.building, operators), index)
        self.status = self._fields = None
        self._density_set.append(self.time)
        if self.time == 0:
            self._recorder = Recorder(self._setup)
            self._recorder.sample(self.time)

    def density(self, group: str | None = None) -> Floats:
        """Persons/m²."""
        density = self.model.density()
        return density.sum(axis=0) if group is None else of_group(self.scenario, density, group)

    def travel_time(self, group: str | None = None) -> Floats:
        """T, the seconds to the group's exits; infinite where there is no way."""
        return of_group(self.scenario, self._present_fields().travel_time, group)

    def psi(self, group: str | None = None) -> Floats:
        """Ψ = exp(−T/δ). It underflows to 0 far from the exits, where T stays exact."""
        time, delta = self.travel_time(group), self.scenario.solver.delta
        return np.exp(-time / delta) if delta else (time <= 0) * 1.0

    def route_density(self) -> Floats:
        """The total density that `travel_time` and `psi` were solved for, persons/m²."""
        return self._present_fields().route_density.copy()

    def delta(self, group: str | None = None) -> Floats:
        """The δ (s) of the route that the group follows. It may be more than the scenario's."""
        return of_group(self.scenario, self._present_fields().delta, group)

    def velocity(self, group: str | None = None) -> Floats:
        """(points, 2), m/s."""
        return of_group(self.scenario, self._present_fields().velocity, group)

    def walkers(self) -> Walkers | None:
        """The agents who are inside, in each level's local metres; `None` for the continuum."""
        return self.model.walkers()

    def _how_far(self) -> tuple[float, str]:
        out, people = self.evacuated, float(self.model.people.sum())
        waiting = float(self.model.counts().crossed[list(self.building.refuges)].sum())
        words = f"{out:,.0f} of {people:,.0f} out" + f", {waiting:,.0f} waiting for rescue" * (
            waiting >= 0.5
        )
        return (out + waiting) / max(people, 1), f"{words} at {self.time:,.0f} s"

    def _present_fields(self) -> Fields:
        if self._fields is None or self._fields[0] != self.time:
            self._fields = self.time, self.model.fields()
        return self._fields[1]

    def _snapshot(self) -> Result:
        found = self._recorder.finish()
        if self.scenario.functions:
            scenario = with_sampled_costs(self.building, self.mesh, max(self.time, FINEST_TIME))
            found["building"] = replace(self.building, scenario=scenario)
        if self._density_set:
            found["parameters"]["density_set_at"] = sorted(set(self._density_set))
        return Result(
            status=self.status or "interrupted",
            model=self._name,
            seed=self._seed,
            version=__version__,
            **found,
        )

    def _record(self) -> None:
        self._is_recording = True
        self._recorder.sample(self.time)
        self.status = self._status()
        if self.status is not None:
            self._recorder.sample_end(self.time)
            if self._checkpoints:
                self._checkpoints.finish(self._snapshot())
        elif self._checkpoints:
            self._checkpoints.update(self._snapshot)
        self._is_recording = False
        if self._is_interrupted and self.status is None:
            raise KeyboardInterrupt

    def _status(self) -> Status | None:
        """A run that stalls or ends with an `UNLIKELY` remainder has got everyone out."""
        status: Status | None = None
        if self.model.stalled or self.time >= LONGEST_TIME:
            status = "stalled"
        if self.time == self.scenario.solver.end_time and not self.model.stalled:
            status = "end_time"
        if math.isnan(self.model.cleared[-1]) or any(s.is_endless for s in self.scenario.sources):
            return status
        return "evacuated" if self.remaining < (UNLIKELY if status else TRACE) else status

    def _stop(self) -> None:
        self.status = self.status or "interrupted"
        self._recorder.sample_end()
        if self._checkpoints:
            self._checkpoints.finish(self._snapshot())

    @contextmanager
    def _interruptible(self, save: Callable[[], None]) -> Iterator[None]:
        """Hold Ctrl-C back while a sample is half recorded; then `save` what there is."""

        def interrupt(*_: Any) -> None:
            self._is_interrupted = True
            if not self._is_recording:
                raise KeyboardInterrupt

        is_ours = (
            threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        )
        if is_ours:
            signal.signal(signal.SIGINT, interrupt)
        try:
            yield
        except OSError as error:
            raise PflowError(f"cannot store the run's results: {with_remedy(error)}") from error
        except (KeyboardInterrupt, Exception) as error:
            was_raised = self._is_interrupted and not self._is_recording
            if not (was_raised or isinstance(error, KeyboardInterrupt)):
                raise
            self._is_interrupted = False  # Numba and NumPy may have turned it into another error
            save()
            raise KeyboardInterrupt from None
        finally:
            if is_ours:
                signal.signal(signal.SIGINT, signal.default_int_handler)
        if self._is_interrupted:
            self._is_interrupted = False
            raise KeyboardInterrupt


def _require(name: str, value: Any, kind: type, least: float, most: float) -> None:
    if isinstance(value, bool) or not isinstance(value, kind) or not least <= value <= most:  # type: ignore[operator]
        noun = "a whole number" if kind is Integral else "a number"
        span = f"from {least:g} " + ("up" if most > 1e9 else f"to {most:g}")
        raise InputError(f"{name} must be {noun} {span}, not {value!r}")
