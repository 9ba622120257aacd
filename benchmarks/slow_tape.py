"""The fast labels beside a slow method that shares no geometry with them: trimesh's sections and SciPy's hulls.

It takes from the space only where to look: each girth's stretch and the direction of its plane, or its ring.
"""

import numpy as np
import trimesh
import typer
from scipy.spatial import ConvexHull

from raybody.anatomy.tape import Girth, Loop, Tape
from raybody.bodies.augment import Bodies
from raybody.bodies.space import HeldOut
from raybody.bodies.template import Template
from raybody.runtime.artifact import Artifact

LEVELS = 5


def slow_girths(template: Template, body: np.ndarray, levels: int = LEVELS) -> dict[str, float]:
    mesh = trimesh.Trimesh(body, template.shape.faces, process=False)
    return {
        name: float(np.mean([_girth(mesh, tape, levels) for tape in measurement.tapes]))
        for name, measurement in template.tapes.measurements.items()
        if isinstance(measurement.tapes[0], Girth | Loop)
    }


def _girth(mesh: trimesh.Trimesh, tape: Tape, levels: int) -> float:
    if not isinstance(tape, Girth):
        return ConvexHull(tape.path.on(mesh.vertices)[:, ::2]).area
    start, end = tape.path.on(mesh.vertices)
    normal = tape.normal if tape.normal.any() else (end - start) / np.linalg.norm(end - start)
    on_part = np.isin(mesh.faces, tape.edges).all(axis=1)
    found = []
    for share in np.linspace(0, 1, levels) if tape.choice else [0.5]:
        origin = start + share * (end - start)
        segments = trimesh.intersections.mesh_plane(mesh, normal, origin, local_faces=np.flatnonzero(on_part))
        flat = trimesh.transform_points(segments.reshape(-1, 3), trimesh.geometry.plane_transform(origin, normal))
        found.append(ConvexHull(flat[:, :2]).area)
    return min(found) if tape.choice < 0 else max(found)


def main(space: str, bodies: int = 200) -> None:
    """On the test people's coefficients, which the regression was not fitted to."""
    artifact = Artifact.open(space)
    template, people = Template.read(artifact), HeldOut.read(artifact, "test")
    chosen = Bodies(people.coefficients, people.heights, people.sexes)[:bodies]
    fast = dict(zip(template.measurements, template.label(chosen)[0].T, strict=True))
    slow = [slow_girths(template, mesh, 21) for mesh in template.shape.vertices(chosen.coefficients, chosen.heights)]
    misses = {name: 1000 * np.abs(fast[name] - [each[name] for each in slow]).mean() for name in slow[0]}
    print(f"{len(slow)} bodies, mean difference in mm: {np.mean(list(misses.values())):.2f}")
    print(", ".join(f"{name} {miss:.1f}" for name, miss in misses.items()))


if __name__ == "__main__":
    typer.run(main)
