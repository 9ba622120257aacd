"""Labels for the rows that have none, from a teacher that sees the weight and all of a subject's pairs at once."""

import numpy as np

from raybody.prediction.labelled import Labelled
from raybody.ridge import fit_by_person
from raybody.training.on_people.start import Start


class Teacher:
    def __init__(self, rows: Labelled, start: Start) -> None:
        self._rows, self._start, visits = rows, start, rows.visits()
        self._found, self._terms = (_means(own, visits) for own in (start.found, start.terms))

    def completed(self, labels: np.ndarray) -> np.ndarray:
        """It learns from these `labels`, which may be fewer than the rows have."""
        rows, labels = self._rows, labels.copy()
        is_weighed = rows.metadata.weight > 0
        for column, source in self._start.sources(labels).items():
            known = np.isfinite(labels[:, column])
            # Those without a weight get a teacher that has learned without it.
            for found, terms, pupils in zip(self._found, self._terms, (~is_weighed, is_weighed), strict=True):
                if (pupils := pupils & ~rows.has_label).any():
                    misses = labels[known, column] - found[known, source]
                    fit = fit_by_person(terms[known], misses, rows.subjects[known])
                    labels[pupils, column] = found[pupils, source] + terms[pupils] @ fit[:-1] + fit[-1]
        return labels


def _means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """(2, rows, columns), with each row replaced by the mean of its group."""
    sums = np.zeros((groups.max() + 1, 2, values.shape[2]))
    np.add.at(sums, groups, values.swapaxes(0, 1))
    return (sums / np.bincount(groups)[:, None, None])[groups].swapaxes(0, 1)
