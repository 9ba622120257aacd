"""Each renderer alone, from coefficients to both contours, beside the pyrender loop, on one core."""

import os
import time

import typer
from threadpoolctl import threadpool_limits

from benchmarks.baselines import Scene, pyrender_pairs_per_second
from raybody.bodies.shape import blend, blend_weights
from raybody.silhouette.choice import open_renderer
from raybody.silhouette.contour import contours

SECONDS = 4


def pairs_per_second(name: str, space: str, gpu: bool) -> tuple[float, str]:
    scene = Scene(space, 4096)
    capture = scene.recipe.capture
    renderer = open_renderer(name, scene.shape.faces, capture.width, capture.height, gpu=gpu)
    basis = renderer.to_device(scene.shape.basis)
    weights = renderer.to_device(blend_weights(scene.bodies.coefficients, scene.bodies.heights))

    def render(number: int) -> None:
        start = number % (len(weights) // renderer.batch) * renderer.batch
        batch = slice(start, start + renderer.batch)
        vertices = blend(weights[batch], basis, bodies_innermost=renderer.views_innermost)
        for cameras in scene.views:
            assert contours(renderer.outlines(vertices, cameras[batch]), capture.points)[1].all()

    render(0)
    batches, started = 0, time.perf_counter()
    while time.perf_counter() - started < SECONDS:
        batches += 1
        render(batches)
    return batches * renderer.batch / (time.perf_counter() - started), renderer.device


def main(spaces: list[str], gpu: bool = False) -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    threadpool_limits(1)
    print("| Space | Renderer | Pairs/s | Times the baseline |\n|---|---|---|---|")
    for space in spaces:
        baseline = pyrender_pairs_per_second(space, gpu=gpu)
        print(f"| {space} | pyrender loop | {baseline:,.0f} | 1 |")
        for name in ("egl", "kernel"):
            rate, device = pairs_per_second(name, space, gpu)
            print(f"| {space} | {name}, {device} | {rate:,.0f} | {rate / baseline:.1f} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
