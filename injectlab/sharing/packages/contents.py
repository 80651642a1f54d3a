"""What a command published, injected or detached, in words."""

from collections import Counter
from collections.abc import Iterable, Sequence

from injectlab.store.records.attachments import Attachment
from injectlab.store.records.packages import AttachedFile
from injectlab.wording import count, quoted


def describe_contents(
    tables: Sequence[str], attachments: Iterable[Attachment | AttachedFile]
) -> str:
    """Describe tables and attachments, as in `2 tables ("a", "b"), 1 join`."""
    others = [count(number, kind) for kind, number in Counter(a.kind for a in attachments).items()]
    named = [f"{count(len(tables), 'table')} ({quoted(tables)})"] if tables else []
    return ", ".join(named + others) or "nothing"
