"""People as phones see them: posed, dressed, from anywhere in a room, and segmented imperfectly."""

from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, Field

from raybody.capture.settings import CaptureSettings
from raybody.recipe.choices import register_plugin

if TYPE_CHECKING:
    from raybody.bodies.template import Template
    from raybody.capture.phone.capture import Phone
    from raybody.silhouette.renderer import Renderer


def _in_order(pair: tuple[float, float]) -> tuple[float, float]:
    return min(pair), max(pair)


Angle = Annotated[float, Field(ge=-90, le=90)]
Metres = Annotated[float, Field(ge=0, le=50)]
Angles = Annotated[tuple[Angle, Angle], AfterValidator(_in_order)]
Lengths = Annotated[tuple[Metres, Metres], AfterValidator(_in_order)]
Distance = Annotated[float, Field(ge=1, le=50)]
Share = Annotated[float, Field(ge=0, le=1)]
Centimetres = Annotated[float, Field(ge=0, le=20)]


@register_plugin
class PhoneSettings(CaptureSettings):
    """A pair is a range, whose middle is likelier than its ends."""

    has_own_section = True
    seconds_per_row = 0.00095
    bytes_per_row = 1200

    kind: str = "phone"
    arms_degrees: Angles = (0, 54)
    """Each arm, outward from hanging. An arm stops where it touches the body."""
    arms_forward_degrees: Angles = (-12, 18)
    """Each arm, forward."""
    elbows_degrees: Angles = (-6, 28)
    """How far each elbow is bent."""
    wrists_degrees: Angles = (-70, 70)
    """How far each hand is turned about its forearm."""
    loose_joints_degrees: Angles = (-24, 24)
    """The twist of each upper arm, and the bend of each wrist."""
    stance_degrees: Angles = (-3, 12)
    """Each leg, outward."""
    step_degrees: Angles = (-4, 4)
    """One leg forward, and the other back."""
    knees_degrees: Angles = (-8, 10)
    """How far each knee is bent."""
    feet_degrees: Angles = (-12, 35)
    """How far each foot points outward."""
    head_degrees: Angles = (-20, 20)
    """The head's nod and turn."""
    slouch_degrees: Angles = (-7, 7)
    """The forward bend at each joint of the spine. Sideways, it is a third of that."""
    turn_degrees: Angles = (-15, 15)
    """How far the body is turned from the view that was asked for."""
    distance_m: Annotated[tuple[Distance, Distance], AfterValidator(_in_order)] = (1.35, 4.5)
    """From the camera to the body. Near is likelier than far."""
    camera_height_m: Lengths = (0.55, 2)
    """Above the floor."""
    tilt_degrees: Angles = (-16, 16)
    """How far above the body's middle the camera aims. Sideways, it is half of that."""
    roll_degrees: Angles = (-6, 6)
    """The camera's roll."""
    same_setting: Share = 0.6
    """The share of rows whose side view has about the front view's camera, stance and segmenter."""
    cut: Share = 0.12
    """How often the frame cuts the feet, hands or hair. Each edge has its own multiple of this chance."""
    cut_cm: Centimetres = 20
    """The most that is cut off."""
    sway_cm: Centimetres = 0.5
    """The usual depth of the curves by which one person's posture differs from the next."""
    hair_cm: Centimetres = 4.5
    """The thickest hair on the scalp."""
    long_hair: Share = 0.2
    """The share of people with hair down to their shoulders."""
    tied_hair: Share = 0.3
    """The share with a knot of hair. Half as many have a ponytail."""
    hairdo_cm: Centimetres = 8
    """The farthest that tied hair stands out. Long hair stands out about half as far."""
    beards: Share = 0.1
    """The share with a beard."""
    fists: Share = 0.2
    """The share who curl their fingers."""
    features_cm: Centimetres = 0.9
    """How much feet, fingers, a shrug or a bra usually differ from the bare body."""
    shoes: Share = 0.2
    """The share in shoes."""
    soles_cm: Centimetres = 4
    """The thickest soles."""
    close_clothes_cm: Centimetres = 0.15
    """The most that close clothes add."""
    crotch_cm: Centimetres = 7
    """The most by which underwear hangs below the crotch."""
    loose_clothes: Share = 0.015
    """The share in a loose top; and, apart from that, in loose trousers."""
    loose_clothes_cm: Centimetres = 3
    """The most that loose clothes add."""
    shorts: Share = 0.08
    """The share in loose shorts."""
    skirts: Share = 0.015
    """The share in a skirt."""
    folds_cm: Centimetres = 0.1
    """The usual height of folds, seams and the like."""
    edge_mm: float = Field(default=3.5, ge=0, le=20)
    """The most by which a mask is too thick or too thin."""
    ragged_mm: float = Field(default=5, ge=0, le=20)
    """The most by which its edge wanders."""
    blur_mm: float = Field(default=6, ge=0, le=20)
    """The most by which its corners are rounded."""
    closed_gaps: Share = 0.25
    """The share of masks whose narrow gaps have closed."""
    bites: Share = 0.08
    """The share with a bite taken out, or a lump added."""
    fault_cm: Centimetres = 4
    """The widest closed gap, and the largest radius of a bite."""
    low_resolution: Share = 0.1
    """The share of masks of few pixels."""
    fewest_pixels: int = Field(default=120, ge=50, le=2048)
    """The smallest such body, from head to foot."""
    height_error_cm: Centimetres = 0.8
    """Standard deviation of the error in the height that a person states."""

    def build(self, template: Template, renderer: Renderer) -> Phone:
        from raybody.capture.phone.capture import Phone  # it loads OpenCV and SciPy

        return Phone(self, template, renderer)
