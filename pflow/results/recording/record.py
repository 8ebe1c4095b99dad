"""What is recorded during a run. Every measure is derived from this."""

import time
from dataclasses import dataclass, field
from typing import Any, Literal

from pflow.arrays import Floats
from pflow.mesh.mesh import Mesh
from pflow.plan.building import Building
from pflow.results.recording.clearing import Clearance
from pflow.results.recording.counts import CountTable
from pflow.results.recording.crowding import Episode, Maps
from pflow.results.recording.exposure import FireOutcome
from pflow.results.recording.frames import Frames
from pflow.results.recording.journeys import JourneyTime
from pflow.results.recording.queues import Queue
from pflow.results.recording.service import ServiceMaps
from pflow.results.recording.trajectories import Trajectories
from pflow.routing.boarding import Stop
from pflow.scenario.solver import NO_ONE

Status = Literal["evacuated", "end_time", "stalled", "interrupted"]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Record:
    """`group_sizes` and `cleared` are the model's `people` and `cleared`, with `None` for NaN.

    `clearances` are by column of the counts. A result that `is_from_format_1` has `None` for its
    `queues`, which were not recorded, and the median in place of every time at 95%. Results of
    older releases have no `service_maps`.
    """

    status: Status
    model: str
    seed: int
    version: str
    parameters: dict[str, Any]
    group_sizes: tuple[float, ...]
    cleared: tuple[float | None, ...]
    building: Building
    mesh: Mesh
    point_area: Floats
    counts: CountTable
    clearances: dict[str, Clearance]
    queues: tuple[Queue, ...] | None
    maps: Maps
    episodes: tuple[Episode, ...]
    frames: dict[str, Frames]
    trajectories: Trajectories | None
    journeys: tuple[JourneyTime, ...] = ()
    stops: tuple[Stop, ...] = ()
    only_others: dict[str, list[float]] = field(default_factory=dict)
    """By train, times (s) of counts at which those on its platform had not come by it."""
    service_maps: ServiceMaps | None = None
    fire: FireOutcome | None = None
    is_from_format_1: bool = False
    created: float = field(default_factory=time.time)

    @property
    def empty_below(self) -> float:
        """The persons below which a place counted as empty."""
        return float(self.parameters.get("empty_below", NO_ONE))
