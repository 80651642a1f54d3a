import subprocess
import sys

import pytest

from tests.support.needs import program


@pytest.mark.parametrize(
    "scenario", ["every_command_with_ever_more_room", "room_can_be_made_with_none_left"]
)
def test_full_disk(tmp_path, scenario):
    """The disk is a real one of 8 MB, mounted where only the child process sees it."""
    script = 'mount -t tmpfs -o size=8m tmpfs "$0" && exec "$@"'
    mounted = [program("unshare"), "--map-root-user", "--mount", "sh", "-c", script, tmp_path]
    if subprocess.run([*mounted, "true"], capture_output=True).returncode:
        pytest.skip("this system does not let a process mount a private file system")
    run = [*mounted, sys.executable, "-m", "tests.maintenance.full_disk", tmp_path, scenario]
    done = subprocess.run(run, capture_output=True, text=True, timeout=100)
    assert done.returncode == 0, done.stderr
