"""Ridge regression: least squares with a penalty on the size of each weight."""

import numpy as np

type Penalty = float | np.ndarray  # one for all inputs, or one for each

GROUPS = 10
PENALTIES = 1e6, 1000, 300, 100, 30, 10, 3, 1  # as heavy as so many people. A tie goes to the first


def fit_ridge(inputs: np.ndarray, targets: np.ndarray, penalty: Penalty) -> np.ndarray:
    """From (rows, inputs) and (rows, targets) to the weights, (inputs, targets)."""
    return solve_ridge(inputs.T @ inputs, inputs.T @ targets, penalty)


def solve_ridge(gram: np.ndarray, products: np.ndarray, penalty: Penalty) -> np.ndarray:
    """The same from `inputs.T @ inputs` and `inputs.T @ targets`. Leading axes hold separate problems."""
    penalised, diagonal = gram.astype(np.float64), np.arange(gram.shape[-1])
    penalised[..., diagonal, diagonal] += penalty
    return np.linalg.solve(penalised, products)


def fit_by_person(inputs: np.ndarray, target: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """The weights of inputs of about unit size, then an offset, which is free. Each person counts once.

    The penalty is the one that does best on people who are left out in turn.
    """
    _, who, photos = np.unique(subjects, return_inverse=True, return_counts=True)
    terms, shares = np.column_stack([inputs, np.ones(len(inputs))]), 1 / photos[who]
    groups = [who % GROUPS == group for group in range(min(GROUPS, len(photos)))]
    weighted = terms * shares[:, None]
    grams = np.array([weighted[rows].T @ terms[rows] for rows in groups])
    products = np.array([weighted[rows].T @ target[rows, None] for rows in groups])

    def left_out_error(penalty: np.ndarray) -> float:
        fits = solve_ridge(grams.sum(axis=0) - grams, products.sum(axis=0) - products, penalty)[..., 0]
        return float(shares @ np.abs((terms * fits[who % GROUPS]).sum(axis=1) - target))

    penalties = (np.append(np.full(inputs.shape[1], penalty), 1e-9) for penalty in PENALTIES)
    return solve_ridge(grams.sum(axis=0), products.sum(axis=0), min(penalties, key=left_out_error))[:, 0]
