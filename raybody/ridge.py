"""Ridge regression: least squares with a penalty on the size of each weight."""

import numpy as np

type Penalty = float | np.ndarray  # one for all inputs, or one for each


def fit_ridge(inputs: np.ndarray, targets: np.ndarray, penalty: Penalty) -> np.ndarray:
    """From (rows, inputs) and (rows, targets) to the weights, (inputs, targets)."""
    return solve_ridge(inputs.T @ inputs, inputs.T @ targets, penalty)


def solve_ridge(gram: np.ndarray, products: np.ndarray, penalty: Penalty) -> np.ndarray:
    """The same from `inputs.T @ inputs` and `inputs.T @ targets`. Leading axes hold separate problems."""
    penalised, diagonal = gram.astype(np.float64), np.arange(gram.shape[-1])
    penalised[..., diagonal, diagonal] += penalty
    return np.linalg.solve(penalised, products)
