"""pflow beside its yardsticks, in one run: ratios and peak memory.

    python benchmarks/speed.py [textbook] [room] [site] [agents] [threads] [growth] [large]

With no names it runs them all. JuPedSim comes with `pip install ".[benchmark]"`, and the real
plans from the folder PFLOW_TEST_DATA; a part that lacks either says so. Times are wall-clock
seconds of `pflow.simulate`, with meshing, measures and frames, once the kernels are compiled.
Each run is a process of its own, so no mesh is reused. Not for Windows.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from multiprocessing import get_context
from typing import NamedTuple

import agents
import numpy as np
import shapely
import sites
import textbook
from memory import peak_megabytes

import pflow


class Timing(NamedTuple):
    seconds: float
    simulated: float
    nodes: int
    megabytes: float
    """The process's peak."""
    growth: float
    """MB by which the run raised that peak."""
    person_seconds: float
    inside: list[float]


def _time(scenario: dict, threads: int) -> Timing:
    pflow.simulate(sites.tower(2, 10), threads=threads, progress=False)  # loads the kernels
    before, start = peak_megabytes(), time.perf_counter()
    result = pflow.simulate(pflow.Scenario(**scenario), threads=threads, progress=False)
    seconds, counts = time.perf_counter() - start, result.counts
    return Timing(
        seconds=seconds,
        simulated=counts["time"][-1],
        nodes=result.summary["nodes"],
        megabytes=peak_megabytes(),
        growth=peak_megabytes() - before,
        person_seconds=np.trapezoid(counts["inside"], counts["time"]),
        inside=list(counts["inside"]),
    )


def timed(scenario: pflow.Scenario, threads: int = 1, repeats: int = 1) -> Timing:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        return min(pool.map(_time, [scenario.to_dict()] * repeats, [threads] * repeats))


def show(label: str, run: Timing, verdict: str = "") -> None:
    size = f"{run.nodes:9,} nodes {run.seconds:7.2f} s {run.megabytes:6.0f} MB"
    print(f"  {label:<34}{size}   {verdict}", flush=True)


