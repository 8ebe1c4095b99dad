"""Journeys, trains and levels of service, as tables and sentences."""

from collections import defaultdict
from collections.abc import Iterator

from pflow.errors import some
from pflow.model import UNLIKELY
from pflow.output.html import Alert, Table, number
from pflow.plan.stages import stages_of
from pflow.results.measures.locations import persons
from pflow.results.measures.measured_run import MeasuredRun
from pflow.results.measures.purpose import demanded
from pflow.results.recording.service import LEVELS
from pflow.results.report.inputs import delay_in_words
from pflow.results.select import way_name, zone_name
from pflow.scenario import Scenario, Step

NO_PREFERS = (
    "No group has prefers, so people know all their exits and share them out well. Real crowds "
    "make for the door that they came in by, which can take much longer."
)

FLUID_QUEUE = (
    "At a service point the continuum has only the fluid part of a queue: the service time, and "
    "the wait while more come than can be served. Real waits are longer by chance; for those, use "
    'agents and arrivals = "poisson".'
)

TRAINS = (
    "People alight first. Those left behind were waiting for the train when it left, and take the "
    "next. The clearance lasts from its arrival until all who came by it, or by a later one of "
    "its name, have left the platform."
)

SERVICE = (
    "Each place is taken as a whole: its people over its walkable area, each second. A crowded "
    "corner of a large place shows only in the maps. Means are over the whole run, quiet times "
    "included. The bands are Fruin's."
)

WIDEST_DEMAND = 8
"""Destinations that fit across a page."""


def has_fluid_queues(result: MeasuredRun) -> bool:
    doors = result.building.doors.values()
    return result.model == "continuum" and any(door.service for door in doors)


def has_journey_times(result: MeasuredRun) -> bool:
    """Whether they tell more than the times at which the groups were out."""
    named = any(source.name for source in result.scenario.sources)
    return bool(result.journeys) and (result.scenario.has_journeys or named)


def method(result: MeasuredRun) -> str:
    words = (
        "A journey lasts from coming to the origin, or from starting to walk for those inside, "
        "until the destination, with every stay and wait. "
        "There are no times while some are on their way."
    )
    is_shared = len({row.origin for row in result.journeys}) > 1 and result.model == "continuum"
    estimate = (
        " The continuum mixes the origins that share a destination, so the split of their times "
        "is an estimate."
    )
    return words + estimate * is_shared


def journey_table(result: MeasuredRun, most: int) -> Table:
    """Of too many, the unfinished and then the busiest."""
    journeys, caption = list(result.journeys), ""
    if len(journeys) > most:
        caption = f"{most} of {len(journeys):,} journeys, the unfinished and the busiest first; "
        caption += "summary.json has them all"
        journeys.sort(key=lambda row: (row.mean is not None, -row.people - row.unfinished))
    rows = [
        (
            *(row.origin, row.destination, number(row.people, 0)),
            None if row.mean is not None else Alert(persons(row.unfinished)),
            *(number(time, 0) for time in (row.mean, row.p95)),
        )
        for row in journeys[:most]
    ]
    header = ("From", "To", "People", "Unfinished", "Mean (s)", "95% within (s)")
    table = Table(header, rows, caption)
    return table.trimmed() if rows else table


def train_table(result: MeasuredRun, most: int) -> Table:
    """Of too many, those that left the most behind or took the longest to clear."""
    stops, caption = list(result.trains), ""
    if len(stops) > most:
        caption = f"The {most} worst of {len(stops):,} trains; summary.json has them all"
        stops.sort(
            key=lambda s: (-round(s.left_behind), s.clearance is not None, -(s.clearance or 0))
        )
    rows = [
        (
            stop.train,
            *(number(n, 0) for n in (stop.arrives, stop.alighted, stop.boarded, stop.left_behind)),
            number(stop.clearance, 0),
        )
        for stop in sorted(stops[:most], key=lambda stop: stop.arrives)
    ]
    header = ("Train", "Arrives (s)", "Alighted", "Boarded", "Left behind", "Clearance (s)")
    return Table(header, rows, caption)


def stranded(result: MeasuredRun) -> str | None:
    """A sentence on those whom the last train of its name left behind."""
    last = [
        f"{stop.train} left {persons(stop.left_behind)} behind"
        for stop in result.trains
        if stop.arrives == result.scenario.trains[stop.train].arrives[-1]
        if stop.left_behind >= UNLIKELY
    ]
    return f"The last train {some(last, 3)}." if last else None


