"""A job of one task, which kills its executor so many times. Spark gives up at the second."""

import os
import signal
import sys

from common import do_work
from pyspark import SparkContext, TaskContext

FAILURES = int(sys.argv[1])


def task(_):
    tries = TaskContext.get().attemptNumber() + 1
    do_work(f"task try {tries}")
    if tries <= FAILURES:
        os.kill(int(os.environ["EXECUTOR_PID"]), signal.SIGKILL)


with SparkContext() as context:
    do_work("driver")
    context.parallelize([0], 1).foreach(task)
