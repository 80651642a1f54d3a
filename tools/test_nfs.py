"""Run the tests that matter on NFS: python -m tools.test_nfs MOUNT MOUNT [pytest's options]."""

import os
import sys

import pytest

TESTS = [
    "tests/store/test_nfs.py",
    "tests/sharing/access/test_users.py",
    "tests/sharing/access/test_groups.py",
    "tests/sharing/access/test_classes.py",
]

if __name__ == "__main__":
    os.environ["INJECTLAB_TEST_NFS"] = " ".join(sys.argv[1:3])
    # The checkout may be read-only there, and the machine slow.
    options = ["-p", "no:cacheprovider", "--timeout=900", "-k", "not without_acls and not s3"]
    sys.exit(pytest.main([*options, *TESTS, *sys.argv[3:]]))
