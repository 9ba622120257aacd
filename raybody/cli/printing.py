"""Results that are tables or lists, for people to read."""

import json
import sys
from collections.abc import Iterable, Iterator
from typing import Any

type Result = dict[str, Any]
type Lines = Iterator[str]

MAIN_GIRTHS = "chest", "waist", "hip"


def outline(result: Result, indent: str = "") -> Lines:
    """Any result, a key to a line."""
    for key, value in result.items():
        label = f"{indent}{key.replace('_', ' ')}:"
        if isinstance(value, dict) and any(isinstance(inner, dict | list) for inner in value.values()):
            yield label
            yield from outline(value, indent + "  ")
        else:
            yield f"{label} {_text(value)}"


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {_text(inner)}" for key, inner in value.items()) or "none"
    if isinstance(value, list):
        return ", ".join(map(_text, value)) or "none"
    if isinstance(value, bool) or value is None:
        return {True: "yes", False: "no", None: "none"}[value]
    if isinstance(value, int | float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return str(value)


def evaluation(result: Result) -> Lines:
    guess = result["height_only"]
    samples = f"{result['samples']:,} " + ("pairs" if result["pairs"] == 1 else f"groups of {result['pairs']} pairs")
    yield f"Errors in cm, on {result['people']:,} people ({samples}; {result['refused']:,} refused)"
    yield f"from the masks and the {', '.join(result['inputs'])}:"
    yield f"{'':<20}{'mean':>8}{'bias':>8}{'90th':>8}{'from height alone':>20}"
    for label, key in ("vertex mean", "vertex_mean_cm"), ("vertex max", "vertex_max_cm"):
        if result[key] is not None:
            yield f"{label:<20}{result[key]:>8.2f}{'':>16}{guess[key]:>20.2f}"
    for name, errors in result["measurements"].items():
        figures = "".join(f"{errors[key]:>8.2f}" for key in ("mae_cm", "bias_cm", "p90_cm"))
        guessed = guess["measurements"].get(name)
        yield f"{name:<20}{figures}" + (f"{guessed['mae_cm']:>20.2f}" if guessed else "")
    shown = [name for name in MAIN_GIRTHS if name in result["measurements"]]
    yield f"\n{'':<20}{'people':>8}" + "".join(f"{name:>8}" for name in shown)
    for label, key in ("BMI", "by_bmi"), ("sex", "by_sex"):
        for group, errors in result[key].items():
            found = (errors["measurements"].get(name) for name in shown)
            figures = "".join(f"{own['mae_cm']:>8.2f}" if own else " " * 8 for own in found)
            yield f"{f'{label} {group}':<20}{errors['people']:>8}{figures}"
    yield ""


def comparison(result: Result) -> Lines:
    for name in ("first", "second"):
        own = result[name]
        yield f"The {name} model is {own['model']}, given the {', '.join(own['inputs'])}. Refused: {own['refused']:,}."
    yield f"Mean errors in cm, on {result['people']:,} people ({result['samples']:,} pairs that both answer):"
    yield f"{'':<24}{'first':>8}{'second':>8}{'change':>8}{'95% interval':>20}  better"
    for name, own in (*result["measurements"].items(), ("all together", result["overall"])):
        interval = "" if own["low_cm"] is None else "{low_cm:+.2f} to {high_cm:+.2f}".format(**own)
        figures = "{first_cm:>8.2f}{second_cm:>8.2f}{difference_cm:>+8.2f}".format(**own)
        yield f"{name:<24}{figures}{interval:>20}  {own['better'] or 'cannot tell'}"
    yield from warnings(result)


def verdict(result: Result) -> Lines:
    yield f"Mean errors in cm, with 95% margins, by cross-validation on {result['people']['validation']:,} people:"
    for part in result["verdict"]:
        yield f"\nGiven the {', '.join(part['inputs'])}:"
        yield f"{'':<20}{'before':>14}{'after':>14}{'with no image':>16}{'with more people':>20}  starts from"
        labels = {name: part["labels"][name] for name in result["outputs"] if name in part["labels"]}
        for name, own in labels.items():
            before, after, no_image = (_with_margin(own, key) for key in ("before", "after", "no_image"))
            more = f"{own['with_more_people_cm']:.2f} with {own['more_people']:,}"
            yield f"{name:<20}{before:>14}{after:>14}{no_image:>16}{more:>20}  {own['starts_from']}"
        idle = [name for name, own in labels.items() if own["image_gain_cm"] <= own["image_gain_margin_cm"]]
        if idle:
            yield f"These people do not show that the images help with: {', '.join(idle)}."
    yield ""
    for name, own in result["measurements"].items():
        if (tape := own.get("follows")) and (tape["name"] != name or tape["offset_cm"]):
            yield f"Your {name} is about the mesh's {tape['name']} {tape['offset_cm']:+.1f} cm."
    yield from warnings(result)


def _with_margin(figures: Result, key: str) -> str:
    error, margin = figures[f"{key}_cm"], figures[f"{key}_margin_cm"]
    return "" if error is None else f"{error:.2f} +/-{margin:.2f}"


def body(result: Result) -> Lines:
    for name, value in result["measurements"].items():
        unit = "kg" if "kg" in value else "cm"
        interval = (
            "   90%: {low_cm:.1f} to {high_cm:.1f}, from {interval_from}".format(**value) if "low_cm" in value else ""
        )
        on_mesh = f"   (as labelled; {value['mesh_cm']:.1f} by the mesh's tape)" if "mesh_cm" in value else ""
        yield f"{name:<20}{value[unit]:>7.1f} {unit}{interval}{on_mesh}"
    for name, angle in result["angles"].items():
        yield f"{name:<20}{angle['degrees']:>7.1f} degrees"
    for problem in result.get("problems", ()):
        pair = f" in pair {problem['pair']}" if "pair" in problem else ""
        yield f"Problem{pair} ({problem['code']}): {problem['message']}"
    yield from warnings(result)


def warnings(result: Result) -> Lines:
    return (f"Warning: {warning}" for warning in result["warnings"])


def versions(result: Result) -> Lines:
    for version in result["versions"]:
        verdict = "promoted" if version["promoted"] else "rejected"
        state = "current" if version["number"] == result["current"] else verdict
        yield f"{version['number']:>4}  {version['created']}  {state:<9} {version['reason']}"


def pruned(result: Result) -> Lines:
    verb, folders = ("Removed", result["removed"]) if "removed" in result else ("Would remove", result["would_remove"])
    yield f"{verb} {result['bytes'] / 1e6:,.1f} MB. Folders: {len(folders)}." if folders else "Nothing to remove."


def checks(result: Result) -> Lines:
    for check in result["checks"]:
        yield f"{'ok' if check['ok'] else 'FAULT':<6}{check['check']:<8}{check['node']}: {check['detail']}"


def show(result: Result, as_json: bool, lines: Iterable[str]) -> None:
    print(json.dumps(result, indent=1) if as_json else "\n".join(lines), file=sys.__stdout__)
