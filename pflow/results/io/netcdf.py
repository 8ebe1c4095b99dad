"""result.nc, which holds a whole result.

It follows the UGRID conventions, in the coordinates of the plan. Its group `pflow` holds
the rest: the mesh in local metres, and JSON for the scenario, its shapes and the summary.
"""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

import h5netcdf
import h5py
import numpy as np

from pflow.errors import InputError
from pflow.mesh.mesh import Mesh
from pflow.output.files import NO_ROOM, failure
from pflow.output.seals import SIGNATURE
from pflow.plan.building import Building, Note
from pflow.plan.readers.plan_data import METRES
from pflow.results.io.hdf5 import write_hdf5
from pflow.results.io.migration import findings_of_format_1, migrated
from pflow.results.io.stored_building import revived_building, stored_building
from pflow.results.measures.measured_run import MeasuredRun
from pflow.results.measures.summary import FORMAT, from_numpy
from pflow.results.recording.clearing import Clearance
from pflow.results.recording.counts import CountTable
from pflow.results.recording.crowding import MAP_UNITS, Episode, Maps
from pflow.results.recording.exposure import FireOutcome
from pflow.results.recording.frames import Frames, Variable
from pflow.results.recording.journeys import JourneyTime
from pflow.results.recording.queues import Queue
from pflow.results.recording.recorder import frame_variables
from pflow.results.recording.service import SERVICE_AXES, ServiceMaps
from pflow.results.recording.spool import IN_MEMORY, Spool
from pflow.results.recording.trajectories import WALKER, Trajectories
from pflow.results.select import user_points
from pflow.routing.boarding import Stop
from pflow.scenario import Scenario

_Loaded = TypeVar("_Loaded", bound=MeasuredRun)

_RUN = ("status", "model", "seed", "version", "parameters", "group_sizes", "cleared")


def _tupled(data: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in data.items()}


def _describe(item: Any, **attributes: Any) -> None:
    """Set attributes as VTK's reader needs them: text of fixed length, and integers of 32 bits."""
    for name, value in attributes.items():
        if isinstance(value, str):
            value = np.bytes_(value.encode())
        item.attrs[name] = np.int32(value) if isinstance(value, int) else value


def _plan_units(building: Building) -> tuple[str, str]:
    """Those of x and y on the first floor, as the CF conventions spell them."""
    transform = building.levels[0].transform
    if transform.degrees:
        return "degrees_east", "degrees_north"
    size = transform.metres_per_unit
    unit = next((name for name in METRES if METRES[name] == size), f"{size:.9g} m")
    return unit, unit


def write_netcdf(result: MeasuredRun, summary: dict[str, Any], path: Path) -> None:
    write_hdf5(path, lambda sink: _write(result, summary, sink))


def _write(result: MeasuredRun, summary: dict[str, Any], sink: Any) -> None:
    building, mesh, counts = result.building, result.mesh, result.counts
    with h5netcdf.File(sink, "w") as file:

        def put(name: str, axes: str, data: Any, into: Any = file, **attributes: Any) -> None:
            for axis, size in zip(axes.split(), np.shape(data), strict=True):
                if axis not in into.dimensions and axis not in file.dimensions:
                    into.dimensions[axis] = size
            if isinstance(data, list):
                data = np.array(data, dtype=h5py.string_dtype())
            variable = into.create_variable(name, tuple(axes.split()), data.dtype, data=data)
            _describe(variable, **attributes)

        _describe(
            file,
            generator=SIGNATURE,
            format=FORMAT,
            status=result.status,
            version=result.version,
            Conventions="CF-1.8 UGRID-1.0",
        )
        file.flush()  # puts the signature at the head of the file
        topology = {"node_coordinates": "x y", "face_node_connectivity": "triangles"}
        put("mesh", "", np.array(0), cf_role="mesh_topology", topology_dimension=2, **topology)
        on_nodes = {"mesh": "mesh", "location": "node", "coordinates": "x y"}
        points, plan_units = user_points(building, mesh).T, _plan_units(building)
        for name, values, units in zip("xy", points, plan_units, strict=True):
            meaning = (
                f"{name} in the coordinates of each floor's plan; on a stair, in its own metres"
            )
            put(name, "node", values, long_name=meaning, units=units)
        corners = mesh.triangles.astype(np.int32, copy=False)
        put("triangles", "face corner", corners, cf_role="face_node_connectivity", start_index=0)
        put("level_name", "levels", [level.name for level in building.levels])
        put("level", "node", mesh.level.astype(np.int32), **on_nodes)
        put("node_area", "node", result.point_area, units="m2", **on_nodes)
        put("group", "group", counts.groups)
        put("count_time", "count_time", counts.times, units="s")
        put("counter", "counter", counts.names)
        put("counts", "count_time counter group", counts.persons, units="persons")
        for name, values in result.maps.given().items():
            put(name, "node", values, units=MAP_UNITS[name], **on_nodes)

        file.dimensions["xy"] = 2
        for name, clock, units, axes in frame_variables():
            if not len(frames := result.frames[name]):
                continue
            if clock not in file.variables:
                put(clock, clock, frames.times, units="s")
            variable = file.create_variable(name, (clock, *axes), "f4")
            # These have no `location`, as VTK's reader crashes on one with an axis of groups.
            _describe(variable, units=units, **({"coordinates": "x y"} if "node" in axes else {}))
            for rows, values in frames.spool.chunks(len(frames)):
                variable[rows] = values

        if (paths := result.trajectories) is not None:
            group = file.create_group("trajectories")
            group.attrs["frame_rate"] = paths.frame_rate
            put("first_row", "frame_edge", paths.starts, group)
            group.dimensions["row"] = int(paths.starts[-1])
            columns = {n: group.create_variable(n, ("row",), WALKER[n]) for n in WALKER.names or ()}
            for rows, values in paths.spool.chunks(int(paths.starts[-1])):
                for name, variable in columns.items():
                    variable[rows] = values[name]

        group = file.create_group("pflow")
        put("points", "node xy", mesh.points, group, units="m")
        put("unknown", "node", mesh.node.astype(np.int32), group)
        for name, (along, units) in SERVICE_AXES.items() if result.service_maps else ():
            put(name, along, getattr(result.service_maps, name), group, units=units)
        documents = {
            "run": {key: getattr(result, key) for key in _RUN},
            "details": {
                "episodes": result.episodes,
                "clearances": result.clearances,
                "queues": result.queues and [asdict(queue) for queue in result.queues],
                "journeys": [asdict(journey) for journey in result.journeys],
                "stops": result.stops,
                "only_others": result.only_others,
                "fire": result.fire and asdict(result.fire),
                "is_from_format_1": result.is_from_format_1,
                "mesh_size": mesh.size,
                "notes": building.notes,
            },
            "scenario": result.scenario.to_dict(),
            "building": stored_building(building),
            "summary": summary,
        }
        for name, document in documents.items():
            text = json.dumps(document, default=from_numpy).encode()
            put(name, f"{name}_byte", np.frombuffer(text, np.uint8), group)


