"""The fill of `kernel` and the walk of `outline`, in Triton."""

import triton
import triton.language as tl


@triton.jit
def project(
    vertices: tl.tensor, projections: tl.tensor, screen: tl.tensor, in_front: tl.tensor,
    VERTICES: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    view = tl.program_id(1).to(tl.int64)
    vertex = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    real = vertex < VERTICES
    at = view * VERTICES + vertex
    point = vertices + 3 * at
    a, b, c = tl.load(point, real), tl.load(point + 1, real), tl.load(point + 2, real)
    matrix = projections + 12 * view
    depth = tl.where(real, _row_times(matrix + 8, a, b, c), 1.0)
    tl.store(screen + 2 * at, _row_times(matrix, a, b, c) / depth, real)
    tl.store(screen + 2 * at + 1, _row_times(matrix + 4, a, b, c) / depth, real)
    tl.store(in_front + view + 0 * vertex, 0, ~(depth > 0.01))


@triton.jit
def _row_times(row: tl.tensor, a: tl.tensor, b: tl.tensor, c: tl.tensor) -> tl.tensor:
    return tl.load(row) * a + tl.load(row + 1) * b + tl.load(row + 2) * c + tl.load(row + 3)


@triton.jit
def _point(points: tl.tensor, numbers: tl.tensor, wanted: tl.tensor) -> tl.tensor:
    at = points + 2 * tl.load(numbers, wanted, 0)
    return tl.load(at, wanted, 0.0), tl.load(at + 1, wanted, 0.0)


@triton.jit
def face(
    screen: tl.tensor, faces: tl.tensor, facing: tl.tensor,
    VERTICES: tl.constexpr, FACES: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    view = tl.program_id(1).to(tl.int64)
    number = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    real = number < FACES
    points = screen + view * 2 * VERTICES
    ax, ay = _point(points, faces + 3 * number, real)
    bx, by = _point(points, faces + 3 * number + 1, real)
    cx, cy = _point(points, faces + 3 * number + 2, real)
    side = tl.where((bx - ax) * (cy - ay) > (by - ay) * (cx - ax), 1, -1)
    tl.store(facing + view * FACES + number, side.to(tl.int8), real)


@triton.jit
def _share(facing: tl.tensor, uses: tl.tensor, real: tl.tensor, FACES: tl.constexpr) -> tl.tensor:
    """What one of its two faces adds to an edge's weight."""
    use = tl.load(uses, real, 2 * FACES)
    side = tl.load(facing + use % FACES, use < 2 * FACES, 0).to(tl.int32)
    return tl.where(use < FACES, side, -side)


@triton.jit
def _next_pixel(position: tl.tensor, SIZE: tl.constexpr) -> tl.tensor:
    return tl.minimum(tl.maximum(tl.ceil(position - 0.5), 0.0), SIZE).to(tl.int32)


@triton.jit
def cross(
    screen: tl.tensor, facing: tl.tensor, in_front: tl.tensor, ends: tl.tensor, uses: tl.tensor, counts: tl.tensor,
    VERTICES: tl.constexpr, FACES: tl.constexpr, EDGES: tl.constexpr,
    WIDTH: tl.constexpr, HEIGHT: tl.constexpr, WORDS: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    """Marks where each column crosses a fold. Borrows between a word's bytes cancel in the sums."""
    view = tl.program_id(1).to(tl.int64)
    edge = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    real = edge < EDGES * tl.load(in_front + view)
    sides = facing + view * FACES
    weight = _share(sides, uses + 2 * edge, real, FACES) + _share(sides, uses + 2 * edge + 1, real, FACES)
    points = screen + view * 2 * VERTICES
    ax, ay = _point(points, ends + 2 * edge, weight != 0)
    bx, by = _point(points, ends + 2 * edge + 1, weight != 0)

    weight = tl.where(ax > bx, -weight, weight)
    column, last = _next_pixel(tl.minimum(ax, bx), WIDTH), _next_pixel(tl.maximum(ax, bx), WIDTH)
    slope = (by - ay) / tl.where(ax == bx, 1.0, bx - ax)
    while tl.max(last - column) > 0:
        row = _next_pixel(ay + (column + 0.5 - ax) * slope, HEIGHT)
        word = counts + (view * HEIGHT + row) * WORDS + column // 4
        tl.atomic_add(word, weight << (8 * (column % 4)), (column < last) & (row < HEIGHT), sem="relaxed")
        column += 1


@triton.jit
def sum_down(
    counts: tl.tensor, starts: tl.tensor,
    WIDTH: tl.constexpr, HEIGHT: tl.constexpr, WORDS: tl.constexpr, LANES: tl.constexpr,
) -> None:  # fmt: skip
    view = tl.program_id(0).to(tl.int64)
    word = tl.arange(0, LANES)
    running = tl.zeros([LANES], tl.int32)
    first = tl.full([LANES], HEIGHT * WIDTH, tl.int32)
    for row in range(HEIGHT):
        at = counts + (view * HEIGHT + row) * WORDS + word
        running += tl.load(at, word < WORDS, 0)
        tl.store(at, running, (word < WORDS) & ((running != 0) | (first < HEIGHT * WIDTH)))
        empty_bytes = ((running << 24) == 0).to(tl.int32) + ((running << 16) == 0) + ((running << 8) == 0)
        first = tl.where(running != 0, tl.minimum(first, row * WIDTH + 4 * word + empty_bytes), first)
    tl.store(starts + view, tl.min(first))


@triton.jit(do_not_specialize=["views"])
def walk(
    masks: tl.tensor, starts: tl.tensor, headings: tl.tensor, lengths: tl.tensor, views: int,
    WIDTH: tl.constexpr, HEIGHT: tl.constexpr, STRIDE: tl.constexpr, CAPACITY: tl.constexpr, WALKERS: tl.constexpr,
) -> None:  # fmt: skip
    view = tl.program_id(0).to(tl.int64) * WALKERS + tl.arange(0, WALKERS)
    walking = view < views
    start = tl.load(starts + view, walking, 0)
    x, y = start % WIDTH, start // WIDTH
    heading, length = tl.zeros([WALKERS], tl.int32), tl.zeros([WALKERS], tl.int32)
    step = tl.zeros([WALKERS], tl.int32)
    while tl.max(walking.to(tl.int32)) > 0:
        tl.store(headings + view * CAPACITY + step, heading.to(tl.uint8), walking)
        step += 1
        x += (heading == 1).to(tl.int32) - (heading == 3).to(tl.int32)
        y += (heading == 0).to(tl.int32) - (heading == 2).to(tl.int32)
        walking &= (x > 0) & (x < WIDTH) & (y > 0) & (y < HEIGHT)
        length = tl.where(walking & (y * WIDTH + x == start), step, length)
        walking &= (length == 0) & (step < CAPACITY)
        corner = masks + (view * HEIGHT + y) * STRIDE + x
        right = tl.load(corner + _ahead_left((heading + 3) & 3, STRIDE), walking, 0)
        left = tl.load(corner + _ahead_left(heading, STRIDE), walking, 0)
        heading = (heading + tl.where(right != 0, 3, tl.where(left != 0, 0, 1))) & 3
    tl.store(lengths + view, length, view < views)


@triton.jit
def _ahead_left(heading: tl.tensor, STRIDE: tl.constexpr) -> tl.tensor:
    return -tl.where((heading == 1) | (heading == 2), STRIDE, 0) - heading // 2
