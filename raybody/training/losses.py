"""The errors that training on a dataset and on people both minimise."""

import torch
from torch import Tensor

from raybody.recipe.measurements import MAIN_GIRTHS

# How many times each main girth counts: among all the tapes, and among a table's few labels.
MAIN_WEIGHT, MAIN_AMONG_LABELS = 20.0, 5.0


def body_distance(coefficient_errors: Tensor, vertices: int) -> Tensor:
    """The vertices' RMS error, since the components are orthonormal."""
    return (coefficient_errors.square().sum(dim=1) / vertices + 1e-12).sqrt()


def length_error(errors: Tensor, known: Tensor | None = None) -> Tensor:
    """Each row's weighted mean over its measurements, or over those that are `known`."""
    is_main = torch.arange(errors.shape[1], device=errors.device) < MAIN_GIRTHS
    if known is None:
        weights = torch.where(is_main, MAIN_WEIGHT, 1.0)
    else:
        weights = torch.where(is_main, MAIN_AMONG_LABELS, 1.0) * known
    return (errors.abs() * weights).sum(dim=-1) / weights.sum(dim=-1).clamp(min=1)
