"""The commands of a realm, and where each is written. `make generate` updates the stub."""

from injectlab.api.binding import RealmMethod
from injectlab.api.topics import Topic


class RealmMethods:
    projects = RealmMethod(Topic.PROJECTS, "sharing.projects")
    delete_project = RealmMethod(Topic.PROJECTS, "sharing.delete")

    profile_table = RealmMethod(Topic.TABLES, "sharing.packages.profiling")

    packages = RealmMethod(Topic.PACKAGES, "sharing.packages.catalog")
    package = RealmMethod(Topic.PACKAGES, "sharing.packages.catalog")
    search = RealmMethod(Topic.PACKAGES, "sharing.packages.search")
    describe_package = RealmMethod(Topic.PACKAGES, "sharing.packages.describe")
    deprecate = RealmMethod(Topic.PACKAGES, "sharing.packages.describe")
    undeprecate = RealmMethod(Topic.PACKAGES, "sharing.packages.describe")
    consumers = RealmMethod(Topic.PACKAGES, "sharing.packages.consumers")
    duckdb_views = RealmMethod(Topic.PACKAGES, "sharing.packages.catalog")
    attached_file = RealmMethod(Topic.PACKAGES, "sharing.packages.catalog")
    verify_package = RealmMethod(Topic.PACKAGES, "sharing.packages.verify")
    add_memory_map = RealmMethod(Topic.PACKAGES, "sharing.packages.memory_maps")
    drop_memory_map = RealmMethod(Topic.PACKAGES, "sharing.packages.memory_maps")
    delete_package = RealmMethod(Topic.PACKAGES, "sharing.delete")

    yank = RealmMethod(Topic.VERSIONS, "sharing.packages.versions")
    unyank = RealmMethod(Topic.VERSIONS, "sharing.packages.versions")
    versions = RealmMethod(Topic.VERSIONS, "sharing.packages.versions")
    package_query = RealmMethod(Topic.VERSIONS, "sharing.packages.catalog")
    package_report = RealmMethod(Topic.VERSIONS, "sharing.packages.catalog")
    diff = RealmMethod(Topic.VERSIONS, "sharing.packages.diff")
    switch = RealmMethod(Topic.VERSIONS, "sharing.packages.switch")

    run_script = RealmMethod(Topic.SCRIPTS, "commands.script_commands")

    sync = RealmMethod(Topic.PRODUCTS, "commands.task_commands:sync_all")
    scheduler = RealmMethod(Topic.PRODUCTS, "commands.task_commands")
    tasks = RealmMethod(Topic.PRODUCTS, "flows.scheduling.tasks:all_tasks")
    runs = RealmMethod(Topic.PRODUCTS, "flows.scheduling.history:all_runs")
    problems = RealmMethod(Topic.PRODUCTS, "flows.scheduling.problems:all_problems")

    workspaces = RealmMethod(Topic.DISTRIBUTION, "flows.distribution.processes")
    release_workspace = RealmMethod(Topic.DISTRIBUTION, "flows.distribution.processes")
    distribute = RealmMethod(Topic.DISTRIBUTION, "flows.distribution.commands:distribute_all")

    share_package = RealmMethod(Topic.LABS, "sharing.access.commands")
    mount = RealmMethod(Topic.LABS, "sharing.realms")
    realm_settings = RealmMethod(Topic.LABS, "sharing.realms")
    write_sharing_profile = RealmMethod(Topic.LABS, "sharing.delta_sharing_profile")

    gc = RealmMethod(Topic.MAINTENANCE, "maintenance.gc.command")
    usage = RealmMethod(Topic.MAINTENANCE, "maintenance.gc.usage")
    retention = RealmMethod(Topic.MAINTENANCE, "maintenance.gc.retention")
    unpin = RealmMethod(Topic.MAINTENANCE, "maintenance.unpin")
    doctor = RealmMethod(Topic.MAINTENANCE, "maintenance.doctor.command")
    transfer_project = RealmMethod(Topic.MAINTENANCE, "maintenance.transfer_project")
    backup = RealmMethod(Topic.MAINTENANCE, "maintenance.backup")
    rejoin = RealmMethod(Topic.MAINTENANCE, "maintenance.rejoin")
