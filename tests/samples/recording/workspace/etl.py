"""A Spark driver whose cluster has no workers: the executors start on their own, as they do on Kubernetes."""

import os
import time
from pathlib import Path

from pyspark import SparkConf, SparkContext

SETTINGS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.port": "7078",
    "spark.task.maxFailures": "1",
    "spark.ui.enabled": "false",
}


def parse(row):
    time.sleep(0.5)
    return float("n/a" if os.environ["FAULT"] == "exception" else row)


def main():
    context = SparkContext("local-cluster[0,1,1024]", "etl", conf=SparkConf().setAll(SETTINGS.items()))
    Path("driver-ready").touch()
    while context._jsc.sc().getExecutorMemoryStatus().size() < 3:
        time.sleep(0.2)
    print("total", context.parallelize(range(4), 4).map(parse).sum())
    context.stop()


if __name__ == "__main__":
    main()
