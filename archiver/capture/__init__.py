"""From the cluster to the catalog: watches, one follower for each container attempt, the spool and ownership."""

from archiver.capture.pipeline import Capture

__all__ = ["Capture"]
