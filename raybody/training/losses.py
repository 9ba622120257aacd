"""The errors that training on a dataset and on people both minimise."""

import torch
from torch import Tensor

MAIN_GIRTHS, MAIN_WEIGHT = 3, 20.0  # the chest, the waist and the hip come first, and count this many times


def body_distance(coefficient_errors: Tensor, vertices: int) -> Tensor:
    """The vertices' RMS error, since the components are orthonormal."""
    return (coefficient_errors.square().sum(dim=1) / vertices + 1e-12).sqrt()


def length_error(errors: Tensor, known: Tensor | None = None) -> Tensor:
    """Each row's weighted mean over its measurements, or over those that are `known`."""
    weights = torch.where(torch.arange(errors.shape[1], device=errors.device) < MAIN_GIRTHS, MAIN_WEIGHT, 1.0)
    if known is not None:
        weights = weights * known
    return (errors.abs() * weights).sum(dim=-1) / weights.sum(dim=-1).clamp(min=1)
