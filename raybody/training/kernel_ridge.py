"""The auto-encoder's two steps: learning to reproduce masks, and then the regression on its codes."""

import numpy as np
import torch
from torch import Tensor, nn

from raybody.dataset.reading import Dataset
from raybody.models.autoencoder import DEGREE, INPUTS, Autoencoder
from raybody.runtime.artifact import Json
from raybody.runtime.progress import progress
from raybody.silhouette.contour import SCALE
from raybody.training.simulated import SimulatedTask
from raybody.training.task import as_given, tell_some

KERNEL = {"degree": DEGREE, "gamma": 1 / INPUTS, "coef0": 1}
ALPHA = 0.1
EXACT_ROWS = 12_000  # a kernel of 1.2 GB
LANDMARKS = 4096
MOST_ROWS = 200_000  # more would not move so few landmarks
ROWS_AT_ONCE = 2048
CHECKED_ROWS = 256


class ReproducingTask(SimulatedTask):
    network: Autoencoder
    validation_batch = 16

    def frozen(self) -> None:
        return None

    def forward(self, inputs: Tensor, facts: Tensor, targets: Tensor) -> Tensor:
        masks = self.network.masks(as_given(inputs))
        losses = nn.functional.binary_cross_entropy_with_logits(
            self.network.reconstruction(masks), masks, reduction="none"
        )
        return losses.reshape(len(inputs), -1).mean(dim=1)


@torch.no_grad()
def fit_regression(network: Autoencoder, dataset: Dataset) -> Json:
    """Completes a trained network, and says how."""
    from sklearn.kernel_approximation import Nystroem
    from sklearn.kernel_ridge import KernelRidge

    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    total, found, wanted = min(dataset.layout.rows["train"], MOST_ROWS), [], []
    network.to(device)
    with progress("Encoding", total) as bar:
        for start in range(0, total, ROWS_AT_ONCE):
            rows = dataset.read("train", start, min(start + ROWS_AT_ONCE, total))
            contours, facts = (torch.from_numpy(a).to(device) for a in (rows.contours, tell_some(rows.facts, rows.ids)))
            found.append(network.inputs(contours / SCALE, facts).cpu().numpy())
            wanted.append(rows.targets() - network.target_mean.cpu().numpy())
            bar.advance(len(rows))
    strangers = torch.from_numpy(dataset.read("validation", 0, CHECKED_ROWS).contours).to(device)
    masks = (network.masks(part / SCALE) for part in strangers.split(8))
    reproduced = torch.cat([((network.reconstruction(part) > 0) == part).float().mean(dim=(1, 2, 3)) for part in masks])

    inputs, targets = np.concatenate(found), np.concatenate(wanted)
    centre, spread = inputs.mean(axis=0), inputs.std(axis=0).clip(1e-6)
    inputs = (inputs - centre) / spread
    if total <= EXACT_ROWS:
        landmarks, duals = inputs, KernelRidge(ALPHA, kernel="poly", **KERNEL).fit(inputs, targets).dual_coef_
    else:
        nystroem = Nystroem("poly", n_components=LANDMARKS, random_state=0, **KERNEL).fit(inputs)
        moments, products = ALPHA * np.eye(LANDMARKS), np.zeros((LANDMARKS, targets.shape[1]))
        for part in np.array_split(np.arange(total), -(-total // ROWS_AT_ONCE)):
            features = nystroem.transform(inputs[part])
            moments += features.T @ features
            products += features.T @ targets[part]
        landmarks, duals = nystroem.components_, nystroem.normalization_.T @ np.linalg.solve(moments, products)
    arrays = {"centre": centre, "spread": spread, "landmarks": landmarks, "duals": duals}
    network.cpu().load_state_dict({name: torch.tensor(array) for name, array in arrays.items()}, strict=False)
    return {
        "image_size": network.image_size,
        "kernel": "exact" if total <= EXACT_ROWS else "Nystroem",
        "pixels_reproduced": dict(zip(("front", "side"), reproduced.reshape(-1, 2).mean(dim=0).tolist(), strict=True)),
    }
