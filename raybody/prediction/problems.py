"""What can be wrong with a capture, and what the customer should change."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from raybody.runtime.artifact import Json
from raybody.runtime.errors import InputError


class Kind(NamedTuple):
    advice: str  # `{photo}` is the photo to take again
    band: tuple[float, float] = (0, 1)  # where a picture marks it, in body heights from the floor


KINDS = {
    "loose_clothes": Kind(
        "Take off any coat, jacket or skirt, and take {photo} again in close-fitting clothes.", (0.3, 0.85)
    ),
    "object": Kind("Put down any bag or hat, stand clear of other things, and take {photo} again.", (0.2, 1)),
    "arms": Kind("Hold your arms straight, a little away from your sides, and take {photo} again.", (0.45, 0.9)),
    "posture": Kind("Stand upright, with straight legs and your feet side by side, and take {photo} again."),
    "turned": Kind("Face the camera squarely, turn a full quarter for the side view, and take {photo} again."),
    "camera_angle": Kind("Hold the phone upright at waist height, two metres away, and take {photo} again."),
    "cut_off": Kind("Your head or your feet are cut off. Take {photo} again with your whole body in it."),
    "reflection": Kind("The floor shows a reflection or a shadow. Stand on a mat, and take {photo} again.", (0, 0.2)),
    "stretched": Kind("The image looks stretched or squeezed. Send {photo} in its original proportions."),
    "damaged_mask": Kind("Part of your outline is missing. Take {photo} again before a plain wall, in good light."),
    "different_people": Kind("The front and the side do not fit one body. Send two photos of the same person."),
    "child": Kind("This looks like a child, and the model knows only adults. For an adult, check the height."),
    "unfamiliar": Kind(
        "This is unlike anything that the model knows. Take {photo} again, standing straight in close-fitting clothes."
    ),
    "too_tall": Kind("The height is above that of anyone whom the model knows. Check it and its unit."),
    "weight_mismatch": Kind("The weight does not fit the body in the photos. Check it and its unit, or leave it out."),
    "pairs_disagree": Kind("The pairs of photos disagree. Send only photos of one person, dressed alike."),
    "no_person": Kind("The {view} mask does not show one whole, standing person. Take {photo} again."),
    "same_view": Kind("Both masks look like the same view. Give one from the front and one from the side."),
    "unusable_image": Kind(""),  # each cause has a message of its own
}  # fmt: skip


@dataclass(frozen=True)
class Problem:
    code: str
    view: str | None  # None if it concerns both views, or neither
    message: str
    is_grave: bool
    pair: int | None = None  # from 1, if several pairs were given

    @classmethod
    def of(cls, code: str, view: str | None = None, *, is_grave: bool = True) -> Self:
        photo = f"the {view} photo" if view else "both photos"
        return cls(code, view, KINDS[code].advice.format(photo=photo, view=view), is_grave)

    def __str__(self) -> str:
        return f"Pair {self.pair}: {self.message}" if self.pair else self.message

    def to_json(self) -> Json:
        return {"code": self.code, "view": self.view, "message": self.message} | (
            {"pair": self.pair} if self.pair else {}
        )


def any_grave(problems: Sequence[Problem]) -> bool:
    return any(problem.is_grave for problem in problems)


class Refused(InputError):
    """Captures that get no answer. A fault that is not the capture's, such as a missing height, has no `problems`."""

    def __init__(self, message: str, problems: Sequence[Problem] = ()) -> None:
        super().__init__(message)
        self.problems = list(problems)

    @classmethod
    def because_of(cls, problems: Sequence[Problem]) -> Self:
        return cls(" ".join(str(problem) for problem in problems if problem.is_grave), problems)
