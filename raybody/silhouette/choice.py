"""Opening a renderer by name. Each is imported on use, since each needs other system libraries."""

import numpy as np

from raybody.silhouette.renderer import Renderer

# On CPUs and compute cards alike, and it needs nothing beyond the package's own dependencies.
FASTEST = "kernel"


def open_renderer(name: str, faces: np.ndarray, width: int, height: int, *, gpu: bool = False) -> Renderer:
    if name == "egl":
        from raybody.silhouette.egl import EglRenderer

        return EglRenderer(faces, width, height, gpu=gpu)
    if name == "pyrender":
        from raybody.silhouette.reference import PyrenderRenderer

        return PyrenderRenderer(faces, width, height, gpu=gpu)
    if gpu:
        from raybody.silhouette.cuda import CudaRenderer

        return CudaRenderer(faces, width, height)
    from raybody.silhouette.kernel import KernelRenderer

    return KernelRenderer(faces, width, height)
