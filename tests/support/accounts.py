"""Real Unix users, each with a Python process of their own. Making them takes root.

alice = people.alice
alice("realm.project('retail', create=True).name")  # The last expression comes back as JSON.
"""

import json
import os
import pwd
import secrets
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from injectlab import errors
from tests.support.needs import ROOT, program

PREFIX = "iltest"
UMASKS = {"alice": 0o000, "bob": 0o077, "carol": 0o022, "mallory": 0o000}
GROUPS = {"lab": ["alice", "bob", "carol"], "team": ["alice", "bob"]}

NFS_MOUNTS = os.environ.get("INJECTLAB_TEST_NFS", "").split()
"""Two mounts of one NFS export. If set, Alice and root use the first, and the others the second."""


@contextmanager
def public_folder(parent="/var/tmp"):
    """A temporary folder that, unlike pytest's, other users can enter."""
    with tempfile.TemporaryDirectory(prefix=f"{PREFIX}-", dir=parent) as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.fixture(scope="session")
def accounts():
    """The real name of each user and group, by its short one. All share one primary group."""
    if os.geteuid() != 0:
        pytest.skip("only root can make Unix users")
    tag = secrets.token_hex(3)
    names = {short: f"{PREFIX}{tag}_{short}" for short in [*UMASKS, *GROUPS, "users"]}
    with ExitStack() as stack:
        homes = stack.enter_context(public_folder())
        for short in [*GROUPS, "users"]:
            _administer("groupadd", names[short])
            stack.callback(_administer, "groupdel", names[short])
        for short in UMASKS:
            groups = ",".join(names[group] for group, members in GROUPS.items() if short in members)
            options = ["-m", "-d", homes / short, "-g", names["users"], "-G", groups]
            _administer("useradd", *options, names[short])
            stack.callback(_administer, "userdel", "-f", names[short])
        yield SimpleNamespace(**names)


@pytest.fixture(scope="session")
def public_python(accounts):
    """A Python that other users can run, with this checkout and this environment's packages."""
    version = f"python{sys.version_info.major}.{sys.version_info.minor}"
    bases = [Path(sys.executable).resolve(), Path("/usr/bin", version)]
    if not (base := next((path for path in bases if path.exists() and _is_public(path)), None)):
        pytest.skip(f"there is no {version} that other users can run")
    with public_folder() as folder:
        subprocess.run(
            [base, "-m", "venv", "--without-pip", folder / "venv"], check=True, umask=0o022
        )
        checkout = _published(ROOT / "injectlab", folder / "checkout" / "injectlab").parent
        packages = _published(Path(sysconfig.get_path("purelib")), folder / "packages")
        paths = folder / "venv" / "lib" / version / "site-packages" / "tests.pth"
        paths.write_text(f"{checkout}\n{packages}\n")
        paths.chmod(0o644)
        for name in ("share", "etc"):
            if Path(sys.prefix, name).exists():
                (folder / "venv" / name).symlink_to(
                    _published(Path(sys.prefix, name), folder / name)
                )
        yield folder / "venv" / "bin" / "python"


@pytest.fixture
def lab_folder(accounts):
    with public_folder(*NFS_MOUNTS[:1]) as folder:
        yield folder


class Person:
    """Runs code as one user. An InjectlabError or OSError there is raised here."""

    def __init__(self, name, python, umask):
        account = pwd.getpwnam(name)
        self.name, self.uid, self.notices = name, account.pw_uid, []
        self.process = subprocess.Popen(
            [python, "-c", Path(__file__).with_name("errands.py").read_text()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=account.pw_dir,
            env={"HOME": account.pw_dir, "PATH": os.defpath},
            user=account.pw_uid,
            group=account.pw_gid,
            extra_groups=os.getgrouplist(name, account.pw_gid),
            umask=umask,
        )

    def __call__(self, code, **variables):
        print(json.dumps([code, variables], default=str), file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        self.notices += answer["notices"]
        if "error" in answer:
            kinds = {"PermissionError": PermissionError, **vars(errors)}
            raise kinds.get(answer["kind"], AssertionError)(answer["error"])
        return answer["value"]


@pytest.fixture(scope="session")
def _processes(accounts, public_python):
    with ExitStack() as stack:
        started = {s: Person(getattr(accounts, s), public_python, u) for s, u in UMASKS.items()}
        for person in started.values():
            stack.enter_context(person.process)
        yield started


@pytest.fixture
def people(_processes, accounts, lab_folder):
    """The users. In their code, each short name is the real one, and `folder` is `lab_folder`."""
    elsewhere = Path(NFS_MOUNTS[1], lab_folder.name) if NFS_MOUNTS else lab_folder
    for short, person in _processes.items():
        person("start_afresh()")
        folder = lab_folder if short == "alice" else elsewhere
        person("folder = Path(folder)", folder=folder, **vars(accounts))
        person.notices.clear()
    return SimpleNamespace(**_processes)


def _administer(name, *arguments):
    subprocess.run([program(name, "/usr/sbin"), *arguments], check=True, capture_output=True)


def _is_public(path):
    return all(folder.stat().st_mode & 0o001 for folder in [path, *path.resolve().parents])


def _published(folder, elsewhere):
    """The folder or, if other users cannot reach it, a copy at `elsewhere`."""
    if _is_public(folder):
        return folder
    shutil.copytree(folder, elsewhere, ignore_dangling_symlinks=True)
    subprocess.run(["chmod", "-R", "a+rX", elsewhere.parent], check=True)
    return elsewhere