def train_verdict(result: MeasuredRun) -> str | None:
    if not (stops := result.trains):
        return None
    full = [stop for stop in stops if stop.left_behind >= result.empty_below]
    words = "No train left anyone behind" + " so far" * (result.status != "evacuated") + "."
    if full:
        worst = max(full, key=lambda stop: stop.left_behind)
        words = (
            f"{len(full):,} of {len(stops):,} trains left people behind: at most "
            f"{worst.left_behind:,.0f}, by {worst.train} at {worst.arrives:,g} s."
        )
    return words


def _step(step: Step) -> str:
    is_drawn = step.stay is not None and step.stay.fixed is None
    return f"{step}: {delay_in_words(step.stay)}" if step.stay and is_drawn else str(step)


def _steps(scenario: Scenario, name: str) -> Iterator[tuple[str, str, str]]:
    group = scenario.groups[name]
    for count, step in enumerate(group.journey, 1):
        yield str(count), f"{100 * step.share:.4g}%", _step(step)
    for way_out, share in group.prefers.items():
        yield "out", f"{100 * share:.4g}%", f"prefer {way_name(scenario, 'exit', way_out)}"
    if group.prefers and (rest := 1 - sum(group.prefers.values())) > 1e-9:
        yield (
            "out",
            f"{100 * rest:.4g}%",
            f"choose among {some(sorted(scenario.exits_of(name)), 8)}",
        )


def step_table(scenario: Scenario) -> Table:
    """Groups with the same steps and preferences share their rows."""
    alike = defaultdict(list)
    for name in scenario.groups:
        alike[tuple(_steps(scenario, name))].append(name)
    rows = [
        (some(names, 4) * (index == 0), *step)
        for steps, names in alike.items()
        for index, step in enumerate(steps)
    ]
    return Table(("Group", "Step", "Share", "Where they go"), rows, "Journeys and familiar exits")


def timetable(scenario: Scenario) -> Table:
    rows = [
        (
            name,
            some([f"{time:g}" for time in train.arrives], 12),
            f"{train.dwell:g}",
            "no limit" if train.room is None else f"{train.room:,g}",
            train.platform,
        )
        for name, train in scenario.trains.items()
    ]
    return Table(("Train", "Arrives (s)", "Dwell (s)", "Room", "Platform"), rows, "Trains")


def demand_table(scenario: Scenario) -> Table:
    """Origins down and destinations across; the smallest of too many share a column."""
    cells: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    totals: dict[str, float] = defaultdict(float)
    for source in demanded(scenario):
        destination = str(source.group).removeprefix("to_")
        cells[str(source.name)][destination] += source.people
        totals[destination] += source.people
    columns = {name: [name] for name in totals}
    if len(totals) > WIDEST_DEMAND:
        ranked = sorted(totals, key=lambda name: -totals[name])
        rest = ranked[WIDEST_DEMAND - 1 :]
        columns = {name: [name] for name in ranked[: WIDEST_DEMAND - 1]}
        columns[f"{len(rest)} more"] = rest

    def row(origin: str, people: dict[str, float]) -> tuple:
        parts = (sum(people[name] for name in names) for names in columns.values())
        return origin, *(number(part or None, 0) for part in (*parts, sum(people.values())))

    rows = [row(*entry) for entry in (*cells.items(), ("in all", totals))] if cells else []
    return Table(("From", *columns, "In all"), rows, "The demand: persons, by their destination")


def service_table(result: MeasuredRun, most: int) -> Table:
    """The zones and stairs, the worst first. One in which people stay is graded both ways."""
    scenario = result.scenario
    walking, waiting = result.service_by_place(), result.service_by_place(queue=True)
    stays: set[object] = {train.platform for train in scenario.trains.values()}
    for step in (step for group in scenario.groups.values() for step in group.journey):
        stays |= set(stages_of(result.building, step)) if step.is_stay else set()
    places = [column for column in walking if not column.startswith("floor.")]
    places.sort(key=lambda column: [-walking[column].seconds[level] for level in LEVELS[::-1]])

    def rows(column: str) -> Iterator[tuple]:
        kind, _, name = column.partition(".")
        place = zone_name(scenario, name) if kind == "zone" else f"stair {name}"
        for each in [walking[column]] + [waiting[column]] * (kind == "zone" and name in stays):
            times = (number(seconds or None, 0) for seconds in each.seconds.values())
            yield place, each.bands, number(each.mean_density, 2), each.level, *times

    header = ("Place", "Bands", "Mean (1/m²)", "Level", *(f"{level} (s)" for level in LEVELS))
    caption = f"The {most} worst of {len(places):,} places; summary.json has them all"
    shown = [row for column in places[:most] for row in rows(column)]
    return Table(header, shown, caption * (len(places) > most))
