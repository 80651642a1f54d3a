"""The topics that are imported on first use."""

from injectlab.topics import chains, distribution, files, products, sources, upkeep


class SpecialisedProject(
    files.ProjectCommands,
    sources.ProjectCommands,
    chains.ProjectCommands,
    products.ProjectCommands,
    distribution.ProjectCommands,
    upkeep.ProjectCommands,
):
    pass


class SpecialisedRealm(products.RealmCommands, distribution.RealmCommands, upkeep.RealmCommands):
    pass
