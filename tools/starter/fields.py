"""Smooth ways in which a body may differ from Anny's. A unit of each is about as much as people differ."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from raybody.anatomy.landmarks import SIDES, Anatomy
from raybody.anatomy.rig import ARM, PARENTS, Rig, smoothstep
from raybody.anatomy.surface import X, Y, Z
from raybody.meshes.geometry import unit, vertex_normals
from tools.starter.simplifier import averaging_of

FLESH_FIELDS = 90
# Flesh comes and goes over the whole body, by regions, and in smaller places: the reach and the share of each.
FLESH_SCALES = (1, 0.5), (0.16, 0.7), (0.08, 0.3)
FLESH = 0.08  # of a part's radius
SMOOTHING = 15  # rounds
SWAY = 0.003  # of the height


def flesh_fields(anatomy: Anatomy, rig: Rig) -> np.ndarray:
    """(fields, vertices, 3): the leading modes of a Gaussian process of offsets from the skin, alike on both sides."""
    mean, faces = anatomy.surface.vertices, anatomy.surface.faces
    joints = rig.joints(mean)
    bones = np.concatenate([np.linspace(joints[parent], joints[child], 20) for child, parent in PARENTS.items()])
    on_limb = rig.share(*ARM, "hip", "knee", "ankle")
    radii = on_limb * KDTree(bones).query(mean)[0].clip(0.025, 0.07) + (1 - on_limb) * 0.08
    radii *= 1 - 0.9 * rig.share("head", "wrist") - 0.8 * rig.share("ankle") - 0.5 * rig.share("neck")
    # The shoulders and the back are bony, so flesh gathers in front.
    x, y, z = mean.T
    on_shoulder = smoothstep((y - 0.77) / 0.04) * smoothstep((np.abs(x) - 0.06) / 0.03)
    on_back = (1 - on_limb) * smoothstep((y - 0.57) / 0.05) * smoothstep((joints["chest"][2] - 0.03 - z) / 0.04)
    radii *= (1 - 0.5 * on_shoulder) * (1 - 0.5 * on_back)
    # Averaged normals cancel in a crease, so flesh does not fold over itself there.
    outward = _smoothed(vertex_normals(mean, faces) * radii[:, None], anatomy)

    places = np.column_stack([np.abs(mean[:, 0]), mean[:, 1], mean[:, 2], 0.1 * _smoothed(rig.share(*ARM), anatomy)])
    knots = places[np.unique((places / 0.025).round(), axis=0, return_index=True)[1]]

    def covariance(points: np.ndarray) -> np.ndarray:
        squares = cdist(points, knots, "sqeuclidean")
        return np.sum([share * np.exp(-0.5 * squares / reach**2) for reach, share in FLESH_SCALES], axis=0)

    variances, modes = (part[..., -FLESH_FIELDS:] for part in np.linalg.eigh(covariance(knots)))
    return (FLESH * (covariance(places) @ modes / np.sqrt(variances)).T[..., None] * outward).astype(np.float32)


def frame_fields(anatomy: Anatomy, rig: Rig) -> np.ndarray:
    """(fields, vertices, 3): the skeleton's proportions."""
    return np.array([*_proportions(anatomy, rig), *_extremities(anatomy, rig)], np.float32)


def posture_fields(anatomy: Anatomy, rig: Rig) -> np.ndarray:
    """(fields, vertices, 3): curves of the side view. They end at the neck, so that they do not bend the skull."""
    y, on_arm = anatomy.surface.vertices[:, 1:2], _smoothed(rig.share(*ARM), anatomy)[:, None]
    level = (y + on_arm * (0.79 - y)).clip(0, 0.88)
    return np.array([SWAY * min(1, 3 / waves) * np.sin(waves * np.pi * level) * Z for waves in range(1, 6)], np.float32)


def _smoothed(values: np.ndarray, anatomy: Anatomy) -> np.ndarray:
    averaging = averaging_of(anatomy.surface.vertices, anatomy.surface.faces)
    for _ in range(SMOOTHING):
        values = averaging @ values
    return values


def _proportions(anatomy: Anatomy, rig: Rig) -> Iterator[np.ndarray]:
    mean = anatomy.surface.vertices
    (x, y, z), on_arm = mean.T[..., None], _smoothed(rig.share(*ARM), anatomy)[:, None]
    mirrored = np.column_stack([np.abs(x), y, z])
    level = y + on_arm * (anatomy.height("shoulder_point") - 0.03 - y)  # an arm goes where its shoulder goes
    for waves in range(1, 9):
        yield 0.011 / waves**1.2 * np.sin(waves * np.pi * level) * Y
    below_neck = 1 - rig.share("head")[:, None] - 0.7 * rig.share("neck")[:, None]
    girdle = on_arm + (1 - on_arm) * below_neck * smoothstep((y - 0.73) / 0.07) * (np.abs(x) / 0.11).clip(0, 1) ** 1.5
    yield from (0.005 * girdle * way for way in (np.sign(x) * X, Y, 0.6 * Z))
    for name, reach, most in (
        ("left_bust_point", 0.06, 0.009),
        ("seat", 0.06, 0.008),
        ("crotch", 0.05, 0.004),
        ("left_armpit", 0.05, 0.005),
    ):
        distances = np.linalg.norm(mirrored - anatomy.surface.at(anatomy.marks[name]), axis=1, keepdims=True)
        yield most * np.exp(-0.5 * (distances / reach) ** 2) * Y


def _extremities(anatomy: Anatomy, rig: Rig) -> Iterator[np.ndarray]:
    mean = anatomy.surface.vertices
    joints = rig.joints(mean)

    def own(kind: str) -> np.ndarray:
        """(vertices, 3): the joint of each vertex's own side."""
        return np.where(mean[:, :1] > 0, *(joints[f"{side}_{kind}"] for side in SIDES))

    for first, second in ("shoulder", "elbow"), ("elbow", "wrist"):
        bone = own(second) - own(first)
        along = ((mean - own(first)) * bone).sum(axis=1) / np.square(bone).sum(axis=1)
        yield 0.006 * (rig.share(*ARM) * smoothstep(2 * along - 1))[:, None] * unit(bone)
    from_wrist, forearm = mean - own("wrist"), unit(own("wrist") - own("elbow"))
    along = (from_wrist * forearm).sum(axis=1, keepdims=True)
    yield 0.04 * rig.share("wrist")[:, None] * from_wrist
    yield 0.04 * rig.share(*ARM)[:, None] * np.exp(-0.5 * (along / 0.04) ** 2) * (from_wrist - along * forearm)
    on_head = rig.share("head")[:, None] + 0.4 * rig.share("neck")[:, None]
    for axis in X, Y, Z:
        yield 0.05 * rig.share("ankle")[:, None] * (mean - own("ankle") * (X + Z)) * axis
        yield 0.04 * on_head * (mean - joints["head"] * (X + Z) - Y) * axis
