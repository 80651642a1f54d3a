"""How a LazyFrame shows in a notebook: as rows if those are cheap to read, else as its columns."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any, cast

import polars as pl

from injectlab import display
from injectlab.display import Bundle, Card
from injectlab.errors import InjectlabError
from injectlab.failures import NumericOverflowError, explained, overflow, shorten
from injectlab.wording import count

# These leave each column's meaning as it is, so its label, unit and format still apply.
_ROW_METHODS = ("clone", "drop", "drop_nulls", "filter", "head", "remove", "slice", "tail")
_COLUMN_METHODS = ("cast", "rename", "select", "with_columns", "with_row_index")


@dataclass(frozen=True)
class _MethodCall:
    """The call of one of the methods above that made a frame."""

    parent: "PreviewFrame"
    method: str
    arguments: list[Any]

    def expressions(self) -> list[pl.Expr]:
        return [value for value in _flattened(self.arguments) if isinstance(value, pl.Expr)]

    def is_rowwise(self) -> bool:
        """Whether it works row by row, and calls no Python function."""
        schema = self.parent.collect_schema()
        return all(
            ".python_udf(" not in str(expression)
            and expression.meta.is_row_separable(schema=schema)
            for expression in self.expressions()
        )

    def keeps_columns(self) -> bool:
        names_only = (e.meta.is_column_selection() for e in self.expressions())
        has_keywords = any(isinstance(value, Mapping) and value for value in self.arguments)
        is_selection = self.method == "select" and not has_keywords and all(names_only)
        return is_selection or self.method in _ROW_METHODS


class PreviewFrame(pl.LazyFrame):
    """A LazyFrame with its own display and overflow error. Polars' methods keep this class.

    A frame that a command returned has a `_card`. A frame that was made from another in a way
    that may be cheap has a `_step`.
    """

    _card: Callable[[], Card] | None = None
    _draw: Callable[[pl.LazyFrame, Card], Bundle] | None = None
    _step: _MethodCall | None = None

    @wraps(pl.LazyFrame.collect)
    def collect(self, **options: Any) -> Any:
        try:
            return super().collect(**options)
        except pl.exceptions.PolarsError as error:
            if message := overflow(error):
                raise NumericOverflowError(f"{message}.") from None
            raise

    def _repr_mimebundle_(self, **_: object) -> Bundle:
        return draw(self)

    def _repr_html_(self) -> None:  # type: ignore[override]
        """Turned off: JupyterLab would show Polars' query plan in place of a chart."""


def previewed(
    frame: pl.LazyFrame,
    card: Callable[[], Card] = Card,
    draw: Callable[[pl.LazyFrame, Card], Bundle] = display.draw_first,
) -> pl.LazyFrame:
    """The same frame, shown by `draw` in place of its plan."""
    shown = cast(PreviewFrame, pl.LazyFrame.clone(frame))
    if not isinstance(frame, PreviewFrame):  # A subclass, such as a chain's, keeps its methods.
        shown.__class__ = PreviewFrame
    shown._card, shown._draw = card, draw
    return shown


def draw(frame: pl.LazyFrame, *, in_notebook: bool = True) -> Bundle:
    """Any LazyFrame as a notebook shows it. One that fails shows as its error."""
    title = ""
    try:
        with explained("The rows cannot be shown", "Correct the query that gives them."):
            if isinstance(frame, PreviewFrame) and frame._card and frame._draw:
                card = replace(frame._card(), in_notebook=in_notebook)
                title = card.title
                return frame._draw(frame, card)
            schema = frame.collect_schema()
            cheap = _card_if_cheap(frame)
            return display.draw_first(frame, cheap) if cheap else _draw_columns(schema)
    except InjectlabError as error:
        return display.failure(title, error)
    except KeyboardInterrupt as interrupt:
        shorten(interrupt, "Interrupted before the rows were read.")
        raise


def _card_if_cheap(frame: pl.LazyFrame) -> Card | None:
    """A card for a frame that row-wise steps alone have made from a command's result."""
    keeps_columns = True
    while isinstance(frame, PreviewFrame):
        if frame._card:
            return Card(headings=frame._card().headings if keeps_columns else {})
        if not (frame._step and frame._step.is_rowwise()):
            break
        keeps_columns = keeps_columns and frame._step.keeps_columns()
        frame = frame._step.parent
    return None


def _draw_columns(schema: pl.Schema) -> Bundle:
    line = f"A lazy query with {count(len(schema), 'column')}. Add .collect() to get its rows."
    return display.draw(schema.to_frame(), Card(lines=(line,), footer=""))


def _flattened(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        if isinstance(value, Mapping | list | tuple | set):
            yield from _flattened(value.values() if isinstance(value, Mapping) else value)
        else:
            yield value


def _recording(name: str) -> Callable[..., pl.LazyFrame]:
    method = getattr(pl.LazyFrame, name)

    @wraps(method)
    def step(self: PreviewFrame, /, *args: Any, **kwargs: Any) -> pl.LazyFrame:
        given = [list(value) if isinstance(value, Iterator) else value for value in args]
        made: pl.LazyFrame = method(self, *given, **kwargs)
        if isinstance(made, PreviewFrame) and made is not self:
            made._step = _MethodCall(self, name, [*given, kwargs])
        return made

    return step


for _name in (*_ROW_METHODS, *_COLUMN_METHODS):
    setattr(PreviewFrame, _name, _recording(_name))
