"""One round of refinement on the people of Liu et al., against the bodies that their own refinement added."""

from pathlib import Path

import numpy as np
import typer
from scipy.spatial import KDTree

from raybody.bodies.augment import Bodies, refine
from raybody.recipe.loading import load_recipe


def main(space: Path) -> None:
    """`space` is an .npz of `coefficients`, `heights`, `refined_coefficients` and `refined_heights`."""
    arrays = np.load(space)
    people = Bodies(arrays["coefficients"], arrays["heights"], np.zeros(len(arrays["heights"])))
    ours = refine(people, load_recipe("paper").augment)[len(people) :].table()[:, :-1]
    theirs = np.column_stack([arrays["refined_coefficients"], arrays["refined_heights"]])
    distances, matches = KDTree(ours).query(theirs)
    print(f"{len(people):,} people. Added: {len(ours):,}; theirs: {len(theirs):,}.")
    print(f"Matched one to one: {len(set(matches)):,}, each within {distances.max():.1e}.")


if __name__ == "__main__":
    typer.run(main)
