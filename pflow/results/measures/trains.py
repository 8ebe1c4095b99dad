"""What each train brought and took, and how long its people needed to clear the platform."""

from dataclasses import dataclass

import numpy as np

from pflow.results.recording.platforms import leaving_groups
from pflow.results.recording.record import Record
from pflow.routing.boarding import Stop


@dataclass(frozen=True, kw_only=True)
class TrainStop:
    """The persons who `alighted` from a `train` that `arrives` (s), and who `boarded` it.

    Those `left_behind` were waiting for it when it left. `clearance` (s) is from its arrival until
    no one who came by it, or by a later one of its name, is on its platform, but for those who
    change trains there; `None` if that never came.
    """

    train: str
    arrives: float
    alighted: float
    boarded: float
    left_behind: float
    clearance: float | None


def train_stops(record: Record) -> tuple[TrainStop, ...]:
    """Those of the trains that left during the run or took its last people, by arrival."""
    return tuple(
        TrainStop(
            train=stop.train,
            arrives=stop.arrives,
            alighted=stop.alighted,
            boarded=stop.boarded,
            left_behind=stop.left_behind,
            clearance=_clearance(record, stop),
        )
        for stop in sorted(record.stops, key=lambda stop: (stop.arrives, stop.train))
    )


def _clearance(record: Record, stop: Stop) -> float | None:
    scenario, counts = record.building.scenario, record.counts
    if stop.alighted < record.empty_below:
        return 0.0
    platform = scenario.trains[stop.train].platform
    leaving = leaving_groups(record.building, stop.train)
    on_it = counts.persons[:, counts.names.index(f"zone.{platform}")][:, leaving].sum(axis=1)
    if stop.all_alighted is None:
        return None
    on_it[np.isin(counts.times, record.only_others.get(stop.train, []))] = 0
    clear = np.flatnonzero((counts.times >= stop.all_alighted) & (on_it < record.empty_below))
    return float(counts.times[clear[0]] - stop.arrives) if len(clear) else None
