"""Stopping a command from outside, as Kubernetes, Slurm and a terminal do."""

import contextlib
import functools
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
import torch

import raybody
from raybody.training.needs import MAX_CPUS
from tests.support import (
    PHONE,
    command,
    descendants,
    is_alive,
    plain_environment,
    saved_step,
    started,
    wait_for,
)

ADVICE = "Stopped. Finished work is kept: run the same command again to go on."


def as_a_job(words, **variables):
    """With Ctrl-C on, even if the tests run in the background."""
    return started(
        words,
        env=plain_environment() | variables,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def stop(job, number):
    """Signals every process of the job, as Slurm does, and returns what the command printed."""
    family = descendants(job.pid)
    for process in [job, *family]:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(number)
    while job.poll() is None:
        family += descendants(job.pid)
        time.sleep(0.05)
    errors = job.communicate()[1]
    assert (job.returncode, errors.splitlines()[-1]) == (128 + number, ADVICE), errors
    assert not any(text in errors for text in ("Traceback", "SIGTERM received", "PC: @")), errors
    wait_for(lambda: not any(map(is_alive, family)), seconds=2)
    return errors


@pytest.mark.slow
@pytest.mark.parametrize(("number", "title"), [(signal.SIGTERM, "gcs_server"), (signal.SIGINT, "raylet/raylet")])
def test_during_the_start_of_ray(space, tmp_path, number, title):
    job = as_a_job(command("generate", "--space", space, "--out", tmp_path, settings=PHONE))
    wait_for(lambda: descendants(job.pid, title))
    stop(job, number)


@pytest.mark.slow
def test_during_generation_under_a_long_tmpdir(space, tmp_path):
    scratch, out = tmp_path / ("slurm-" * 20), tmp_path / "dataset"
    scratch.mkdir()
    job = as_a_job(command("generate", "--space", space, "--out", out, settings=PHONE), TMPDIR=str(scratch))
    wait_for(lambda: list(out.glob(".work/train*.json")) or job.poll() is not None)
    stop(job, signal.SIGTERM)
    assert 0 < raybody.inspect(out)["progress"]["rows"] < PHONE["dataset.samples"]
    assert list(scratch.glob("ray/session_2*/logs/raylet.out"))


@pytest.mark.slow
def test_on_a_cluster_that_goes_on(space, cluster, tmp_path):
    words = command("generate", "--space", space, "--out", tmp_path, "--address", cluster.address, settings=PHONE)
    job = as_a_job(words, **cluster.client_variables)
    wait_for(lambda: cluster.workers("ray::MapWorker"))
    stop(job, signal.SIGTERM)
    wait_for(lambda: not cluster.workers("ray::MapWorker"), seconds=20)


@pytest.mark.slow
@pytest.mark.usefixtures("trains_here")
def test_training_writes_a_checkpoint_and_goes_on_to_the_same_weights(phone_model, cluster, tmp_path, request):
    data, settings = phone_model.with_name("phone-dataset"), PHONE | {"train.epochs": 8, "train.batch": 32}
    out = tmp_path / "model"
    job = as_a_job(command("train", "--data", data, "--out", out, settings=settings))
    wait_for(lambda: (out / ".work/status.json").exists())
    assert saved_step(out) == 0
    errors = stop(job, signal.SIGTERM)
    step = saved_step(out)
    assert step > 0 and f"The checkpoint is at step {step:,} of" in errors

    request.addfinalizer(functools.partial(torch.set_num_threads, torch.get_num_threads()))
    allowed = int(os.environ.get("OMP_NUM_THREADS", MAX_CPUS))
    torch.set_num_threads(min(len(os.sched_getaffinity(0)), allowed))  # as that worker had: a sum's last bit follows it
    resumed, whole = (
        raybody.train(data, out=folder, overrides=settings, address=cluster.address)["training"]
        for folder in (out, tmp_path / "whole")
    )
    assert resumed["started_at_steps"] == [0, step]
    assert resumed["worker_weight_hashes"] == whole["worker_weight_hashes"]


def test_a_function_ends_its_program_on_sigterm_after_cleaning_up():
    script = """
import signal
from raybody.runtime.cluster import Cluster
from raybody.runtime.signals import uninterrupted
with Cluster() as cluster:
    cluster.callback(print, "cleaned")
    with uninterrupted():
        signal.raise_signal(signal.SIGTERM)
        print("held back")
    print("not reached")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (143, "held back\ncleaned\n", "")
