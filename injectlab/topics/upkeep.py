"""Clean-up and administration."""

from injectlab.arguments import FilePath
from injectlab.results import Outcome
from injectlab.sharing.upkeep import (
    backup,
    collecting,
    compaction,
    doctor,
    rejoining,
    retention,
    transferring,
    unpinning,
    usage,
)
from injectlab.sharing.upkeep.backup import restore
from injectlab.topics.binding import (
    ProjectTopic,
    RealmTopic,
    expected_failures,
    project_command,
    realm_command,
)


class ProjectCommands(ProjectTopic):
    compact = project_command(compaction.compact)


class RealmCommands(RealmTopic):
    gc = realm_command(collecting.gc)
    usage = realm_command(usage.usage)
    retention = realm_command(retention.retention)
    unpin = realm_command(unpinning.unpin)
    doctor = realm_command(doctor.doctor)
    transfer_project = realm_command(transferring.transfer_project)
    backup = realm_command(backup.backup)
    rejoin = realm_command(rejoining.rejoin)

    @classmethod
    def restore(cls, backup: FilePath, path: FilePath) -> Outcome:
        """Make a working realm from a backup, hashing every file. The backup stays as it is.

        The realm has a hub of its own, so a trial disturbs nobody. `rejoin` puts it back on a
        shared one.

        Args:
            backup: The backup's folder.
            path: A new or empty folder for the realm.
        """
        with expected_failures():
            return restore(backup, path)
