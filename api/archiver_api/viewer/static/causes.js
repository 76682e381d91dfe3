// The causes of a diagnosis, in words.

export const CAUSES = {
  none: "Nothing failed",
  exception: "Exception",
  oom_killed: "Out of memory",
  gpu_out_of_memory: "GPU out of memory",
  signal: "Killed by a signal",
  hang: "Hang",
  crash_loop: "Crash loop",
  exit_code: "Exit code",
  evicted: "Evicted",
  deadline: "Deadline passed",
  unschedulable: "Cannot be scheduled",
  image: "Image not available",
  config: "Cannot start",
  hardware: "Hardware fault",
  network: "Network fault",
  node_lost: "Node lost",
  preempted: "Preempted",
  disk_full: "Disk full",
  shared_memory: "Out of shared memory",
  diverged: "Diverged",
  probe: "Probe failed",
  storage: "Storage fault",
  unknown: "Cause unknown",
};

/** A newer server may know more causes. @param {string} cause @returns {string} */
export const causeInWords = (cause) => (Object.hasOwn(CAUSES, cause) ? CAUSES[cause] : cause);
