"""Reading one mesh, with its vertices in the order that the file gives."""

import functools
import io
import re
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from raybody.runtime.errors import InputError
from raybody.runtime.storage import Location

MESH_SUFFIXES = ".obj", ".ply", ".off", ".glb", ".mat"
UNNUMBERED = ".stl"  # it lists each triangle by itself, so it cannot hold registered scans
MAX_VERTICES = 200_000
MAX_BYTES = 200_000_000
NO_POINTS, NO_FACES = np.empty((0, 3)), np.empty((0, 3), np.int32)


def read_mesh(file: Location, template: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Vertices and triangles. A file of points alone takes the triangles of the `template`."""
    vertices, faces = _parse(file)
    if not len(faces) and template is not None and len(vertices):
        faces = template
    check_mesh(vertices, faces, str(file))
    return vertices.astype(np.float32), faces.astype(np.int32)


def read_faces(template: Location) -> np.ndarray:
    faces = _parse(template)[1]
    if not len(faces):
        raise InputError(f"bodies.template, {template}, has no faces. Give a mesh, or a .mat with `faces`.")
    return faces


def check_mesh(vertices: np.ndarray, faces: np.ndarray, name: str) -> None:
    if not len(faces) or not len(vertices):
        raise InputError(f"{name} has no faces. Export the surface, or set bodies.template to a mesh that has them.")
    if len(vertices) > MAX_VERTICES:
        raise InputError(f"{name} has {len(vertices):,} vertices. The limit is {MAX_VERTICES:,}: decimate it.")
    if not np.isfinite(vertices).all():
        raise InputError(f"{name} has NaN or infinite vertices. Repair it, or remove it.")
    if faces.min() < 0 or faces.max() >= len(vertices):
        raise InputError(f"{name} has faces with vertex numbers outside 0 to {len(vertices) - 1}.")


def renumbered(vertices: np.ndarray, faces: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mesh with the vertex numbers of the `known` triangles, if it lists the same ones in the same order."""
    if faces.shape != known.shape:
        return vertices, faces
    numbered = np.zeros((known.max() + 1, 3), vertices.dtype)
    numbered[known] = vertices[faces]
    return (numbered, known) if np.array_equal(numbered[known], vertices[faces]) else (vertices, faces)


def triangles(polygons: np.ndarray) -> np.ndarray:
    fan = [(0, corner, corner + 1) for corner in range(1, polygons.shape[1] - 1)]
    return polygons[:, fan].reshape(-1, 3)


def suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def _parse(file: Location) -> tuple[np.ndarray, np.ndarray]:
    kind = suffix(file.name)
    if kind not in (*MESH_SUFFIXES, UNNUMBERED):
        raise InputError(f"{file} is not a mesh. Give one of: {', '.join(MESH_SUFFIXES)}, {UNNUMBERED}.")
    data = file.read(limit=MAX_BYTES)
    try:
        return _parse_obj(data) if kind == ".obj" else _parse_mat(data) if kind == ".mat" else _parse_other(data, kind)
    except Exception as error:  # trimesh and scipy raise anything on a damaged file
        advice = "Export it again with only triangles, or remove it."  # binary PLY cannot mix them with quads here
        raise InputError(f"{file} cannot be read as a mesh ({error}). {advice}") from None


def _parse_obj(data: bytes) -> tuple[np.ndarray, np.ndarray]:
    # General loaders split vertices at texture seams and regroup them by material, which breaks registration.
    text = "\n" + data.decode("utf-8-sig", errors="replace")
    vertex_lines, face_lines = (re.findall(rf"[\r\n][ \t]*{kind}[ \t]+([^#\r\n]*)", text) for kind in "vf")
    vertices = np.loadtxt(vertex_lines, usecols=(0, 1, 2), ndmin=2) if vertex_lines else NO_POINTS
    faces = _obj_faces("\n".join(face_lines)) if face_lines else NO_FACES
    return vertices, np.where(faces < 0, faces + len(vertices), faces - 1)


@functools.lru_cache(maxsize=1)  # registered meshes repeat these lines
def _obj_faces(lines: str) -> np.ndarray:
    polygons = re.sub(r"/\S*", "", lines).split("\n")
    corner_counts = [len(polygon.split()) for polygon in polygons]
    groups = ([p for p, n in zip(polygons, corner_counts, strict=True) if n == size] for size in set(corner_counts))
    return np.concatenate([triangles(np.loadtxt(group, dtype=np.int64, ndmin=2)) for group in groups])


def _parse_mat(data: bytes) -> tuple[np.ndarray, np.ndarray]:
    """As MPII Human Shape has them: `points` for a person, and `faces` that count from 1 for the template."""
    from scipy.io import loadmat

    arrays = loadmat(io.BytesIO(data), variable_names=["points", "faces"])
    if not {"points", "faces"} & arrays.keys():
        raise ValueError("it has no array named points")
    points, faces = (arrays.get(name, NO_POINTS) for name in ("points", "faces"))
    points, faces = (array.T if len(array) == 3 else array for array in (points, faces))
    if points.shape[1:] != (3,):
        raise ValueError(f"points has the shape {points.shape}")
    faces = triangles(faces.astype(np.int64))
    return points.astype(np.float64), faces - min(faces.min(initial=1), 1)


def _parse_other(data: bytes, kind: str) -> tuple[np.ndarray, np.ndarray]:
    import trimesh

    scene = trimesh.load_scene(io.BytesIO(data), kind[1:], process=False, fix_texture=False, skip_materials=True)
    whole: Any = scene.to_geometry()
    if kind == UNNUMBERED:
        whole.merge_vertices()
    return np.asarray(whole.vertices), np.asarray(getattr(whole, "faces", NO_FACES))


def encode_mesh(vertices: np.ndarray, faces: np.ndarray, kind: str) -> bytes:
    import trimesh

    data = trimesh.Trimesh(vertices, faces, process=False).export(file_type=kind)
    return data.encode() if isinstance(data, str) else bytes(data)