@contextmanager
def _opened(path: Path) -> Iterator[h5py.File]:
    if not path.is_file():
        raise InputError(f"there is no {path}; name a folder that a run was saved in")
    try:
        # By its name, HDF5 would share the file with whoever has it open, or refuse to.
        with path.open("rb") as stream, h5py.File(stream, "r") as file:
            if (found := file.attrs["format"].item()) > FORMAT:
                raise InputError(f"{path} has format {found}; upgrade pflow")
            yield file
    except PermissionError as error:
        raise InputError(f"cannot read {path} ({error.strerror}); check who may open it") from None
    except (OSError, KeyError, json.JSONDecodeError) as error:
        if isinstance(error, OSError) and error.errno in NO_ROOM:
            raise failure(error, Path(tempfile.gettempdir())) from None
        raise InputError(
            f"{path} is damaged, or is not a result of pflow ({error}); run the scenario again"
        ) from None


def read_status(path: Path) -> str | None:
    """`None` if the file cannot be read."""
    try:
        with _opened(path) as file:
            return np.bytes_(file.attrs["status"]).decode()
    except InputError:
        return None


def read_netcdf(path: Path, into: type[_Loaded]) -> _Loaded:
    """The fields are copied to temporary storage, so the file may change or go afterwards."""
    with _opened(path) as file:

        def document(name: str) -> Any:
            return json.loads(file["pflow"][name][:].tobytes())

        details = document("details")
        scenario = migrated(document("scenario"), file.attrs["format"].item())
        notes = tuple(Note(a, b, at and tuple(at), c) for a, b, at, c in details["notes"])
        counts = CountTable(
            file["count_time"][:],
            file["counter"].asstr()[:].tolist(),
            file["group"].asstr()[:].tolist(),
            file["counts"][:],
        )
        if file.attrs["format"].item() == 1:
            details |= findings_of_format_1(document("summary"), counts)
        queues = details["queues"]
        sums = [file["pflow"][name][:] for name in ServiceMaps._fields if name in file["pflow"]]
        result = into(
            **_tupled(document("run")),
            building=revived_building(document("building"), Scenario(**scenario), notes),
            mesh=Mesh(
                points=file["pflow/points"][:],
                triangles=file["triangles"][:],
                level=file["level"][:],
                node=file["pflow/unknown"][:],
                size=details["mesh_size"],
            ),
            point_area=file["node_area"][:],
            counts=counts,
            clearances={name: Clearance(*times) for name, times in details["clearances"].items()},
            queues=None if queues is None else tuple(Queue(**queue) for queue in queues),
            journeys=tuple(JourneyTime(**journey) for journey in details.get("journeys", ())),
            stops=tuple(Stop(*stop) for stop in details.get("stops", ())),
            only_others=details.get("only_others", {}),
            is_from_format_1=details["is_from_format_1"],
            maps=Maps(*(file[name][:] for name in Maps._fields if name in file)),
            fire=FireOutcome.revived(fire) if (fire := details.get("fire")) else None,
            service_maps=ServiceMaps(*sums) if sums else None,
            episodes=tuple(Episode(*episode) for episode in details["episodes"]),
            frames={each.name: _read_frames(file, each) for each in frame_variables()},
            trajectories=_read_paths(file["trajectories"]) if "trajectories" in file else None,
        )
        vars(result)["summary"] = document("summary")
    return result


def _pieces(rows: int, row_bytes: int) -> Iterator[slice]:
    step = max(1, IN_MEMORY // row_bytes)
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def _read_frames(file: h5py.File, variable: Variable) -> Frames:
    if variable.name not in file:
        return Frames(np.empty(0), Spool("f4"))
    stored = file[variable.name]
    spool = Spool("f4", stored.shape[1:])
    for rows in _pieces(len(stored), stored.nbytes // len(stored)):
        spool.extend(stored[rows])
    return Frames(file[variable.clock][:], spool)


def _read_paths(group: h5py.Group) -> Trajectories:
    spool, starts = Spool(WALKER), group["first_row"][:]
    for rows in _pieces(int(starts[-1]), WALKER.itemsize):
        spool.extend(np.rec.fromarrays([group[n][rows] for n in WALKER.names or ()], dtype=WALKER))
    return Trajectories(group.attrs["frame_rate"].item(), starts, spool)
