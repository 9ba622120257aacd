"""Harder meshes of the same people, for the other benchmarks: a dense one and an open one."""

from pathlib import Path

import numpy as np
import typer

PEOPLE = 400
DENSE_TRIANGLES = 27_000


def main(meshes: Path, out: Path) -> None:
    with np.load(meshes) as scans:
        vertices, faces = scans["vertices"][:PEOPLE], scans["faces"]
    random = np.random.default_rng(0)
    out.mkdir(parents=True, exist_ok=True)

    # A new vertex in a face makes three triangles of it.
    order = random.permutation(len(faces))
    split, whole = np.split(faces[order], [(DENSE_TRIANGLES - len(faces)) // 2])
    middles = len(vertices[0]) + np.arange(len(split))
    thirds = [np.column_stack([split[:, side], split[:, (side + 1) % 3], middles]) for side in range(3)]
    denser = np.concatenate([vertices, vertices[:, split].mean(axis=2)], axis=1)
    np.savez(out / "dense.npz", vertices=denser, faces=np.concatenate([whole, *thirds]))

    # Scans often lack their soles, and have small holes elsewhere.
    elevation = vertices[0, faces, 1].max(axis=1) - vertices[0, :, 1].min()
    np.savez(out / "open.npz", vertices=vertices, faces=faces[(elevation > 0.01) & (random.random(len(faces)) > 0.01)])


if __name__ == "__main__":
    typer.run(main)
