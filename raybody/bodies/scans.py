"""Reading registered meshes, with their vertices in the order that the files give."""

import io
import re
import zipfile
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np

from raybody.runtime.artifact import digest, encode_json
from raybody.runtime.errors import InputError
from raybody.runtime.progress import progress
from raybody.runtime.storage import Location

MESH_SUFFIXES = (".obj", ".ply")
MAX_VERTICES = 200_000
MAX_PEOPLE = 100_000
SEXES = {"f": 1.0, "m": -1.0}


@dataclass(frozen=True)
class Scans:
    ids: list[str]
    vertices: np.ndarray  # (people, vertices, 3)
    faces: np.ndarray  # (faces, 3)
    sexes: np.ndarray | None = None  # (people,): the values of SEXES, or 0 where unknown


def mesh_files(source: Location) -> list[Location]:
    """The one `.npz`, or the meshes of a folder in the order of their names."""
    details = source.details()
    if details is None:
        raise InputError(f"{source} does not exist. Point bodies.source at a folder of meshes or an .npz.")
    if details["type"] == "file":
        if _suffix(source.name) != ".npz":
            raise InputError(f"{source} is one file. Give a folder of meshes, or an .npz of vertices and faces.")
        return [source]
    names = sorted(name for name in source.children() if _suffix(name) in MESH_SUFFIXES and name[0] != ".")
    if not names:
        raise InputError(f"{source} holds no {' or '.join(MESH_SUFFIXES)} files.")
    if odd := [name for name in names if not name.isprintable()]:
        raise InputError(f"The name {odd[0]!r} in {source} is not plain UTF-8 text. Rename the file.")
    if len(names) > MAX_PEOPLE:
        raise InputError(f"{source} holds {len(names):,} meshes. The limit is {MAX_PEOPLE:,}.")
    return [source / name for name in names]


def fingerprint(source: Location) -> str:
    """Changes with the meshes or their ids, but not when the source is moved."""
    files = mesh_files(source)
    with ThreadPoolExecutor(8) as pool:
        hashes = list(pool.map(lambda file: digest(file.read()), files))
    return digest(encode_json([["" if file == source else file.name for file in files], hashes]))


def listing(source: Location) -> str:
    """Changes whenever a mesh may have, and reads none."""
    files = mesh_files(source)
    details = {source.name: source.details() or {}} if files == [source] else source.children()
    details |= {
        name: (source / name).details() or {}
        for name, entry in details.items()
        if entry.get("islink") and files != [source]
    }
    marks = "name", "size", "mtime", "created", "ETag"  # on a local disk, `created` is the time of any change
    return digest(encode_json([[details[file.name].get(mark) for mark in marks] for file in files]))


def read_ids(source: Location) -> list[str]:
    files = mesh_files(source)
    return _read_archive(source).ids if files == [source] else _stems(files)


def read_scans(source: Location) -> Scans:
    files = mesh_files(source)
    scans = _read_archive(source) if files == [source] else _read_folder(files)
    if repeated := [name for name, count in Counter(scans.ids).items() if count > 1]:
        raise InputError(f"{source} holds the person {repeated[0]} twice. Keep one mesh for each id.")
    return scans


def read_mesh(file: Location) -> tuple[np.ndarray, np.ndarray]:
    """Vertices and triangles."""
    data = file.read()
    try:
        vertices, faces = _parse_obj(data) if _suffix(file.name) == ".obj" else _parse_other(data, file.name)
    except Exception as error:  # trimesh raises anything on a damaged file
        raise InputError(f"{file} cannot be read as a mesh ({error}). Export it again, or remove it.") from None
    _check_mesh(vertices, faces, str(file))
    return vertices.astype(np.float32), faces.astype(np.int32)


