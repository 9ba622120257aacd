"""Shaded pictures of bodies, with lines and dots on them."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from raybody.bodies.frame import turning
from raybody.bodies.solids import face_normals, unit

FINER = 2  # drawn at this scale, then reduced, for smooth edges
SKIN = np.array([214, 206, 196])
LIGHT = unit(np.array([-0.3, 0.4, 1]))
TAPE, BONE = (200, 40, 60), (20, 80, 170)


def draw_body(
    body: np.ndarray,
    faces: np.ndarray,
    degrees: float = 0,
    *,
    pixels: int = 600,
    colours: np.ndarray | None = None,
    tapes: Sequence[np.ndarray] = (),
    bones: Sequence[np.ndarray] = (),
    title: str = "",
) -> Image.Image:
    """The body turned toward the picture's right. `colours` are (vertices, 3) bytes; lines are (points, 3)."""
    rotation = turning(np.radians(degrees)).T
    turned = body @ rotation
    scale = 0.9 * FINER * pixels / np.ptp(turned[:, 1])
    corner = np.array([turned[:, 0].min(), turned[:, 1].max()])
    margin = FINER * pixels * np.array([0.04, 0.07])

    def flat(points: np.ndarray) -> list[list[float]]:
        places = (points[..., :2] - corner) * [scale, -scale] + margin
        return places.reshape(len(places), -1).tolist()

    image = Image.new("RGB", (int(scale * np.ptp(turned[:, 0]) + 2 * margin[0]), FINER * pixels), "white")
    pen = ImageDraw.Draw(image)

    def draw_lines(lines: Sequence[np.ndarray], colour: tuple[int, int, int], width: int) -> None:
        for line in lines:
            pen.line(flat((line @ rotation)[None])[0], colour, width, "curve")

    normals = unit(face_normals(turned, faces))
    shown = np.flatnonzero(normals[:, 2] > 0)
    shown = shown[np.argsort(turned[faces[shown], 2].mean(axis=1))]
    paint = SKIN if colours is None else colours[faces[shown]].mean(axis=1)
    shades = (paint * (0.55 + 0.45 * (normals[shown] @ LIGHT).clip(0))[:, None]).astype(int).tolist()
    for triangle, shade in zip(flat(turned[faces[shown]]), shades, strict=True):
        pen.polygon(triangle, tuple(shade))
    draw_lines(tapes, TAPE, FINER * 2)
    draw_lines(bones, BONE, FINER * 2)
    for x, y in (place for bone in bones for place in flat(bone @ rotation)):
        pen.ellipse([x - 4 * FINER, y - 4 * FINER, x + 4 * FINER, y + 4 * FINER], BONE)
    pen.text((image.width / 2, 0.01 * image.height), title, "black", anchor="ma", font_size=13 * FINER)
    return image.reduce(FINER)


def as_png(rows: Sequence[Sequence[Image.Image]]) -> bytes:
    """Pictures side by side, row under row."""
    widths = [sum(picture.width for picture in row) for row in rows]
    sheet, top = Image.new("RGB", (max(widths), sum(row[0].height for row in rows)), "white"), 0
    for row, width in zip(rows, widths, strict=True):
        left = (sheet.width - width) // 2
        for picture in row:
            sheet.paste(picture, (left, top))
            left += picture.width
        top += row[0].height
    file = io.BytesIO()
    sheet.save(file, "png", compress_level=3)
    return file.getvalue()
