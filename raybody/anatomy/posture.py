"""Whether a body stands straight. One that does not has another height, and its level tapes lie askew."""

import numpy as np

from raybody.anatomy.landmarks import SIDES
from raybody.anatomy.surface import X, Y, Z
from raybody.meshes.geometry import unit
from raybody.runtime.errors import InputError


def refuse_crooked(joints: dict[str, np.ndarray], name: str) -> None:
    """`joints` are places, by the rig's names."""

    def bone(start: str, end: str, seen_along: np.ndarray | int = 0) -> np.ndarray:
        return unit((joints[end] - joints[start]) * (1 - seen_along))

    # Each has two directions that agree on a straight body, and the degrees by which they may differ.
    checks = [("the trunk leans", bone("pelvis", "neck"), Y, 14), ("the back is bent", bone("chest", "neck"), Y, 25)]
    for side in SIDES:
        hip, knee, ankle = (f"{side}_{kind}" for kind in ("hip", "knee", "ankle"))
        checks += [
            (f"the {side} knee is bent", bone(ankle, knee, X), bone(knee, hip, X), 20),
            (f"the {side} leg slants forward or back", bone(ankle, hip, X), Y, 14),
            (f"the {side} leg slants sideways", bone(ankle, hip, Z), Y, 20),
        ]
    for fault, one, other, allowed in checks:
        if (degrees := np.degrees(np.arccos(min(one @ other, 1)))) > allowed:
            raise InputError(
                f"{name} does not stand straight: {fault} by {degrees:.0f} degrees, and {allowed} are allowed. "
                "Give a body in an A-pose or a T-pose."
            )
