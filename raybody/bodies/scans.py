"""Reading a source: registered meshes, an archive of them, or a linear body model."""

import io
import zipfile
import zlib
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from raybody.bodies import linear_model
from raybody.bodies.mesh_files import MAX_VERTICES, check_mesh, read_faces, read_mesh, triangles
from raybody.bodies.rig import Rig
from raybody.bodies.sexes import sexes_in
from raybody.bodies.solids import welded
from raybody.bodies.source import MAX_PEOPLE, Source, refuse_repeated
from raybody.runtime.artifact import digest
from raybody.runtime.errors import InputError
from raybody.runtime.progress import progress
from raybody.runtime.storage import Location


@dataclass(frozen=True)
class Scans:
    ids: list[str]
    vertices: np.ndarray  # (people, vertices, 3)
    faces: np.ndarray  # (faces, 3)
    sexes: np.ndarray | None = None  # (people,)
    rig: Rig | None = None


def read_ids(source: Source) -> list[str]:
    """Any faces will do."""
    return _read_archive(source.archive, np.zeros((1, 3), int)).ids if source.archive else list(source.files)


def read_scans(source: Source) -> Scans:
    template = read_faces(source.template) if source.template else None
    scans = _read_archive(source.archive, template) if source.archive else _read_files(source.files, template)
    sexes = sexes_in(source.table, scans.ids) if source.table else None
    return replace(scans, faces=welded(scans.vertices[:3], scans.faces), sexes=sexes)


def _read_files(files: dict[str, Location], template: np.ndarray | None) -> Scans:
    meshes, topologies = [], []
    faces_of: dict[tuple[int, int, str], np.ndarray] = {}
    with progress("Reading", len(files)) as bar:
        for file in files.values():
            vertices, faces = read_mesh(file, template)
            known = (key for key, own in faces_of.items() if key[0] == len(vertices) and np.array_equal(own, faces))
            topology = next(known, None) or (len(vertices), len(faces), _connectivity(faces))
            faces_of.setdefault(topology, faces)
            meshes.append(vertices)
            topologies.append(topology)
            bar.advance()
    usual = Counter(topologies).most_common(1)[0][0]
    for file, topology in zip(files.values(), topologies, strict=True):
        if topology != usual:
            raise InputError(
                f"{file} has another topology than {list(files)[topologies.index(usual)]}: {topology[0]} vertices "
                f"and {topology[1]} triangles against {usual[0]} and {usual[1]}, or other corners. "
                "Register it to the same template, or remove it."
            )
    return Scans(list(files), np.stack(meshes), faces_of[usual])


def _connectivity(faces: np.ndarray) -> str:
    """Equal for the same triangles, in whatever order and winding they are listed."""
    corners = np.sort(faces, axis=1).astype(np.int64)
    return digest(np.sort(corners @ [MAX_VERTICES**2, MAX_VERTICES, 1]).tobytes())


def _read_archive(file: Location, template: np.ndarray | None) -> Scans:
    ids, rig = None, None
    try:
        with np.load(io.BytesIO(file.read())) as archive:
            if "v_template" in archive:
                vertices, faces, rig = linear_model.draw(archive)
                ids = [f"drawn-{number:04d}" for number in range(len(vertices))]
            else:
                vertices = archive["vertices"].astype(np.float32, copy=False)
                faces = archive["faces"] if "faces" in archive or template is None else template
                ids = archive["ids"].astype(str).ravel().tolist() if "ids" in archive else None
    except (KeyError, ValueError, TypeError, OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{file} cannot be read ({error}). With numpy.savez, save plain arrays named vertices and faces, "
            "or v_template, shapedirs and f."
        ) from None
    if vertices.ndim != 3 or vertices.shape[2] != 3 or not 0 < len(vertices) <= MAX_PEOPLE:
        raise InputError(
            f"{file}: vertices has the shape {vertices.shape}. Expected (people, vertices, 3), "
            f"with at most {MAX_PEOPLE:,} people."
        )
    if ids is not None and len(ids) != len(vertices):
        raise InputError(f"{file} has {len(ids)} ids for {len(vertices)} meshes.")
    if faces.ndim != 2 or faces.shape[1] < 3 or faces.dtype.kind not in "iu":
        raise InputError(f"{file}: faces must be whole numbers in the shape (faces, 3).")
    faces = triangles(faces)
    for index, body in enumerate(vertices):
        check_mesh(body, faces, f"{file}, mesh {ids[index] if ids else index},")
    ids = ids or [digest(body.tobytes())[:16] for body in vertices]
    refuse_repeated(ids, str(file))
    return Scans(ids, vertices, faces.astype(np.int32), rig=rig)