def _read_folder(files: list[Location]) -> Scans:
    meshes, topologies = [], []
    faces_of: dict[tuple[int, int, str], np.ndarray] = {}
    with progress("Reading", len(files)) as bar:
        for file in files:
            vertices, faces = read_mesh(file)
            topology = len(vertices), len(faces), _connectivity(faces)
            faces_of.setdefault(topology, faces)
            meshes.append(vertices)
            topologies.append(topology)
            bar.advance()
    usual = Counter(topologies).most_common(1)[0][0]
    for file, topology in zip(files, topologies, strict=True):
        if topology != usual:
            raise InputError(
                f"{file} has another topology than {files[topologies.index(usual)].name}: {topology[0]} vertices "
                f"and {topology[1]} triangles against {usual[0]} and {usual[1]}, or other corners. "
                "Register it to the same template, or remove it."
            )
    return Scans(_stems(files), np.stack(meshes), faces_of[usual])


def _connectivity(faces: np.ndarray) -> str:
    """Equal for the same triangles, in whatever order and winding they are listed."""
    corners = np.sort(faces, axis=1).astype(np.int64)
    return digest(np.sort(corners @ [MAX_VERTICES**2, MAX_VERTICES, 1]).tobytes())


def _read_archive(file: Location) -> Scans:
    try:
        with np.load(io.BytesIO(file.read())) as archive:
            vertices, faces = archive["vertices"].astype(np.float32), archive["faces"]
            ids = archive["ids"].astype(str).ravel().tolist() if "ids" in archive else None
    except (KeyError, ValueError, TypeError, OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{file} cannot be read ({error}). Save plain arrays named vertices and faces with numpy.savez."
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
    faces = _triangles(faces)
    for index, body in enumerate(vertices):
        _check_mesh(body, faces, f"{file}, mesh {ids[index] if ids else index},")
    return Scans(ids or [digest(body.tobytes())[:16] for body in vertices], vertices, faces.astype(np.int32))


def _check_mesh(vertices: np.ndarray, faces: np.ndarray, name: str) -> None:
    if not len(faces) or not len(vertices):
        raise InputError(f"{name} has no faces. Export the surface, not only its points.")
    if len(vertices) > MAX_VERTICES:
        raise InputError(f"{name} has {len(vertices):,} vertices. The limit is {MAX_VERTICES:,}: decimate it.")
    if not np.isfinite(vertices).all():
        raise InputError(f"{name} has NaN or infinite vertices. Repair it, or remove it.")
    if faces.min() < 0 or faces.max() >= len(vertices):
        raise InputError(f"{name} has faces with vertex numbers outside 0 to {len(vertices) - 1}.")


def _parse_obj(data: bytes) -> tuple[np.ndarray, np.ndarray]:
    # General loaders split vertices at texture seams and regroup them by material, which breaks registration.
    text = data.decode("utf-8-sig", errors="replace")
    vertex_lines, face_lines = (re.findall(rf"(?m)^[ \t]*{kind}[ \t]+([^#\r\n]*)", text) for kind in "vf")
    if not vertex_lines or not face_lines:
        return np.empty((0, 3)), np.empty((0, 3), int)
    vertices = np.loadtxt(vertex_lines, usecols=(0, 1, 2), ndmin=2)
    polygons = re.sub(r"/\S*", "", "\n".join(face_lines)).split("\n")
    corner_counts = [len(polygon.split()) for polygon in polygons]
    groups = ([p for p, n in zip(polygons, corner_counts, strict=True) if n == size] for size in set(corner_counts))
    faces = np.concatenate([_triangles(np.loadtxt(group, dtype=np.int64, ndmin=2)) for group in groups])
    return vertices, np.where(faces < 0, faces + len(vertices), faces - 1)


def _parse_other(data: bytes, name: str) -> tuple[np.ndarray, np.ndarray]:
    import trimesh

    mesh = trimesh.load_mesh(io.BytesIO(data), _suffix(name)[1:], process=False, fix_texture=False, skip_materials=True)
    return np.asarray(mesh.vertices), np.asarray(mesh.faces)


def _triangles(polygons: np.ndarray) -> np.ndarray:
    fan = [(0, corner, corner + 1) for corner in range(1, polygons.shape[1] - 1)]
    return polygons[:, fan].reshape(-1, 3)


def _stems(files: list[Location]) -> list[str]:
    return [PurePosixPath(file.name).stem for file in files]


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()
