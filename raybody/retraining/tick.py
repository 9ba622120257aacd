"""One tick of a schedule: make a candidate from what has changed, and promote it only if it is no worse."""

import functools
from datetime import UTC, datetime

from raybody.bodies.space import build_space, read_split
from raybody.dataset.generate import generate_dataset
from raybody.models.registry import KEY_LENGTH, SUBJECT, Registry, Version, open_model
from raybody.operations import STAGES
from raybody.operations.pipeline import Pipeline
from raybody.recipe.loading import Overrides, RecipeLike, load_recipe
from raybody.recipe.recipe import Recipe
from raybody.retraining.roster import Roster
from raybody.retraining.verdict import Verdict
from raybody.retraining.versioning import describe
from raybody.runtime.artifact import Artifact, Destination, Json, Plan, digest, encode_json
from raybody.runtime.cluster import Cluster
from raybody.runtime.errors import InputError
from raybody.runtime.lease import Lease
from raybody.runtime.migration import is_reusable
from raybody.runtime.storage import Location, PathLike
from raybody.training.on_people.stage import second_stage, tuning_keys


def retrain(
    recipe: RecipeLike,
    *,
    registry: PathLike,
    people: PathLike | None = None,
    overrides: Overrides = (),
    address: str | None = None,
) -> Json:
    """The result's `status` is `promoted`, `rejected`, `unchanged`, or `busy` while another run works."""
    settings = load_recipe(load_recipe(recipe, overrides), {"people.table": people} if people else {})
    location = Location.at(registry)
    lease = Lease(Registry.open_or_create(location).lock, settings.retrain.lock_seconds)
    with Cluster(address, settings.cluster.wait_minutes) as cluster, lease.held() as is_ours:
        state = Registry.open(location)
        if not is_ours:
            return {"status": "busy", "current": state.current}
        return _Tick(settings, state, lease, cluster).run()


class _Tick(Pipeline):
    def __init__(self, recipe: Recipe, registry: Registry, lease: Lease, cluster: Cluster) -> None:
        self._registry, self._lease, self._roster = registry, lease, Roster(recipe, registry, lease)
        super().__init__(recipe, self._roster.table, registry.location, cluster)
        made_from = registry.made_from(registry.current) if registry.current else set()
        if not self.table and any(person.startswith(SUBJECT) for person in made_from):
            raise InputError("The current model was tuned on real people. Give people.table, or use another registry.")
        self._base = open_model(recipe.model.base) if recipe.model.base else None
        if self._base and self._base.location.lies_in(registry.location):
            raise InputError(
                "model.base lies in this registry. A removed person would stay in every later model through it. "
                "Use a base model from elsewhere."
            )

    def run(self) -> Json:
        registry, request = self._registry, self._request()
        self._roster.refuse_mass_departure(self.recipe.retrain.removals)
        last = registry.versions[-1] if registry.versions else None
        if last and last.request == request:
            self._roster.record()
            return {"status": "unchanged", "current": registry.current}

        self.make(STAGES)
        model = str(self.final_model.location).removeprefix(f"{registry.location}/")
        version = self._add_version(model, request)
        status = "promoted" if version.promoted else "rejected"
        return {"status": status, "current": registry.current, "version": describe(registry, version)}

    def destination(self, name: str) -> Destination:
        return functools.partial(_folder_for, self._registry)

    def build_space(self) -> Artifact:
        space = build_space(self.recipe, self._roster.source, self.destination("space"), self._roster.meshes)
        self._roster.record()  # only now, since sources that give no space are not to be trusted
        return space

    def _request(self) -> str:
        """A hash of all that decides a version."""
        keys = [self.recipe.read_by(kind) for kind in ("space", "dataset", "model", "version")]
        tuning = self.table and [self._roster.table_fingerprint, tuning_keys(second_stage(self.recipe))]
        return _key(self._roster.meshes, self._base and self._base.fingerprint, keys, tuning)

    def _add_version(self, model: str, request: str) -> Version:
        registry, verdict = self._registry, self._judge()
        number, people = len(registry.versions) + 1, read_split(self.artifact("space"))
        for part, subjects in self.subjects.items():
            people[part] += [SUBJECT + subject for subject in subjects]
        self._lease.confirm()
        registry.record_people(number, people)
        self.evaluate(registry.folder(number) / "report")

        created = datetime.now(UTC).isoformat(timespec="seconds")
        version = Version(number, created, verdict.promoted, verdict.reason, model, request, verdict.figures)
        registry.versions.append(version)
        registry.current = number if version.promoted else registry.current
        self._save()
        return version

    def _judge(self) -> Verdict:
        # Imported here: a tick with nothing to do needs no torch.
        from raybody.models.saved import load_model
        from raybody.retraining.comparison import OnPeople, OnScans, verdict_on

        candidate = load_model(self.final_model.location)
        trial = OnPeople(self.held_out, candidate) if self.held_out else OnScans(self.artifact("dataset"), self._render)
        return verdict_on(candidate, trial, self._registry, self._roster.everyone, self.recipe.retrain)

    def _render(self, capture_keys: Json) -> Artifact:
        """The held-out people, as another capture shows them."""
        recipe = load_recipe(self.recipe, capture_keys | {"dataset.samples": 1})
        return generate_dataset(recipe, self.artifact("space"), self.destination("dataset"), self.cluster)

    def _save(self) -> None:
        self._lease.confirm()
        self._registry.save()


def _folder_for(registry: Registry, plan: Plan) -> Location:
    """The folder that holds this plan, so that earlier work is reused or resumed; or else a new one."""
    for folder in registry.artifact_folders(f"{plan.kind}s").values():
        stored = Plan.read(folder)
        if stored and is_reusable(stored.format) and (stored.recipe, stored.inputs) == (plan.recipe, plan.inputs):
            return folder
    return registry.location / f"{plan.kind}s" / _key(plan.recipe, plan.inputs)


def _key(*parts: object) -> str:
    return digest(encode_json(parts))[:KEY_LENGTH]
