"""Who was exposed to a fire, where and for how long, and when each place stopped being tenable."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from pflow.arrays import Floats
from pflow.model import UNLIKELY
from pflow.network import Network
from pflow.results.recording.crowding import Maps
from pflow.results.recording.observer import Moment, Observer, SampleSchedule, Setup
from pflow.results.recording.spool import Spool
from pflow.scenario.solver import NO_ONE

FAILED_SHARE = 0.1
"""Of its area; when so much has failed a limit, a place has reached its ASET."""


@dataclass(frozen=True, kw_only=True)
class Exposure:
    """People of a `group` in a `place` while it was untenable, between `start` and `end` (s).

    So many `people` were first exposed there, and all together spent `person_seconds` so. Some may
    have been `incapacitated` there. The place is the smallest zone, or else the floor or stair.
    """

    group: str
    place: str
    people: float
    person_seconds: float
    start: float
    end: float
    incapacitated: float


@dataclass(frozen=True, kw_only=True)
class FireOutcome:
    """The persons who were ever `exposed` to untenable air, and who were `incapacitated`.

    The first of those fell at `first_incapacitated` (s). Only the `quantities` that were given
    count, so without gases the `highest_dose` is 0. They are `known_until` some time (s), or for
    ever. `asets` (s) are by place, for those that the fire reaches; `None` if not within that time.
    """

    exposed: float
    highest_dose: float
    incapacitated: float
    first_incapacitated: float | None
    quantities: tuple[str, ...]
    known_until: float | None
    asets: dict[str, float | None]
    exposures: tuple[Exposure, ...]

    @staticmethod
    def revived(data: dict[str, Any]) -> "FireOutcome":
        exposures = tuple(Exposure(**each) for each in data["exposures"])
        return replace(FireOutcome(**data), quantities=(*data["quantities"],), exposures=exposures)


def with_aset(maps: Maps, aset: Floats, fire: FireOutcome, is_over: bool) -> Maps:
    """Past the end of the fire's data, or until a run `is_over`, only a failure is known."""
    margin, end = (
        aset - maps.last_occupied,
        math.inf if fire.known_until is None else fire.known_until,
    )
    is_known = (margin < 0) | (is_over & (maps.last_occupied <= end))
    return maps._replace(aset=aset, margin=np.where(is_known, margin, np.nan))


def _covers(network: Network) -> dict[str, tuple[Any, Floats]]:
    """The nodes of each level and zone and their shares, by its column in the counts."""
    mesh, covers = network.mesh, {}
    for index, level in reversed([*enumerate(network.building.levels)]):
        nodes = mesh.node[mesh.level == index]
        covers[f"{'on_stair' if level.is_stair else 'floor'}.{level.name}"] = nodes, 0 * nodes + 1.0
    zones = sorted(network.zones, key=lambda name: -network.building.zones[name].shape.area)
    return covers | {f"zone.{name}": network.zones[name] for name in zones}


def _aset(aset: Floats, share: Floats, area: Floats) -> float:
    """Of a place; NaN if it may have failed where there are no data.

    The rim that it shares with its neighbours counts only if it has little else.
    """
    weight = share * area
    if weight[share > 0.9].sum() > weight.sum() / 3:
        weight = weight * (share > 0.9)
    order, enough = np.argsort(aset, kind="stable"), FAILED_SHARE * weight.sum()
    failed = float(aset[order[weight[order].cumsum().searchsorted(enough)]])
    return math.nan if failed == math.inf and weight @ np.isnan(aset) >= enough else failed


class ExposureObserver(Observer):
    """Adds up the model's `Harm` by place, whenever people are counted."""

    samples_the_end = True

    def start(self, setup: Setup) -> SampleSchedule:
        network, self._atmosphere = setup.model.network, setup.model.environment.atmosphere
        self._node, self._groups = setup.mesh.node, list(setup.building.scenario.groups)
        if not self._atmosphere:
            return SampleSchedule()
        covers, aset, area = _covers(network), self._atmosphere.aset, network.graph.area
        asets = {key: _aset(aset[at], share, area[at]) for key, (at, share) in covers.items()}
        self._asets = {
            k: t if t < math.inf else None for k, t in asets.items() if not math.isnan(t)
        }
        self._places, place = list(covers), np.zeros(len(area), int)
        for index, (nodes, share) in enumerate(covers.values()):
            place[nodes[share >= min(0.24, share.max())]] = index
        shape = len(covers), len(area)
        self._to_places = csr_array((np.ones(len(area)), (place, range(len(area)))), shape)
        self._sums = np.zeros((3, len(covers), len(self._groups)))
        self._rises, self._time, self._highest = Spool(float, (4,), setup.folder), 0.0, 0.0
        self._falls: list[tuple[float, float]] = []
        return SampleSchedule(*setup.count_intervals)

    def sample(self, moment: Moment) -> None:
        if not self._atmosphere:
            return
        if not (harm := moment.model.harm()):
            self._time = moment.time
            return
        *at_nodes, self._highest = harm
        was, self._sums = self._sums, np.array([self._to_places @ each for each in at_nodes])
        rise = self._sums[1] - was[1]
        if len(cells := np.flatnonzero(rise > 1e-6)):
            columns = cells, self._time, moment.time, rise.flat[cells]
            self._rises.extend(np.column_stack(np.broadcast_arrays(*columns)))
        if (fallen := self._sums[2].sum()) > was[2].sum():
            self._falls.append((moment.time, fallen))
        self._time = moment.time

    def _exposures(self) -> list[Exposure]:
        rises, found = self._rises.read(0, len(self._rises)), []
        for place, group in np.argwhere(self._sums.max(axis=0) >= UNLIKELY):
            own = rises[rises[:, 0] == place * len(self._groups) + group]
            people, seconds, fallen = self._sums[:, place, group].tolist()
            spent = own[:, 3].cumsum()
            slight = min(UNLIKELY, seconds / 100)
            rows = spent.searchsorted([slight, seconds - slight]).clip(0, len(own) - 1)
            start, end = own[rows, [1, 2]].tolist() if len(own) else (self._time, self._time)
            found.append(
                Exposure(
                    group=self._groups[group],
                    place=self._places[place],
                    people=people,
                    person_seconds=seconds,
                    start=start,
                    end=end,
                    incapacitated=fallen,
                )
            )
        return sorted(found, key=lambda each: (each.start, each.place, each.group))

    def finish(self) -> dict[str, Any]:
        if not (atmosphere := self._atmosphere):
            return {}
        exposed, _, fallen = self._sums.sum(axis=(1, 2)).tolist()
        first = (time for time, so_far in self._falls if so_far >= min(NO_ONE, fallen / 2))
        outcome = FireOutcome(
            exposed=round(exposed, 4),
            highest_dose=self._highest,
            incapacitated=round(fallen, 4),
            first_incapacitated=next(first) if fallen >= UNLIKELY else None,
            quantities=atmosphere.quantities,
            known_until=atmosphere.end if atmosphere.end < math.inf else None,
            asets=self._asets,
            exposures=tuple(self._exposures()),
        )
        return {"fire": outcome, "aset": atmosphere.aset[self._node]}
