"""The `kernel` renderer on a GPU. It fills and traces there, and only the outlines come back."""

import importlib.util

import numpy as np
import torch

from raybody.silhouette.camera import Cameras
from raybody.silhouette.edges import Edges
from raybody.silhouette.outline import Outlines, capacity
from raybody.silhouette.renderer import Renderer, RendererUnavailable

BLOCK = 256
WALKERS = 32  # views that one program traces in step
MASK_BYTES = 640 * 2**20  # of GPU memory, for one batch


class CudaRenderer(Renderer):
    """`device="cpu"` is for Triton's interpreter."""

    def __init__(self, faces: np.ndarray, width: int, height: int, device: str = "cuda") -> None:
        if importlib.util.find_spec("triton") is None or (device == "cuda" and not torch.cuda.is_available()):
            raise RendererUnavailable(
                "The kernel renderer needs a CUDA build of torch, with Triton, to use a GPU. "
                "Install one, or set dataset.gpus=0."
            )
        super().__init__(faces, width, height)
        self._device = torch.device(device)
        self.device = torch.cuda.get_device_name() if device == "cuda" else "Triton's interpreter"
        self.batch = min(2048, MASK_BYTES // (width * height))
        self._words = -(-width // 4)
        edges = Edges.of(faces)
        self._faces, self._ends, self._uses = (
            self.to_device(a.astype(np.int32)) for a in (faces, edges.ends, edges.uses)
        )

    def to_device(self, array: np.ndarray) -> torch.Tensor:
        return torch.tensor(array, device=self._device)

    def to_host(self, array: torch.Tensor) -> np.ndarray:
        return array.cpu().numpy()

    def masks(self, vertices: torch.Tensor, cameras: Cameras) -> np.ndarray:
        return self._fill(vertices, cameras)[0].view(torch.uint8)[..., : self.width].contiguous().cpu().numpy()

    def outlines(self, vertices: torch.Tensor, cameras: Cameras) -> Outlines:
        from raybody.silhouette import cuda_kernels as kernels

        counts, starts = self._fill(vertices, cameras)
        views, longest = len(counts), capacity(self.width, self.height)
        headings = torch.empty((views, longest), dtype=torch.uint8, device=self._device)
        lengths = torch.empty_like(starts)
        kernels.walk[(-(-views // WALKERS),)](
            counts.view(torch.uint8), starts, headings, lengths, views,
            self.width, self.height, 4 * self._words, longest, WALKERS, num_warps=1,
        )  # fmt: skip
        walked = lengths.cpu().numpy()
        used = headings[:, : max(walked.max(), 1)].contiguous()
        return Outlines(starts.cpu().numpy(), used.cpu().numpy(), walked)

    def _fill(self, vertices: torch.Tensor, cameras: Cameras) -> tuple[torch.Tensor, torch.Tensor]:
        """The triangles over each pixel, a byte each and four to a word; and each view's first covered pixel."""
        from raybody.silhouette import cuda_kernels as kernels

        views, vertex_count, _ = vertices.shape
        face_count, edge_count = len(self._faces), len(self._ends)
        projections = self.to_device(cameras.projections(self.width, self.height))
        screen = torch.empty((views, vertex_count, 2), device=self._device)
        facing = torch.empty((views, face_count), dtype=torch.int8, device=self._device)
        counts = torch.zeros((views, self.height, self._words), dtype=torch.int32, device=self._device)
        in_front = torch.ones(views, dtype=torch.int32, device=self._device)
        starts = torch.empty_like(in_front)

        def grid(items: int) -> tuple[int, int]:
            return -(-items // BLOCK), views

        kernels.project[grid(vertex_count)](vertices.contiguous(), projections, screen, in_front, vertex_count, BLOCK)
        kernels.face[grid(face_count)](screen, self._faces, facing, vertex_count, face_count, BLOCK)
        kernels.cross[grid(edge_count)](
            screen, facing, in_front, self._ends, self._uses, counts,
            vertex_count, face_count, edge_count, self.width, self.height, self._words, BLOCK,
        )  # fmt: skip
        lanes = 1 << (self._words - 1).bit_length()
        kernels.sum_down[(views,)](counts, starts, self.width, self.height, self._words, lanes)
        return counts, starts
