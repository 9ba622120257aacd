"""From the last checkpoint of a fine-tuning to the model's folder."""

from raybody.bodies.template import TEMPLATE_FILE
from raybody.models.intervals import CALIBRATED_INPUTS, Validation
from raybody.models.saved import ROUGH_FILE, Model, add_weights
from raybody.models.seen import SEEN_FILE
from raybody.models.summary import Interval, Output
from raybody.prediction.screening import screened
from raybody.recipe.measurements import AS_LABELLED
from raybody.runtime.artifact import Artifact, Draft, Json
from raybody.segmentation import identity
from raybody.training.checkpoint import Checkpoint
from raybody.training.on_people.choosing import Choice
from raybody.training.on_people.definitions import carry_over, tape_under
from raybody.training.on_people.examples import Examples
from raybody.training.on_people.folds import Folds
from raybody.training.on_people.start import Start
from raybody.training.on_people.task import starting_copies
from raybody.training.on_people.verdict import verdict_on


def save_tuned(
    base: Model, examples: Examples, start: Start, folds: Folds, state: Checkpoint, draft: Draft
) -> Artifact:
    choice = Choice.among(starting_copies(base.body_model, examples.measurements, folds), state.weights, folds)
    scored = examples.rows[choice.scored]
    validation = Validation(
        examples.measurements, choice.answers[: len(CALIBRATED_INPUTS)], choice.truth, scored.subjects
    )
    doubts = screened(examples.familiar, scored.doubts, scored.metadata.height).max(axis=1)
    outputs = _outputs(base, examples, start, validation.intervals("people", doubts))
    carry_over(choice.model, outputs)

    add_weights(draft, choice.model)
    draft.add(SEEN_FILE, examples.seen.encode())
    for name in (TEMPLATE_FILE, ROUGH_FILE):
        draft.add(name, base.artifact.file(name))
    changes = {
        "measurements": outputs,
        "familiar": examples.familiar,
        "outputs": examples.measurements,
        "knows_weight": examples.inputs.weight,
        "knows_sex": examples.inputs.sex,
        "segmenter": examples.segmenter and identity.keep_in(draft, examples.segmenter),
        "people": examples.counts() | {"validation": len(set(scored.subjects))},
        "training": state.record | _record_of(choice, draft.plan.recipe["train"]["epochs"]),
        "base_training": base.summary.training,
        "validation_errors_cm": validation.errors_cm(),
        "verdict": verdict_on(choice, examples, folds, start),
        "warnings": examples.warnings,
    }
    return draft.finish(base.summary.model_copy(update=changes).to_json())


def _outputs(base: Model, examples: Examples, start: Start, intervals: dict[str, Interval]) -> dict[str, Output]:
    """A measurement keeps the base model's definition and interval, unless the table gives it new ones."""
    outputs = base.outputs
    for name in examples.labelled:
        labels = examples.rows.labels[:, examples.measurements.index(name)]
        before = outputs[name].interval if name in outputs else None
        interval = intervals.get(name, before)
        if examples.warnings and before and interval and before.origin == "people":  # the base knew their labels
            interval = max(before, interval, key=lambda own: own.share)
        follows = tape_under(name, labels, examples.rows, start.tapes[1], base.template)
        outputs[name] = Output(unit="cm", definition=AS_LABELLED, interval=interval, follows=follows)
    return outputs


def _record_of(choice: Choice, epochs: int) -> Json:
    return {
        "reach": choice.reach,
        "best_epoch": epochs if choice.reach else 0,
        "validation_loss": float(choice.losses.min()),
        "starting_validation_losses": [float(choice.losses[0])],
    }
