"""The measurements that every space has, and those that a recipe adds."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from raybody.recipe.section import Section

BASIC = {
    "chest": "Girth of the torso over the bust points, level but for a dip under the arms.",
    "waist": "Level girth at the waist, the narrow of the torso between the lowest rib and the crest of the hip.",
    "hip": "Level girth where the body is fullest over the buttocks.",
    "head": "Level girth where the head is fullest above the brows.",
    "neck": "Girth where the neck is narrowest, across its axis.",
    "underbust": "Level girth of the torso just below the breasts.",
    "abdomen": "Level girth at the navel.",
    "thigh": "Level girth of the thigh just below the crotch.",
    "mid_thigh": "Level girth midway between the crotch and the knee.",
    "knee": "Level girth at the middle of the kneecap.",
    "calf": "Level girth where the calf is fullest.",
    "ankle": "Level girth where the leg is narrowest above the ankle bones.",
    "upper_arm": "Girth over the biceps, across the arm.",
    "elbow": "Girth at the elbow, across the arm.",
    "forearm": "Girth where the forearm is fullest, across the arm.",
    "wrist": "Girth where the hand begins, across the arm.",
    "shoulder_width": "From one shoulder point to the other, over the back and the nape.",
    "arm_length": "From the shoulder point, by the elbow, to the wrist, as on a hanging arm.",
    "inside_leg": "From the crotch straight down to the floor.",
    "outside_leg": "From the side of the waist, over the skin to the hip, then straight down to the floor.",
    "back_length": "From the nape to the waist, along the spine.",
    "crotch_length": "From the front of the waist, between the legs, to the back of the waist.",
    "waist_height": "From the waist straight down to the floor.",
    "hip_height": "From where the buttocks reach farthest back, straight down to the floor.",
}
FOR_PATTERNS = {
    "high_bust": "Girth of the torso under the arms and above the bust.",
    "high_hip": "Level girth over the hip bones, midway between the waist and the hip.",
    "heel": "Girth around the back of the heel and the crease in front of the ankle.",
    "high_bust_front": "The front of the high bust, from side seam to side seam.",
    "chest_front": "The front of the chest, from side seam to side seam.",
    "waist_back": "The back of the waist, from side seam to side seam.",
    "hip_back": "The back of the hip, from side seam to side seam.",
    "shoulder_length": "From the neck point straight to the shoulder point.",
    "shoulder_drop": "How far the shoulder point lies below the neck point.",
    "upper_arm_length": "From the shoulder point to the elbow, as on a hanging arm.",
    "bust_span": "From one bust point straight to the other.",
    "neck_to_bust": "From the neck point, over the skin, to the bust point.",
    "bust_to_underbust": "From the bust point, over the skin, down to the underbust.",
    "front_waist_length": "From the neck point, over the bust point, to the waist.",
    "back_waist_length": "From the neck point, over the shoulder blade, to the waist.",
    "waist_to_armpit": "How far the armpit lies above the waist.",
    "waist_to_underbust": "How far the underbust lies above the waist.",
    "waist_to_high_hip": "How far the high hip lies below the waist.",
    "waist_to_hip": "How far the fullest part of the buttocks lies below the waist.",
    "waist_to_thigh": "How far the thigh's girth lies below the waist.",
    "waist_to_knee": "How far the middle of the kneecap lies below the waist.",
    "crotch_depth": "How far the crotch lies below the waist.",
    "crotch_length_front": "From the front of the waist, over the skin, to the crotch.",
}
DEFINITIONS = BASIC | FOR_PATTERNS
MAIN_GIRTHS = 3  # the chest, the waist and the hip come first
FROM_THE_RECIPE = "From the recipe:"  # how the definition of a user's own measurement begins
AS_LABELLED = "as labelled"  # the definition of what a model learned from a people table
NAME_PATTERN = r"^[a-z][a-z0-9_]{0,47}$"
RESERVED = r"height|weight|height_error|.*_(low|high)"  # their columns have other meanings

Landmark = Literal[
    "nape", "waist", "navel", "seat", "crotch",
    "left_neck_point", "left_shoulder_point", "left_armpit", "left_elbow", "left_wrist",
    "left_bust_point", "left_underbust", "left_knee",
    "right_neck_point", "right_shoulder_point", "right_armpit", "right_elbow", "right_wrist",
    "right_bust_point", "right_underbust", "right_knee",
]  # fmt: skip
Share = Annotated[float, Field(ge=0.01, le=1)]
HIGHEST_LEVEL = 0.99  # of the height: above it, a cut finds only the crown
Vertex = Annotated[int, Field(ge=0)]


class OwnMeasurement(Section):
    name: str = Field(pattern=NAME_PATTERN)
    girth: Literal["torso", "leg", "arm"] | None = None
    at: Share | None = None
    between: tuple[Share, Share] | None = None
    take: Literal["fullest", "narrowest"] | None = None
    along: list[Vertex] | None = Field(default=None, min_length=2, max_length=1000)
    around: list[Vertex] | None = Field(default=None, min_length=3, max_length=1000)
    height_of: Vertex | None = None

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if self.name in BASIC or re.fullmatch(RESERVED, self.name):
            raise ValueError(f"space.measurements: the name {self.name} is taken. Choose another")
        given = set(self.model_dump(exclude_none=True)) - {"name"}
        if given not in ({"girth", "at"}, {"girth", "between", "take"}, {"along"}, {"around"}, {"height_of"}):
            raise ValueError(
                f"space.measurements: give {self.name} one of: girth and at; girth, between and take; "
                "along; around; height_of"
            )
        if self.girth in ("torso", "leg") and self.stretch()[1] > HIGHEST_LEVEL:
            raise ValueError(f"space.measurements: {self.name} lies above the body. Go no higher than {HIGHEST_LEVEL}")
        return self

    def stretch(self) -> list[float]:
        return sorted(self.between or [self.at or 0] * 2)

    def describe(self) -> str:
        keys = self.model_dump(mode="json", exclude_none=True, exclude={"name"})
        return f"{FROM_THE_RECIPE} {', '.join(f'{key} {value}' for key, value in keys.items())}."
