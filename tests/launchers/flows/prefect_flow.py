"""A flow that ends as it is told to on each try."""

import os

from common import do_work
from prefect import flow
from prefect.runtime import flow_run


@flow
def train(endings: list[str]):
    ending = endings[flow_run.run_count - 1]
    do_work(f"train try {flow_run.run_count}", succeeds=ending != "raise")
    if ending == "crash":
        os._exit(1)