def against_textbook() -> None:
    """RiMEA 9 on one thread against the textbook loop on the same mesh (target: 100 times)."""

    def is_exit(middle: np.ndarray) -> np.ndarray:
        return np.any([np.hypot(middle[0] - x, middle[1] - y) < 0.5 for x, y in sites.DOORS], 0)

    for size in (0.49, 0.25, 0.118):
        scenario = sites.room(mesh_size=size)
        ours, start = timed(scenario, repeats=2), pflow.Simulation(scenario)
        loop = textbook.steps(start.points, start.mesh.triangles, is_exit, 1000 / 600)
        next(loop)
        steps, began = max(5, 100_000 // ours.nodes), time.perf_counter()
        for _ in range(steps):
            next(loop)
        theirs = (time.perf_counter() - began) / (steps * textbook.STEP)
        ratio = theirs / (ours.seconds / ours.simulated)
        show(f"textbook: {theirs:.2f} s per simulated s", ours, f"{ratio:.0f} times")


def jupedsim_room() -> tuple[float, int]:
    """Seconds for RiMEA 9 at the fastest setting known to finish, and the people left inside."""
    import jupedsim as jps

    def strip(x: float, y: float, half: float, near: float, far: float) -> shapely.Polygon:
        outwards = 1 if y else -1
        return shapely.box(x - half, y + near * outwards, x + half, y + far * outwards)

    # Its exits are areas, so each door leads through a wall 0.3 m thick to a landing.
    parts = [strip(*door, *size) for door in sites.DOORS for size in [(0.5, 0, 0.3), (2, 0.3, 3.3)]]
    start = time.perf_counter()
    floor = shapely.union_all([shapely.box(0, 0, 30, 20), *parts])
    simulation = jps.Simulation(model=jps.SocialForceModel(friction=0), geometry=floor, dt=0.01)
    stages = [simulation.add_exit_stage(strip(*door, 1.9, 1, 3.2)) for door in sites.DOORS]
    journeys = [simulation.add_journey(jps.JourneyDescription([stage])) for stage in stages]
    lattice = np.mgrid[0.375:30:0.75, 0.4:20:0.8].reshape(2, -1).T
    for position in lattice + np.random.default_rng(1).uniform(-0.06, 0.06, lattice.shape):
        door = np.linalg.norm(sites.DOORS - position, axis=1).argmin()
        simulation.add_agent(
            jps.SocialForceModelAgentParameters(
                position=tuple(position),
                orientation=(1.0, 0.0),
                stage_id=stages[door],
                journey_id=journeys[door],
                desired_speed=1.34,
                radius=0.25,
            )
        )
    while simulation.agent_count() and simulation.elapsed_time() < 300:
        simulation.iterate(10)
    return time.perf_counter() - start, simulation.agent_count()


def room() -> None:
    """RiMEA 9 on one thread and the default mesh, against JuPedSim (target: 50 times)."""
    ours = timed(sites.room(), repeats=3)
    if not find_spec("jupedsim"):
        return show("JuPedSim is not installed", ours)
    theirs, left = jupedsim_room()
    return show(
        f"JuPedSim: {theirs:.1f} s, {left} left", ours, f"{theirs / ours.seconds:.0f} times"
    )


def site() -> None:
    """grosser_stern, 40,000 people, two threads, against JuPedSim extrapolated (300 times)."""
    scenario = sites.real("grosser_stern")
    if scenario is None or not find_spec("jupedsim"):
        return print("  skipped: it needs PFLOW_TEST_DATA and JuPedSim")
    ours = timed(scenario, threads=2, repeats=2)
    theirs = agents.jupedsim_cost(10_000) / 10_000 * ours.person_seconds
    return show(f"JuPedSim: about {theirs:.0f} s", ours, f"{theirs / ours.seconds:.0f} times")


def threads() -> None:
    """Two threads against one (target: 1.6 times on large meshes, and no loss on small ones)."""
    cases = {
        "room": sites.room(),
        "room, fine, 20 s": sites.room(mesh_size=0.06, end_time=20),
        "field, 40 s": sites.field(300_000, seconds=40),
        "festival at 0.7 m": sites.festival(mesh_size=0.7),
        "festival at 1 m": sites.festival(mesh_size=1),
        "grosser_stern": sites.real("grosser_stern"),
        "grosser_stern at 1 m": sites.real("grosser_stern", mesh_size=1),
    }
    for label, scenario in cases.items():
        if scenario is None:
            print(f"  {label}: skipped, as PFLOW_TEST_DATA is not set")
            continue
        one, two = (timed(scenario, count, 3 if label == "room" else 1) for count in (1, 2))
        same = "identical" if one.inside == two.inside else "DIFFERENT"
        show(label, two, f"{one.seconds / two.seconds:.2f} times, {same}")


def growth() -> None:
    """Cost and memory per node (target: at most double, under 1 kB), and ten groups against one."""
    for nodes in (10_000, 100_000, 1_000_000):
        run = timed(sites.field(nodes, seconds=20))
        cost, memory = run.seconds / run.nodes / run.simulated * 1e9, run.growth / run.nodes * 1e3
        show("one group, 20 s", run, f"{cost:.0f} ns per node and s, {memory:.2f} kB per node")
    one, ten = (timed(sites.field(50_000, groups, 20), repeats=2) for groups in (1, 10))
    show("ten groups, each with its own exit", ten, f"{ten.seconds / one.seconds:.1f} times one")


def large() -> None:
    """Whole buildings and sites with the default settings, on two threads."""
    cases = {name: sites.real(name) for name in ("buw", "large_street_network")}
    for label, scenario in {**cases, "30 storeys, 6,000 people": sites.tower()}.items():
        if scenario is None:
            print(f"  {label}: skipped, as PFLOW_TEST_DATA is not set")
        else:
            run = timed(scenario, threads=2)
            show(label, run, f"empty after {run.simulated:.0f} s")


PARTS = {
    "textbook": against_textbook,
    "room": room,
    "site": site,
    "agents": agents.report,
    "threads": threads,
    "growth": growth,
    "large": large,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"there is no part {unknown.pop()!r}; choose from {', '.join(PARTS)}")
    for name in sys.argv[1:] or PARTS:
        print(f"{name}: {PARTS[name].__doc__}", flush=True)
        PARTS[name]()
