"""The files in cluster/, against the schemas of the programs that read them."""

import gzip
import json
import os
import re
import shlex
import tomllib
from importlib import resources
from pathlib import Path

import jsonschema
import pytest
import ray
import typer.main
import yaml

from raybody.cli.main import app

ROOT = Path(__file__).parents[1]


def read(name):
    return yaml.safe_load((ROOT / "cluster" / name).read_text())


def ray_jobs():
    return read("rayjob.yaml")["spec"], read("raycronjob.yaml")["spec"]["jobTemplate"]


def test_the_launcher_file_fits_rays_schema_and_opens_nothing():
    launcher = read("aws.yaml")
    jsonschema.validate(launcher, json.loads((resources.files("ray") / "autoscaler/ray-schema.json").read_text()))
    nodes = launcher["available_node_types"]
    assert launcher["provider"]["use_internal_ips"] and launcher["auth_mode"] == "token"
    assert all({"SecurityGroupIds", "IamInstanceProfile"} <= node["node_config"].keys() for node in nodes.values())
    assert nodes.pop("head")["resources"] == {"CPU": 0}
    assert {node["min_workers"] for node in nodes.values()} == {0}
    assert "0.0.0.0" not in json.dumps(launcher)


def closed(schema):
    """Kubernetes drops keys that a schema lacks, so a misspelt one must fail here."""
    if not isinstance(schema, dict):
        return schema
    inner = {key: closed(value) for key, value in schema.items()}
    return (
        {"additionalProperties": False} | inner if schema.get("type") == "object" and "properties" in schema else inner
    )


@pytest.mark.skipif("KUBERAY_SCHEMAS" not in os.environ, reason="KUBERAY_SCHEMAS names no folder of KubeRay's schemas")
@pytest.mark.parametrize(("kind", "longest_name"), [("RayJob", 47), ("RayCronJob", 36)])
def test_the_kuberay_files_fit_its_schemas(kind, longest_name):
    schema = json.loads(gzip.decompress(Path(os.environ["KUBERAY_SCHEMAS"], f"{kind}.schema.json.gz").read_bytes()))
    document = read(f"{kind.lower()}.yaml")
    jsonschema.validate(document, closed(schema))
    assert document["kind"] == kind and len(document["metadata"]["name"]) <= longest_name


def test_versions_agree_everywhere():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert f"ray[data,default,train]=={ray.__version__}" in project["dependencies"]
    for job in ray_jobs():
        assert job["rayClusterSpec"]["rayVersion"] == ray.__version__
        assert job["rayClusterSpec"]["authOptions"]["mode"] == "token"
    tags = {
        tag for path in (ROOT / "cluster").glob("*.yaml") for tag in re.findall(r"/raybody:(\S+)", path.read_text())
    }
    assert tags == {project["version"]}


def test_every_entry_point_parses_and_its_recipe_is_in_the_image():
    pod = read("cronjob.yaml")["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    for words in [*(shlex.split(job["entrypoint"]) for job in ray_jobs()), pod["containers"][0]["command"]]:
        arguments = typer.main.get_command(app).commands[words[1]].make_context(words[1], words[2:]).params
        assert (ROOT / arguments["recipe"].removeprefix("/opt/raybody/")).is_file()
    copies = [
        line.split()[1:-1] for line in (ROOT / "cluster/Dockerfile").read_text().splitlines() if line.startswith("COPY")
    ]
    assert ["jobs"] in copies and all((ROOT / source).exists() for sources in copies for source in sources)
