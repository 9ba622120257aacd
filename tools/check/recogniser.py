"""Training the network that tells the views apart. A spoiled capture still shows its view."""

import numpy as np
import torch
from torch import Tensor, nn

from raybody.prediction import views
from tools.check.examples import Examples
from tools.check.training import minimise

PEOPLE, STEPS, BATCH = 50_000, 16_000, 256
NOISE = 0.12  # real people are not these


def train_recogniser(examples: Examples) -> nn.Module:
    pairs = np.concatenate([examples.good[:PEOPLE], examples.bad[:PEOPLE]])
    shown = {views.FRONT: pairs[:, 0], views.FACING_RIGHT: pairs[:, 1], views.NO_PERSON: examples.no_person}
    shown = {kind: found[found.any(axis=(1, 2))] for kind, found in shown.items()}
    found, kinds = np.concatenate(list(shown.values())), np.repeat(list(shown), [len(own) for own in shown.values()])
    found[::2], kinds[::2] = views.mirrored(found[::2]), np.array(views.WHEN_MIRRORED)[kinds[::2]]
    features = torch.cat([views.view_features(part) for part in np.array_split(found, len(found) // BATCH)])
    network, labels = views.recogniser(), torch.tensor(kinds)

    def loss() -> Tensor:
        rows = torch.randint(len(labels), [BATCH])
        noisy = features[rows] + NOISE * torch.randn(BATCH, features.shape[1])
        return nn.functional.cross_entropy(network(noisy), labels[rows], label_smoothing=0.02)

    minimise(loss, network, STEPS)
    return network
