"""The few lines that end a command: what was made, how good it is, and what to run next."""

from raybody.cli.next_step import NextStep, sibling
from raybody.cli.printing import MAIN_GIRTHS, Lines, Result, verdict, warnings
from raybody.operations import STAGES

SHOWN = 3  # measurements


def space(result: Result) -> Lines:
    people, errors = result["people"], result["label_error_cm"]
    yield (
        f"Space: {result['path']}, with {result['components']} components, from {people['train']:,} people. "
        f"{people['validation']:,} more are kept for validation, and {people['test']:,} for testing."
    )
    yield f"Mean error of its labels against its tapes: {_centimetres(errors)}."
    yield from warnings(result)


def dataset(result: Result) -> Lines:
    yield (
        f"Dataset: {result['path']}, with {result['rows']['train']:,} training rows. "
        f"Its {result['shards']:,} shards take {result['bytes'] / 1e6:,.1f} MB."
    )


def model(result: Result) -> Lines:
    people, errors = result.get("people"), result.get("validation_errors_cm")
    if people:
        refused = f" {people['refused']:,} rows were left out." if people["refused"] else ""
        wrong = f" {people['wrong_labels']:,} unlikely labels were left out." if people.get("wrong_labels") else ""
        others = f", and {people['unlabelled']:,} more without labels" if people.get("unlabelled") else ""
        yield f"Model: {result['path']}, fine-tuned on {people['train']:,} people{others}.{refused}{wrong}"
    else:
        yield f"Model: {result['path']} ({result['name']}), trained on {result['training']['rows']:,} rows."
    if "verdict" in result:
        yield from verdict(result)
    elif errors:
        who = f"{people['validation']:,} validation people" if people else "simulated validation people"
        yield f"Mean error on {who}, who also chose the epoch: {_centimetres(errors)}."


def trained(result: Result, step: NextStep, *, data: str | None, table: str | None) -> Lines:
    path = result["path"]
    if result["kind"] == "segmenter":
        photos, loss = result["photos"], result["training"]["validation_loss"]
        yield f"Segmenter: {path}, trained on {photos['train']:,} photos at {result['image_size']} pixels."
        yield f"Its loss on {photos['validation']:,} validation photos is {loss:.3f}."
        yield f"Next: add `--segmenter {path}` to `segment`, `predict` or `finetune`."
        return
    yield from model(result)
    if data:
        yield from step.command("evaluate", path, "--data", data, "--report", sibling(path, "report"))
    else:
        yield from step.command("predict", path, "--people", table, "--out", sibling(path, "results.csv"))


def evaluation(result: Result, step: NextStep) -> Lines:
    errors, guessed = (
        {name: own["mae_cm"] for name, own in figures["measurements"].items()}
        for figures in (result, result["height_only"])
    )
    yield f"Mean error on {result['people']:,} people: {_centimetres(errors)}."
    if guessed := {name: guessed[name] for name in errors if name in guessed}:
        yield f"A guess from height alone, with no image: {_centimetres(guessed)}."
    yield from warnings(result)
    if example := result.get("example"):
        yield f"Report: {result['report']}"
        images = example["front"], example["side"]
        yield from step.command("predict", result["model"], *images, "--height", example["height_cm"])


def run(result: Result, step: NextStep, out: str) -> Lines:
    """After the last stage, the figures on held-out people stand for those of the earlier stages."""
    is_whole = "evaluation" in result
    for name, describe in {"space": space, "dataset": dataset, "model": model, "tuned": model}.items():
        if name in result:
            yield from list(describe(result[name]))[: 1 if is_whole else None]
    if is_whole:
        yield from warnings(result["space"]) if "space" in result else ()
        yield from evaluation(result["evaluation"], step)
    else:
        done = "train" if "model" in result else "generate" if "dataset" in result else "space"
        yield from step.run(out, STAGES[STAGES.index(done) + 1])


def results(result: Result) -> Lines:
    yield f"Results: {result['path']}, with {result['rows'] - result['refused']:,} of {result['rows']:,} rows measured."
    if result["refused"]:
        yield "The column `status` says why each other row was refused."
    if result["problems"]:
        yield f"Rows with problems: {', '.join(f'{code} {count:,}' for code, count in result['problems'].items())}."


def masks(result: Result, step: NextStep) -> Lines:
    table, found = result["table"], result["photos"] - result["refused"]
    yield f"Masks: {table} lists them, for {found:,} of {result['photos']:,} photos. Look through them before training."
    yield from step.command("train", "--photos", table, "--out", sibling(table.rpartition("/")[0], "segmenter"))


def exported(result: Result) -> Lines:
    yield f"ONNX model: {result['path']}, with {len(result['measurements'])} measurements."
    yield f"It takes {', '.join(result['inputs'])}, and gives {' and '.join(result['outputs'])}."


def job(result: Result, step: NextStep, out: str) -> Lines:
    yield f"Job {result['job']}: {result['status']}. {result.get('message', '')}".strip()
    yield from step.command("inspect", out)


def tick(result: Result, step: NextStep, registry: str) -> Lines:
    if version := result.get("version"):
        yield f"Version {version['number']} was {result['status']}. Its mean error is {version['reason']}."
        yield f"Report: {version['report']}/report.html"
    elif result["status"] == "busy":
        yield "The registry is busy with another run, so this one did nothing."
    else:
        yield "The recipe and its inputs are unchanged, so no version was made."
    yield f"The current version is {result['current']}." if result["current"] else "No version is current yet."
    yield from step.command("versions", registry)


def _centimetres(errors: dict[str, float]) -> str:
    """The main girths if there are any, else the first few measurements."""
    names = [name for name in MAIN_GIRTHS if name in errors] or list(errors)[:SHOWN]
    return ", ".join(f"{name} {errors[name]:.2f} cm" for name in names)
