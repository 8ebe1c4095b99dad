"""When a train's own people are off its platform, though others who walk their way are on it."""

from typing import Any

import numpy as np

from pflow.arrays import Mask
from pflow.plan.building import Building
from pflow.plan.place import share_within
from pflow.results.recording.observer import Moment, Observer, SampleSchedule, Setup


def leaving_groups(building: Building, train: str) -> Mask:
    """(groups,) those that a `train` brings, and that wait for none on any part of its platform."""
    scenario = building.scenario
    platforms = {name: building.zones[str(each.platform)] for name, each in scenario.trains.items()}
    here = {name for name, each in platforms.items() if share_within(each, platforms[train]) > 1e-6}
    brought = {scenario.group_of(source) for source in scenario.sources if source.name == train}
    return np.array([g in brought and not scenario.exits_of(g) & here for g in scenario.groups])


class _Watch:
    """Of one `train`, from when anyone alights until its platform is clear."""

    def __init__(self, setup: Setup, train: str) -> None:
        scenario, network = setup.building.scenario, setup.model.network
        platform = scenario.trains[train].platform
        assert platform is not None
        self._zone = [*setup.building.zones].index(platform)
        self._groups = leaving_groups(setup.building, train)
        self._is_own = np.array([*(source.name == train for source in scenario.sources), False])
        self._share = np.zeros(network.operators.nodes + 1)
        """Of each cell that is on the platform, and last of nowhere."""
        self._share[network.zones[platform][0]] = network.zones[platform][1]
        self._cleared_of = 0.0
        self.times: list[float] = []

    def look(self, moment: Moment) -> None:
        model = moment.model
        if (alighted := model.admitted() @ self._is_own[:-1]) == self._cleared_of:
            return
        if (counted := moment.counts.zones[self._zone] @ self._groups) >= model.empty_below:
            if self._own(moment, counted) >= model.empty_below:
                return
            self.times.append(moment.time)
        self._cleared_of = alighted

    def _own(self, moment: Moment, counted: float) -> float:
        """The persons among those `counted`. What the samples miss goes to the coarser of them."""
        source, group, node, persons = moment.model.whereabouts()
        persons, is_own = persons * self._groups[group], self._is_own[source]
        there = persons * self._share[node]
        own, others = (persons[mask].max(initial=0) ** 2 for mask in (is_own, ~is_own))
        return float(there @ is_own + (counted - there.sum()) * own / max(own + others, 1e-100))


class PlatformObserver(Observer):
    def start(self, setup: Setup) -> SampleSchedule:
        self._watches = {name: _Watch(setup, name) for name in setup.building.scenario.trains}
        return SampleSchedule(*setup.count_intervals if self._watches else ())

    def sample(self, moment: Moment) -> None:
        for watch in self._watches.values():
            watch.look(moment)

    def finish(self) -> dict[str, Any]:
        return {"only_others": {name: list(each.times) for name, each in self._watches.items()}}
