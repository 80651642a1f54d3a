"""A provider that delivers by day, and short ways to look at what a product made of it."""

from datetime import date, timedelta
from itertools import count

import polars as pl

from injectlab.arguments import listed


def day(number):
    return date(2026, 3, 1) + timedelta(number - 1)


class Feed:
    """Each delivery is one row, with its `day` and an `id` of its own."""

    def __init__(self, realm, name="shop", mode="append"):
        self.project = realm.project(f"{name}_source", create=True)
        self.name, self.mode, self.ids = name, mode, count(1)

    def load(self, table, number, mode=None):
        rows = pl.DataFrame({"id": [next(self.ids)], "day": [number]})
        self.project.load_table(table, rows, mode or self.mode, asset_date=day(number))

    def deliver(self, mode=None, **days):
        for table, numbers in days.items():
            for number in listed([numbers] if isinstance(numbers, int) else numbers):
                self.load(table, number, mode)
        return self.project.create_package(self.name, tables="*")


def values(project, table, column="day"):
    return project[table].collect()[column].to_list()


def days(product, status, entity="orders"):
    return [found.day for found in product.assets(entity, status=status)["asset_date"]]


def data_files(realm, project):
    return sorted(realm.path.glob(f"projects/*/{project}/data/*.parquet"))
