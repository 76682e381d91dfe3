"""The words in which a node's trouble is kept: as Events of the pods that were on the node at the time.

So it is stored, shown, kept from other tenants and removed together with those pods.
"""

from enum import StrEnum

REPORTER = "experiment-archiver"


class NodeReason(StrEnum):
    """The reasons of those Events. Each message begins with its subject, such as `Ready=Unknown`."""

    CONDITION = "NodeCondition"
    RECOVERED = "NodeRecovered"
    TAINTED = "NodeTainted"
    DELETED = "NodeDeleted"
    EVENT = "NodeEvent"
