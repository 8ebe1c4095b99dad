"""Watches the averaged density as a run goes, for the maps and the list of jams."""

from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pflow.arrays import Floats, Ints, Mask
from pflow.kernels.jit import bare_kernel
from pflow.model import UNLIKELY
from pflow.results.recording.averaging import DiscMean, RunningMean, disc_area, root
from pflow.results.recording.observer import Moment, Observer, SampleSchedule, Setup
from pflow.results.recording.service import ServiceTally
from pflow.results.recording.spool import Spool
from pflow.results.select import taken_up
from pflow.scenario import Congestion
from pflow.scenario.solver import NO_ONE

FAINTEST = 3e-5
"""Persons/m² below which a spot is never called occupied."""

BRISK = 1.5
"""m/s. A thin stream of density ρ takes at most this × ρ × its diameter through a disc."""


class Maps(NamedTuple):
    """Values at the points of the mesh, from the density averaged over `congestion.area`."""

    peak_density: Floats
    """Persons/m²."""
    time_above: Floats
    """Seconds spent in a jam, by the congestion criterion."""
    last_occupied: Floats
    """The last time (s) at which anyone was there, at 95%; NaN if no one ever was."""
    jam: Ints
    """The index of the jam that reached the point, or −1."""
    aset: Floats | None = None
    """With a fire: when (s) the point first fails a limit. It is infinite if that is not within
    the fire's data, and NaN where those do not reach."""
    margin: Floats | None = None
    """`aset` less `last_occupied`, s; NaN where no one was, or where it is not known."""

    def given(self) -> dict[str, Floats]:
        """Those that the run has, by name."""
        return {name: values for name, values in self._asdict().items() if values is not None}


MAP_UNITS = {"peak_density": "persons m-2", "jam": "1"}
MAP_UNITS |= dict.fromkeys(("time_above", "last_occupied", "aset", "margin"), "s")
"""Of `Maps`, as result.nc spells them."""


class Episode(NamedTuple):
    """One jam's course: seconds, and the most persons in it at once."""

    start: float
    end: float
    duration: float
    people: float


class Crowding:
    """Each spot's peak, time in a jam and last occupation. Jammed spots that touch are one jam."""

    def __init__(self, mean: DiscMean, criterion: Congestion, folder: Path | None) -> None:
        self._mean, self._criterion, self._one_present = mean, criterion, NO_ONE / criterion.area
        self._running: dict[str, RunningMean] = defaultdict(partial(RunningMean, mean))
        patches = mean.patches
        self._sweep = BRISK * 2 * np.sqrt(criterion.area / np.pi)
        self._peak, self._jammed, self._passing = np.zeros((3, patches))
        self._occupied = np.full(patches, np.nan)
        self._jam = np.full(patches, -1, np.int32)
        self._history = Spool(float, (4,), folder)
        self._time = 0.0

    @property
    def latest(self) -> Floats:
        """The mean density about each patch when last observed, persons/m²."""
        return self._running["total"].mean

    def observe(
        self,
        time: float,
        density: Floats,
        progress: Floats | None = None,
        total: Floats | None = None,
        standing: Floats | None = None,
    ) -> None:
        """Take the (groups, points) `density` to have held since the last call.

        The criterion by speed needs the model's `progress` too. The `total` density (points,) is
        needed where some take more or less space than one person. There is no jam where most of it
        is `standing` for a stay or a service.
        """
        running = self._running
        mean = running["total"].follow(density if total is None else total[None])
        persons = running["total"].persons
        if total is not None:
            persons = self._mean.count(density, persons)[0]
        if progress is None:  # rounding must not make a jam of a crowd at the threshold
            is_jammed = mean > self._criterion.threshold * (1 + 1e-6)
        else:
            walking = running["walking"].follow(progress[:1])
            flow = running["flow"].follow(progress[1:])
            is_jammed = (walking >= self._one_present) & (
                flow < self._criterion.threshold * walking
            )
        if standing is not None:
            is_jammed &= 2 * running["standing"].follow(standing[None]) < mean
        maps = self._peak, self._jammed, self._occupied, self._passing, self._jam
        span, rows = float(time - self._time), np.empty((np.count_nonzero(is_jammed), 4))
        found = persons, mean, is_jammed, self._sweep, *self._mean.links
        row_of = np.zeros(len(mean) if len(rows) else 0, np.int32)
        if jams := _observe(float(time), span, *found, *maps, row_of, rows):
            self._history.extend(rows[:jams])
        self._time = time

    def findings(self) -> tuple[Maps, tuple[Episode, ...]]:
        """The maps so far, and the jams in order of their start."""
        top = self._jam.copy()
        while (top != (above := np.where(top < 0, -1, top[top]))).any():
            top = above
        time, span, patch, persons = self._history.read(0, len(self._history)).T
        owner = top[patch.astype(int)]
        order = np.argsort(owner, kind="stable")
        histories = np.split(order, np.flatnonzero(np.diff(owner[order])) + 1) if len(order) else []
        index = np.full(len(top) + 1, -1, np.int32)
        episodes: list[Episode] = []
        for rows in sorted(histories, key=lambda rows: rows[0]):
            times, first, moment = np.unique(time[rows], return_index=True, return_inverse=True)
            index[owner[rows[0]]] = len(episodes)
            episodes.append(
                Episode(
                    start=float(times[0] - span[rows[0]]),
                    end=float(times[-1]),
                    duration=float(span[rows][first].sum()),
                    people=float(np.bincount(moment, persons[rows]).max()),
                )
            )
        at = self._mean.patch
        maps = Maps(self._peak[at], self._jammed[at], self._occupied[at], index[top][at])
        return maps, tuple(episodes)


