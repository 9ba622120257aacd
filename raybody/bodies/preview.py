"""The picture by which users check a space."""

import colorsys

import numpy as np
from PIL import Image

from raybody.anatomy.rig import JOINTS, PARENTS, Rig
from raybody.anatomy.tape import Arc, Drop, Girth, Line, Loop, Rise, Tapes
from raybody.bodies.shape import Shape
from raybody.meshes.drawing import as_png, draw_body

COMPONENTS = 4
DEVIATIONS = 2
PIXELS = 800


def preview(shape: Shape, tapes: Tapes, rig: Rig) -> bytes:
    """The mean body with its tapes; then with its joints and the skin that they move, and the first components."""
    mean, faces = shape.mean, shape.faces
    joints = rig.joints(mean)
    bones = [np.stack([joints[parent], joints[child]]) for child, parent in PARENTS.items()]
    palette = 255 * np.array([colorsys.hsv_to_rgb(0.382 * index % 1, 0.45, 1) for index in range(len(JOINTS))])
    below = [
        draw_body(mean, faces, degrees, pixels=400, colours=rig.skinning @ palette, bones=bones, title="joints")
        for degrees in (0, 90)
    ]
    below += [
        draw_body(mean + step * deviation * component, faces, 35, pixels=400, title=f"{number}: {step:+d} SD")
        for number, component, deviation in zip(
            range(1, COMPONENTS + 1), shape.basis[1:], shape.deviations, strict=False
        )
        for step in (-DEVIATIONS, DEVIATIONS)
    ]
    return as_png([draw_tapes(mean, faces, tapes), below])


def draw_tapes(body: np.ndarray, faces: np.ndarray, tapes: Tapes) -> list[Image.Image]:
    panels = {
        "girths": (0, tapes.curves(body, Girth, Loop)),
        "lengths": (0, tapes.curves(body, Line)),
        "arcs": (60, tapes.curves(body, Arc)),
        "heights": (90, _side_by_side(tapes.curves(body, Drop, Rise), body[:, 2].max())),
    }
    return [
        draw_body(body, faces, degrees, pixels=PIXELS, tapes=curves, title=title)
        for title, (degrees, curves) in panels.items()
    ]


def _side_by_side(curves: dict[str, list[np.ndarray]], front: float) -> dict[str, list[np.ndarray]]:
    """Most heights start at the waist, and would hide one another."""
    depths = np.linspace(front, front - 0.16, len(curves))
    return {name: [lines[0] * [1, 1, 0] + [0, 0, z]] for (name, lines), z in zip(curves.items(), depths, strict=True)}
