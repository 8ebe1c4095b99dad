"""Small origins among large ones, and their true journey times.

The continuum carries each group as streams of its own, and has the mean time of a group exactly. So
the truth is the same scenario with each source in a group of its own, which behaves as before.
"""

import numpy as np
from shapely import box

import pflow

SPEED = 1.34


def source(name, x, rate, start, end, **keys):
    line = [(x, 1), (x, 5)]
    return {"name": name, "line": line, "rate": rate, "start": start, "end": end, **keys}


def hall(*sources, group=None, **keys):
    """40 × 6 m, with an exit at x = 0."""
    usual = {"walkable": box(0, 0, 40, 6), "exits": {"out": {"line": [(0, 0), (0, 6)]}}}
    return usual | {"groups": {"all": group or {}}, "sources": list(sources)} | keys


def narrowed(*sources, **keys):
    """The hall, with a gap of 1.5 m at x = 20."""
    walls = box(19.8, 0, 20.2, 2.25) | box(19.8, 3.75, 20.2, 6)
    return hall(*sources, walkable=box(0, 0, 40, 6) - walls, **keys)


def with_origins(drawn, seed):
    """The keys of a `drawn` building, with a burst and two trickles that join its first group."""
    rng, keys = np.random.default_rng([seed, 4]), dict(drawn.keys)
    # The classes of a population's speeds depend on the size of the group.
    keys["groups"] = {
        name: {key: value for key, value in group.items() if key != "population"}
        for name, group in keys["groups"].items()
    }
    group, floors = next(iter(keys["groups"])), list(keys["floors"])
    room = list(drawn.people)[rng.integers(len(drawn.people))]
    floor, outline = drawn.spaces[room]
    start = round(rng.uniform(0, 30))
    sources = {
        "burst": {"floor": floors[-1], "line": [(-4, -1), (-4, 1)], "rate": 2, "end": start + 30},
        "lobby": {"floor": floors[0], "line": [(-1, -2), (-1, -1)], "rate": 0.05, "end": 120},
        "room": {"floor": floor, "area": outline, "rate": 0.03, "end": 100},
    }
    sources["burst"]["start"] = start
    keys["sources"] = [{"name": name, "group": group, **each} for name, each in sources.items()]
    return keys


def apart(keys):
    """The same `keys`, with a group for each source."""
    groups, (first, *_) = dict(keys["groups"]), keys["groups"]
    groups |= {s["name"]: groups[s.get("group", first)] for s in keys["sources"]}
    sources = [source | {"group": source["name"]} for source in keys["sources"]]
    crowds = [{"group": first} | crowd for crowd in keys.get("crowds", [])]
    used = {people["group"] for people in sources + crowds}
    groups = {name: group for name, group in groups.items() if name in used}
    return keys | {"groups": groups, "sources": sources, "crowds": crowds}


def run(keys, **options):
    return pflow.simulate(pflow.Scenario(**keys), frames=False, **{"threads": 1} | options)


def by_origin(result):
    return {row.origin: row for row in result.journeys}
