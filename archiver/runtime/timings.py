"""The timeouts and intervals of a process, grouped by subject.

A process is given one `Timings` value, and tests give it a shorter one. The figures on which the completeness of a log
rests are not here: they stand beside their rules, in `capture/completeness`.
"""

from dataclasses import dataclass

from archiver.runtime.retry import RetryPolicy

_MINUTE = 60.0
_HOUR = 60 * _MINUTE
_DAY = 24 * _HOUR


@dataclass(frozen=True)
class WatchTimings:
    """For the watches of pods, owners and Events. All figures here and below are seconds."""

    # A watch is asked to end this soon, so that a longer silence shows a connection that hangs.
    watch_renewal_interval: float = 50
    # A watcher records that its cluster is watched. After three missed reports, the viewer says that it is out of date.
    watch_report_interval: float = 5
    # The stored pods are compared with the cluster's, to find those that left while their own watcher was down.
    pod_resync_interval: float = _MINUTE
    # An owner that has no pod after this long is taken to be waiting for something, and gets a run.
    first_pod_timeout: float = 3
    # How long a restart may take to show in the pod's status: right after the exit, while a log is being followed,
    # and after an outage, when statuses queue up.
    status_timeout_after_exit: float = 0.5
    status_timeout: float = 2
    status_timeout_after_outage: float = 12
    clock_check_interval: float = 5


@dataclass(frozen=True)
class LogApiTimings:
    """For following a log through the API server."""

    # A log stream has no heartbeat. After this much silence, the kubelet is asked whether there is more.
    stream_silence_timeout: float = 45
    # While a log is empty, that fact is stored each second, for at most this long after its stream's opening.
    empty_log_note_period: float = _MINUTE
    # If a stream is silent for this long while the next file answers, it is taken to be at the end of its own file.
    old_file_silence_timeout: float = 5
    # For this long after a rotation, the runtime may still write an unfinished line to the old file. 0 means never.
    late_flush_timeout: float = 0.25
    # A kubelet may deny having the log of a container that has just exited, and serve it a moment later.
    log_refused_timeout: float = 20
    # A kubelet that stays unreachable must not keep the log of an ended or evicted container open for ever.
    kubelet_unavailable_timeout: float = 6 * _HOUR


@dataclass(frozen=True)
class AgentTimings:
    """For following a log in the node's files."""

    # An agent keeps a removed file open this long. It does the same for a new pod that may yet turn out to be wanted.
    file_hold_timeout: float = 2 * _MINUTE
    # The kubelet removes the folders of deleted pods once a minute, and counts anew when it restarts. Until then, a
    # container may still start there.
    folder_removal_timeout: float = 200
    # A kubelet that was about to begin a pod when it was deleted has made its folder after this long.
    deleted_pod_start_timeout: float = 30
    repair_interval: float = 1
    # An agent that could not read the node's files tries again this often.
    node_file_check_interval: float = 5 * _MINUTE


@dataclass(frozen=True)
class StorageTimings:
    """For writing to the database and the storage."""

    # Pods and Events are gathered for this long, so that one transaction carries many.
    batch_interval: float = 0.5
    # The lines of a log that nobody reads are stored this often, and those of one that someone reads this often.
    quiet_log_interval: float = 4.5
    read_log_interval: float = 0.05
    # A log counts as being read for this long after a request for it.
    reader_interest_timeout: float = 30
    # A container's log is read line by line for this long after its start, since many crash early.
    young_log_timeout: float = 10
    # After this long, a process reports that it cannot store. A failover or a restart of the database is over sooner.
    store_timeout: float = 10
    # An object that is still pending after this long was left by a sealer that crashed.
    upload_timeout: float = _HOUR
    # A removed pod is remembered this long after it left the cluster, because a spool may still hold writes for it.
    tombstone_timeout: float = 7 * _DAY
    # A snapshot is written this long after a change, so that one write has a run's end, its diagnosis and its deletion.
    snapshot_delay: float = 10
    # A process checks this often whether the heartbeat in the storage is due. The check itself makes no request.
    storage_heartbeat_interval: float = 1
    # Replicas that wake for retention within one such interval wake for the same pass. Cron has nothing finer.
    retention_slot_interval: float = _MINUTE


@dataclass(frozen=True)
class ControllerTimings:
    """For the work queues, and the controllers that work through them."""

    # The queues are polled often while the process is busy, and less often the longer it has been idle.
    shortest_poll_interval: float = 0.25
    longest_poll_interval: float = 5
    # A process renews its leases while it works. If it dies, another takes the item after this long.
    lease_timeout: float = 30
    # An item that failed is tried again after the first interval, and then twice as long each time.
    first_retry_interval: float = 2
    longest_retry_interval: float = 5 * _MINUTE
    # For this long after a process starts, processes of the previous release may still store their diagnoses.
    rollout_timeout: float = 15 * _MINUTE
    # An owner's result is final after this long, even if its pods keep running. Most owners delete those sooner.
    lingering_pod_timeout: float = 15
    # The cause of a running run's trouble is checked this often, since a container may simply recover.
    open_diagnosis_interval: float = _MINUTE
    # About as often as Prometheus scrapes. An idle process counts a quarter as often.
    gauge_interval: float = 15
    # An attempt's use of memory and CPU is copied from Prometheus within two minutes of its end.
    usage_interval: float = 20

    @property
    def retry(self) -> RetryPolicy:
        return RetryPolicy(self.first_retry_interval, self.longest_retry_interval)


@dataclass(frozen=True)
class NotificationTimings:
    """For finding stalls, and notifying the webhook."""

    # The check runs more often if --stall-after is short.
    stall_check_interval: float = 15
    # A kubelet that takes longer to say when a container last printed is taken to be unavailable.
    stall_probe_timeout: float = 10
    # If a run's last lines are on the node and not yet in the archive, its stall is marked this much later.
    stall_catch_up_timeout: float = 30
    event_scan_interval: float = 1
    # A run must have been final for this long, so that its last Events and its owner's result are stored.
    notification_delay: float = 3
    # A notification waits this long for a storage that is unavailable, and is then sent without a diagnosis.
    notification_diagnosis_timeout: float = 30
    # Standard Webhooks advises 15 to 30 s. A receiver that is slower gets the notification again.
    webhook_timeout: float = 15
    # A notification is retried for this long, and a run that ended longer ago gets none.
    notification_timeout: float = _DAY


@dataclass(frozen=True)
class ApiTimings:
    """For the REST API."""

    # A right that was taken away may still hold for this long. In return, most requests need no review.
    access_review_interval: float = 10
    # A client that reads nothing for this long loses its reply, so that it frees its place.
    stalled_reader_timeout: float = _HOUR
    # A block that was read is served from memory for this long, so damage to its object is found that much later.
    cached_block_timeout: float = 10


@dataclass(frozen=True)
class Timings(
    WatchTimings, LogApiTimings, AgentTimings, StorageTimings, ControllerTimings, NotificationTimings, ApiTimings
):
    """All the timings of one process."""
