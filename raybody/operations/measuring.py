"""The `measure` command."""

import numpy as np

from raybody.anatomy import angles
from raybody.anatomy.moving import find_anatomy
from raybody.anatomy.norms import out_of_range
from raybody.anatomy.posture import refuse_crooked
from raybody.anatomy.surface import Surface
from raybody.anatomy.tailor import lay_tapes
from raybody.bodies.preview import draw_tapes
from raybody.bodies.starter import Population
from raybody.bodies.template import Template, at_height, exact_labels
from raybody.meshes.axes import stand
from raybody.meshes.drawing import as_png
from raybody.meshes.files import UNNUMBERED, read_faces, read_mesh, renumbered, suffix
from raybody.meshes.geometry import welded, wound_outward
from raybody.meshes.sections import is_same_surface
from raybody.recipe import DEFAULT_RECIPE
from raybody.recipe.loading import Overrides, RecipeLike, load_recipe
from raybody.runtime.artifact import Artifact, Json
from raybody.runtime.errors import InputError
from raybody.runtime.storage import Location, PathLike
from raybody.silhouette.edges import Edges


def measure(
    mesh: PathLike,
    *,
    space: PathLike | None = None,
    recipe: RecipeLike = DEFAULT_RECIPE,
    overrides: Overrides = (),
    picture: PathLike | None = None,
) -> Json:
    """Measures one standing body with the tapes of a space, dataset or model; else with tapes laid on it alone.

    `picture` is a PNG file in which to draw the tapes.
    """
    settings, file = load_recipe(recipe, overrides), Location.at(mesh)
    if picture is not None:
        Location.at(picture).require_writable()
    template = Template.read(Artifact.open(space)) if space else None
    known_faces = template.shape.faces if template else None
    if settings.bodies.template:
        known_faces = read_faces(Location.at(settings.bodies.template))
    vertices, faces = read_mesh(file, known_faces)
    if suffix(file.name) == UNNUMBERED:
        vertices, faces = renumbered(vertices, faces, (template.shape if template else Population.read()).faces)
    faces = welded(vertices[None], faces)
    if template and not (len(vertices) == len(template.shape.mean) and is_same_surface(faces, template.shape.faces)):
        raise InputError(f"{file} has another topology than {space}. Register it, or leave the space out.")

    bodies, heights, frame = stand(vertices[None], faces, [file.name], settings.bodies, np.ones(1, bool))
    faces = template.shape.faces if template else wound_outward(bodies[0], faces)
    if template:
        tapes, joints = template.tapes, template.rig.joints(bodies[0])
    else:
        # What a model of the starter bodies gave must get that model's tapes, which were laid on their mean.
        starter = Population.read()
        is_registered = not settings.bodies.landmarks and starter.has_topology_of(vertices, faces)
        surface = Surface(starter.mean_body(settings.bodies) if is_registered else bodies[0], faces)
        anatomy = find_anatomy(surface, settings.bodies.landmarks, vertices, file.name)
        tapes = lay_tapes(anatomy, settings.space.measurements)
        joints = {name: anatomy.surface.at(anchor) for name, anchor in anatomy.joints().items()}
    refuse_crooked(joints, file.name)
    if picture is not None:
        Location.at(picture).publish(as_png([draw_tapes(bodies[0], faces, tapes)]))

    lengths, weights = at_height(exact_labels(tapes, faces, bodies), heights)
    named = {"height": heights[0], **dict(zip(tapes.measurements, lengths[0], strict=True))}
    holes = [] if Edges.of(faces).is_closed else ["The mesh has holes, so its weight is less certain."]
    return {
        "measurements": {name: {"cm": round(100 * float(length), 2)} for name, length in named.items()}
        | {"weight": {"kg": round(float(weights[0]), 2)}},
        "angles": angles.as_json(named),
        "found": vars(frame),
        "warnings": holes + out_of_range(tapes, lengths, heights, weights),
    }
