from injectlab.store.records.derivations import VersionInputs
from injectlab.tables.derived_tables.compute import compute_table
from injectlab.tables.scan import scan


def computed_again(project, ref):
    """The rows of a version's derived tables, from what the project has kept for it."""

    def edit(draft):
        kept = draft.require(VersionInputs, ref)
        tables = kept.tables_by_name
        for each in kept.derivations:
            tables[each.name] = compute_table(draft, each, tables, tables[each.name])
        return {
            d.name: scan(draft.project, tables[d.name]).collect().rows() for d in kept.derivations
        }

    return project._open.change(edit, dry_run=True)
