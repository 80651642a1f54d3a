from datetime import timedelta

import polars as pl

NONE = timedelta(0)


def rows(mark, count=3):
    """A frame that says in every row which load it is from."""
    return pl.DataFrame({"id": range(count), "mark": [mark] * count})


def mark(frame):
    (found,) = frame.collect()["mark"].unique()
    return found


def publish(project, *marks, package="p"):
    for number in marks:
        project.load_table("t", rows(number))
        project.create_package(package)


def parquet_files(realm):
    return sorted(realm.path.glob("projects/*/*/data/*.parquet"))


def collected(realm, package="p"):
    return realm.versions(package).filter("collected")["version"].to_list()


def before_call(monkeypatch, module, name, interloper):
    """Have something happen just before the next call of a function."""
    original = getattr(module, name)

    def call(*arguments, **options):
        monkeypatch.setattr(module, name, original)
        interloper()
        return original(*arguments, **options)

    monkeypatch.setattr(module, name, call)
