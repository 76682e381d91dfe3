"""From the cluster to the catalog: watches, one follower for each container attempt, the spool and ownership."""

from archiver.capture.pipeline import Capture, check_capture_rights

__all__ = ["Capture", "check_capture_rights"]
