"""The options that settle what a reader would otherwise work out for itself."""

from typing import TypedDict

from polars.datatypes import DataType, DataTypeClass


class ReadOptions(TypedDict, total=False):
    """How to read a file or a database. What is left out is worked out from the data.

    Attributes:
        format: csv, parquet, arrow, json, jsonl, excel or sqlite, where the name does not tell.
        schema: Types of some or all columns, as Polars types or their names: zip=String.
        infer_types: False reads every column of a text file or a sheet as text.
        null_values: The texts that mean a missing value, in every column.
        encoding: The encoding of a text file, such as cp1252.
        separator: The character between fields; "tab" for a tab.
        quote: The character around fields that hold a separator; "" for none.
        skip_rows: How many rows stand above the header.
        header: False if the first row is data.
        decimal_comma: True if 1.234,5 is a number, False if 1,234.5 is.
        day_first: True if 03/04/2024 is in April, False if it is in March.
        sheet: The sheet of a workbook.
        table: The table or view of a database, or the key of the records in a JSON file.
        query: A SQL query for a database, in place of a table.
    """

    format: str
    schema: dict[str, str | DataType | DataTypeClass]
    infer_types: bool
    null_values: list[str]
    encoding: str
    separator: str
    quote: str
    skip_rows: int
    header: bool
    decimal_comma: bool
    day_first: bool
    sheet: str
    table: str
    query: str