class CrowdingObserver(Observer):
    """Follows `Crowding` by the scenario's criterion, whenever people are counted.

    For the levels of service, each sample holds until halfway to the next.
    """

    samples_the_end = True

    def start(self, setup: Setup) -> SampleSchedule:
        model, criterion = setup.model, setup.building.scenario.congestion
        area = disc_area(criterion, model.parameters)
        mean = DiscMean(setup.mesh, model.point_area, area, model.pool)
        self._crowding, self._by_speed = Crowding(mean, criterion, setup.folder), criterion.by_speed
        self._scenario = setup.building.scenario
        self._is_weighted = any(group.space != 1 for group in self._scenario.groups.values())
        is_stair = np.zeros(mean.patches, bool)
        is_stair[mean.patch] = np.take(
            [v.is_stair for v in setup.building.levels], setup.mesh.level
        )
        self._service, self._patch = ServiceTally(is_stair), mean.patch
        self._added_until = self._time = 0.0
        return SampleSchedule(*setup.count_intervals)

    def sample(self, moment: Moment) -> None:
        halfway = (self._time + moment.time) / 2
        self._service.add(self._crowding.latest, halfway - self._added_until)
        self._added_until, self._time = halfway, moment.time
        progress = moment.model.progress() if self._by_speed else None
        total = taken_up(self._scenario, moment.density) if self._is_weighted else None
        self._crowding.observe(
            moment.time, moment.density, progress, total, moment.model.standing()
        )

    def finish(self) -> dict[str, Any]:
        maps, episodes = self._crowding.findings()
        rest = self._time - self._added_until
        service = self._service.maps(self._patch, self._crowding.latest, rest)
        return {"maps": maps, "episodes": episodes, "service_maps": service}


@bare_kernel
def _observe(
    time: float,
    span: float,
    persons: Floats,
    mean: Floats,
    is_jammed: Mask,
    sweep: float,
    first: Ints,
    linked: Ints,
    peak: Floats,
    jammed: Floats,
    occupied: Floats,
    passing: Floats,
    jam: Ints,
    row_of: Ints,
    rows: Floats,
) -> int:
    """Update the maps, and count the present jams, with `rows` of time, span, root and persons.

    `jam` is a union-find forest over the patches that were ever jammed. `passing` is the most
    who can have come by since a patch was last `occupied`, at `sweep` m²/s. `row_of` is scratch.
    """
    has_grown = False
    for i in range(len(mean)):
        peak[i] = max(peak[i], mean[i])
        if mean[i] >= FAINTEST:
            passing[i] += mean[i] * sweep * (span or 1.0)
            if passing[i] >= UNLIKELY:
                occupied[i], passing[i] = time, 0.0
        if is_jammed[i]:
            jammed[i] += span
            if jam[i] < 0:
                jam[i], row_of[i], has_grown = i, -1, True
    for i in range(len(mean) if has_grown else 0):
        for link in range(first[i], first[i + 1] if jam[i] >= 0 else first[i]):
            j = int(np.int64(linked[link]))
            if jam[j] >= 0 and min(row_of[i], row_of[j]) < 0:  # one of them is new
                mine = root(jam, i)
                jam[mine] = root(jam, j)
    jams = 0
    for i in range(len(row_of)):
        if is_jammed[i]:
            whole = root(jam, i)
            if row_of[whole] <= 0:
                rows[jams, 0], rows[jams, 1], rows[jams, 2], rows[jams, 3] = time, span, whole, 0.0
                row_of[whole] = jams = jams + 1
            rows[row_of[whole] - 1, 3] += persons[i]
    return jams
