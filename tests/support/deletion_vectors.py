"""Deletion vectors for a Delta table, which the deltalake library does not write."""

import json
import string
import struct

WITH_VECTORS = {"delta.enableDeletionVectors": "true"}


def add_vectors(path, row_in):
    """Delete row `row_in(partition values)` from each file of a new table, unless that is None."""
    first = (path / "_delta_log" / f"{0:020}.json").read_text().splitlines()
    commit = []
    for add in (action["add"] for action in map(json.loads, first) if "add" in action):
        if (row := row_in(add["partitionValues"])) is not None:
            commit += [
                {"remove": {"path": add["path"], "dataChange": True, "deletionTimestamp": 1}},
                {"add": add | {"deletionVector": inline_vector(row)}},
            ]
    (path / "_delta_log" / f"{1:020}.json").write_text("\n".join(map(json.dumps, commit)))


def inline_vector(row):
    """A deletion vector of one row: a portable 64-bit Roaring bitmap, in Z85."""
    data = struct.pack("<IQIIIHHIH", 1681511377, 1, 0, 12346, 1, 0, 0, 16, row)
    alphabet = string.digits + string.ascii_letters + ".-:+=^!/*?&<>()[]{}@%$#"
    words = struct.unpack(">9I", data + b"\0\0")
    text = "".join(alphabet[word // 85**at % 85] for word in words for at in range(4, -1, -1))
    return {"storageType": "i", "pathOrInlineDv": text, "sizeInBytes": len(data), "cardinality": 1}
