"""Refusing to send everyone a table whose rows seem to belong to particular clients."""

import re
from collections.abc import Collection

from injectlab.errors import RefusedError
from injectlab.flows.distribution.matching import CLIENT_ID, StageTable
from injectlab.flows.distribution.plan import Feed
from injectlab.flows.distribution.stages import OpenStage

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_CLIENT_NAME = re.compile(
    r"\b(client|tenant|workspace) ?(ids?|uuid|guid|key|code|name|no|nr|num|number|ref|fk)?$"
)
_CONTROL_ID = re.compile(r"(?i)x__.*id")


def is_declared_common(feed: Feed) -> bool:
    """Whether the operator said that the table, by its own name or its dataset's, is for all."""
    declared = {name.casefold() for name in feed.process.common}
    return not declared.isdisjoint({feed.dataset.name.casefold(), feed.match.table.name.casefold()})


def find_client_column(
    stage: OpenStage, table: StageTable, client_ids: Collection[str]
) -> str | None:
    """Why a column of the table seems to say whose each row is, if one does.

    Any column counts, whether or not a model reads it. One value that is a client's id is enough.
    Ids that are numbers turn up everywhere, so those must fill half of the rows.
    """
    if not client_ids:
        return None
    for column in table.columns:
        words = " ".join(_WORD.findall(column)).lower()
        if _CLIENT_NAME.search(words) or _CONTROL_ID.fullmatch(column):
            return f'column "{column}" is named like a client id'
    numbers = {each for each in client_ids if each.isdigit()}
    texts = {each.lower() for each in client_ids} - numbers
    for ids, least in ((texts, 0), (numbers, 0.5)):
        for column, share in stage.shares(table, sorted(ids)).items() if ids else ():
            if share > 0 and share >= least:
                return f'column "{column}" holds client ids'
    return None


def refusal(table: StageTable, cause: str) -> RefusedError:
    return RefusedError(
        f'"{table.name}" has no column {CLIENT_ID}, so every workspace would get all its rows, but '
        f"its {cause}. Rename that column to {CLIENT_ID} in the stage. If the rows are for "
        f'everyone, set the output stage again with common="{table.name}".'
    )
