"""The errors that training on a dataset and on people both minimise."""

import torch
from torch import Tensor

from raybody.recipe.measurements import MAIN_GIRTHS

MAIN_WEIGHT = 20.0  # how many times each main girth counts among all the tapes


def body_distance(coefficient_errors: Tensor, vertices: int) -> Tensor:
    """The vertices' RMS error, since the components are orthonormal."""
    return (coefficient_errors.square().sum(dim=1) / vertices + 1e-12).sqrt()


def length_error(errors: Tensor) -> Tensor:
    """Each row's weighted mean over its measurements."""
    weights = torch.where(torch.arange(errors.shape[1], device=errors.device) < MAIN_GIRTHS, MAIN_WEIGHT, 1.0)
    return (errors.abs() * weights).sum(dim=-1) / weights.sum()


def label_error(errors: Tensor, known: Tensor) -> Tensor:
    """Each row's mean over the labels that are `known`. With few people, to favour the girths overfits them."""
    return (errors.abs() * known).sum(dim=-1) / known.sum(dim=-1).clamp(min=1)
