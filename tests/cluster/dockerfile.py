"""Reads cluster/Dockerfile, and carries out its steps in a clean Debian root, without a Docker engine."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from string import Template

from tests.cluster.files import ROOT

DOCKERFILE = ROOT / "cluster/Dockerfile"
DOCKERS_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
PYTHONS_PACKAGES = "ca-certificates", "libexpat1", "libffi8", "libreadline8t64", "libsqlite3-0", "netbase"
# Mounts and processes end with the command, so that removing the root afterwards meets neither.
PRIVATELY = ["unshare", "--mount", "--propagation=private", "--pid", "--fork", "--kill-child"]


def steps():
    lines = [line for line in DOCKERFILE.read_text().splitlines() if not line.lstrip().startswith("#")]
    return [tuple(line.split(maxsplit=1)) for line in "\n".join(lines).replace("\\\n", "").splitlines() if line]


def assigned(arguments, variables):
    pairs = (word.split("=", 1) for word in shlex.split(arguments))
    return variables | {name: Template(value).substitute(variables) for name, value in pairs}


def image_variables():
    variables = {"PATH": DOCKERS_PATH}
    for instruction, arguments in steps():
        if instruction == "ENV":
            variables = assigned(arguments, variables)
    return variables


def build_context():
    """The working tree's files that git does not ignore, and that Dockerfile.dockerignore lets through."""
    everything, *rules = DOCKERFILE.with_suffix(".dockerignore").read_text().split()
    assert everything == "*"
    allowed = [rule[1:] for rule in rules if rule.startswith("!")]
    names = output_of("git", "-C", ROOT, "ls-files", "--cached", "--others", "--exclude-standard", "--", *allowed)
    return [Path(name) for name in names.splitlines() if (ROOT / name).exists()]


def copies(arguments):
    """Each file that a COPY takes, and its place in the image."""
    *sources, target = shlex.split(arguments)
    context = build_context()
    for source in map(Path, sources):
        files = [file for file in context if file.is_relative_to(source)]
        assert files, f"{source} is not in the build context"
        for file in files:
            if file != source:
                yield file, Path(target, file.relative_to(source))
            else:
                yield file, Path(target, file.name) if target.endswith("/") else Path(target)


def debian_mirror():
    """The one that this machine's apt uses, if it uses one."""
    return output_of("apt-get", "indextargets", "--format=$(REPO_URI)", "Label: Debian").partition("\n")[0]


def output_of(*words):
    done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=1800, check=False)
    assert done.returncode == 0, f"{words[-1]}\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done.stdout


class Image:
    """A folder that stands for the image. An instruction that it does not know is an error."""

    def __init__(self, folder):
        self.folder, self._variables, self._account, self._directory = folder, {"PATH": DOCKERS_PATH}, "0", "/"

    def build(self):
        for instruction, arguments in steps():
            getattr(self, f"_{instruction.lower()}")(arguments)

    def run_offline(self, command):
        """As the image's user, with the image's variables alone, and with no network but loopback."""
        return self._enter(command, self._variables, [["ip", "link", "set", "lo", "up"]], "--net")

    def inside(self, path):
        return self.folder / Path(self._directory, path).relative_to("/")

    def _from(self, base):
        version, suite = re.fullmatch(r"python:([\d.]+)-slim-(\w+)", base).groups()
        packages = "--variant=minbase", f"--include={','.join(PYTHONS_PACKAGES)}"
        output_of(*PRIVATELY, "debootstrap", *packages, suite, self.folder, debian_mirror())
        # As in Debian's own image, packages start no service and dpkg does not wait for the disk.
        self.inside("/usr/sbin/policy-rc.d").write_text("#!/bin/sh\nexit 101\n")
        self.inside("/usr/sbin/policy-rc.d").chmod(0o755)
        self.inside("/etc/dpkg/dpkg.cfg.d/unsafe-io").write_text("force-unsafe-io\n")
        shutil.copy("/etc/hosts", self.inside("/etc/hosts"))
        self._add_python(version)

    def _add_python(self, version):
        """Python's own image has it in /usr/local. The one that runs these tests stands in, with its own libraries."""
        source, target, name = Path(sys.base_prefix), self.inside("/usr/local/python"), f"python{version}"
        for folder in ("lib", "include"):
            unwanted = shutil.ignore_patterns("site-packages", "test")
            shutil.copytree(source / folder / name, target / folder / name, ignore=unwanted)
        for library in source.glob("lib/*.so*"):
            shutil.copy(library, self.inside("/usr/local/lib") if name in library.name else target / "lib")
        (target / "bin").mkdir()
        shutil.copy(source / "bin" / name, target / "bin")
        # Through a link, a virtual environment would look for the standard library beside the link.
        self.inside("/usr/local/bin/python3").write_text(f'#!/bin/sh\nexec /usr/local/python/bin/{name} "$@"\n')
        self._run("chmod +x /usr/local/bin/python3 && ldconfig")

    def _run(self, command):
        """pip takes this machine's PIP_ variables, and can read the files and folders that they name."""
        lent, mounts = {name: value for name, value in os.environ.items() if name.startswith("PIP_")}, []
        for name, value in lent.items():
            if name != "PIP_CACHE_DIR" and value.startswith("/") and Path(value).exists():
                lent[name] = f"/run/{name}"
                place = self.inside(lent[name])
                mounts += [["mkdir" if Path(value).is_dir() else "touch", place], ["mount", "-Br", value, place]]
        self._enter(command, self._variables | lent, mounts)

    def _env(self, arguments):
        self._variables = assigned(arguments, self._variables)

    def _copy(self, arguments):
        for source, target in copies(arguments):
            self.inside(target).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / source, self.inside(target))

    def _user(self, account):
        self._account = account

    def _workdir(self, directory):
        self.inside(directory).mkdir(parents=True, exist_ok=True)
        self._directory = directory

    def _enter(self, command, variables, preparations, *namespaces):
        script = [
            ["mount", "-t", "proc", "none", self.inside("/proc")],
            ["mount", "-t", "sysfs", "-r", "none", self.inside("/sys")],
            *(["mount", "-t", "tmpfs", "none", self.inside(place)] for place in ("/dev/shm", "/run")),
            *preparations,
            [
                *("exec", "chroot", f"--userspec={self._account}", self.folder),
                *("env", "-i", f"--chdir={self._directory}", *(f"{name}={value}" for name, value in variables.items())),
                *("/bin/sh", "-c", command),
            ],
        ]
        return output_of(*PRIVATELY, *namespaces, "sh", "-ec", "\n".join(shlex.join(map(str, line)) for line in script))
