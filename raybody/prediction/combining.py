"""Several pairs of one person, and one answer."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from raybody.models.intervals import USUAL_HALF_WIDTH
from raybody.prediction.answers import Answer, Outcome
from raybody.prediction.problems import Problem, Refused
from raybody.prediction.screening import GRAVE
from raybody.recipe.measurements import MAIN_GIRTHS

MAX_PAIRS = 1000
AGREEMENT = 0.1  # good pairs of one person are nearly always within this share of each other


def combined(outcomes: Sequence[Outcome]) -> Outcome:
    """The weighted mean of the pairs that agree. Those that are refused, or are outvoted, are left out."""
    if len(outcomes) == 1:
        return outcomes[0]
    if len(outcomes) > MAX_PAIRS:
        return Refused(f"There are {len(outcomes):,} pairs of one person. Give at most {MAX_PAIRS:,}.")
    numbered = list(enumerate(outcomes, 1))
    problems = [replace(problem, pair=number) for number, own in numbered for problem in own.problems]
    # The same photos, sent twice, tell nothing new.
    distinct = {own.centimetres.round(2).tobytes(): (n, own) for n, own in numbered[::-1] if isinstance(own, Answer)}
    answers = dict(sorted(distinct.values(), key=lambda pair: pair[0]))
    faults = [f"Pair {number}: {own}" for number, own in numbered if isinstance(own, Refused) and not own.problems]
    if not answers:
        return Refused(" ".join([*faults, str(Refused.because_of(problems))]).strip(), problems)

    agrees = dict(zip(answers, _agreeing(list(answers.values())), strict=True))
    disagreement = Problem.of("pairs_disagree", is_grave=False)
    if 2 * sum(agrees.values()) > len(agrees):
        problems += [replace(disagreement, pair=number) for number in agrees if not agrees[number]]
        mean = _mean([own for number, own in answers.items() if agrees[number]])
    else:  # any of them may be the right one
        mean = _mean(list(answers.values()))
        apart = max(np.abs(own.centimetres / mean.centimetres - 1)[:MAIN_GIRTHS].max() for own in answers.values())
        problems.append(replace(disagreement, is_grave=bool(apart >= GRAVE)))
        if apart >= GRAVE:
            return Refused.because_of(problems)
        mean = replace(mean, doubt=max(mean.doubt, float(apart)), pairs=1)
    warnings = [f"Pair {number}: {warning}" for number, own in answers.items() for warning in own.warnings]
    return replace(mean, problems=problems, warnings=faults + warnings)


def _agreeing(answers: list[Answer]) -> list[bool]:
    """With the one that is nearest to all the others."""
    girths = np.log(np.array([own.centimetres[:MAIN_GIRTHS] for own in answers]).clip(1))
    doubts = np.array([own.doubt for own in answers])
    distances = np.abs(girths[:, None] - girths).max(axis=2) / np.hypot(AGREEMENT, np.hypot(doubts[:, None], doubts))
    return (distances[distances.sum(axis=1).argmin()] <= 1).tolist()


def _mean(answers: list[Answer]) -> Answer:
    weights = 1 / (USUAL_HALF_WIDTH**2 + np.square([own.doubt for own in answers]))
    weights /= weights.sum()
    return Answer(
        coefficients=(weights @ [own.coefficients for own in answers]).astype(np.float32),
        centimetres=weights @ [own.centimetres for own in answers],
        doubt=float(weights @ [own.doubt for own in answers]),
        is_weighed=all(own.is_weighed for own in answers),
        problems=[],
        warnings=[],
        pairs=float(1 / np.square(weights).sum()),
    )
