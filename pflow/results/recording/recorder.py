"""Drives the observers of a run, each on its own schedule."""

import math
from collections.abc import Iterable
from typing import Any

from pflow.results.recording.counts import CountObserver
from pflow.results.recording.crowding import CrowdingObserver
from pflow.results.recording.exposure import ExposureObserver, with_aset
from pflow.results.recording.frames import DensityObserver, FrameObserver, RouteObserver, Variable
from pflow.results.recording.journeys import JourneyObserver
from pflow.results.recording.observer import Moment, Observer, Setup
from pflow.results.recording.platforms import PlatformObserver
from pflow.results.recording.trajectories import TrajectoryObserver

OBSERVERS: list[type[Observer]] = [
    CrowdingObserver,
    CountObserver,
    JourneyObserver,
    PlatformObserver,
    ExposureObserver,
    DensityObserver,
    RouteObserver,
    TrajectoryObserver,
]
"""Everything that is measured during a run."""


def frame_variables() -> list[Variable]:
    """What `Record.frames` holds."""
    return [v for each in OBSERVERS if issubclass(each, FrameObserver) for v in each.variables]


class Recorder:
    """Call `sample` whenever the model reaches `due`, and `sample_end` where it stops."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._counted = Moment(0.0, setup.model)
        observers = (kind() for kind in OBSERVERS)
        self._schedules = {observer: observer.start(setup) for observer in observers}
        self._sampled = dict.fromkeys(self._schedules, -math.inf)
        """The time (s) of each observer's latest sample."""

    @property
    def due(self) -> float:
        """The next time (s) at which there is something to record."""
        return min(schedule.due for schedule in self._schedules.values())

    def sample(self, time: float) -> None:
        due = [observer for observer, schedule in self._schedules.items() if schedule.take(time)]
        self._show(Moment(time, self._setup.model), due)

    def sample_end(self, time: float | None = None) -> None:
        """End the record at `time` (s), the model's present, or else at the last count."""
        moment = self._counted
        if time is not None and time != moment.time:
            moment = Moment(time, self._setup.model)
        self._show(moment, (observer for observer in self._schedules if observer.samples_the_end))

    def _show(self, moment: Moment, observers: Iterable[Observer]) -> None:
        for observer in observers:
            if self._sampled[observer] < moment.time:
                observer.sample(moment)
                self._sampled[observer] = moment.time
                if type(observer) is CountObserver:
                    self._counted = moment

    def finish(self) -> dict[str, Any]:
        """The fields of a `Record` that tell of the run so far. Recording may go on."""
        setup = self._setup
        fields: dict[str, Any] = {
            "building": setup.building,
            "mesh": setup.mesh,
            "point_area": setup.model.point_area,
            "parameters": dict(setup.model.parameters),
        }
        frames: dict[str, Any] = {}
        for observer in self._schedules:
            found = observer.finish()
            frames |= found.pop("frames", {})
            fields |= found
        if "fire" in fields:
            is_over = fields["cleared"][-1] is not None
            fields["maps"] = with_aset(fields["maps"], fields.pop("aset"), fields["fire"], is_over)
        return fields | {"frames": frames}
