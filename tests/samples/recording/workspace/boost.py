"""Distributed XGBoost, with the tracker on rank 0. FAULT names what goes wrong on this rank."""

import logging
import os
import signal
import time

import numpy as np
import xgboost as xgb
from xgboost.tracker import RabitTracker

RANK, SIZE, FAULT = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"]), os.environ["FAULT"]
HOST, PORT = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
log = logging.getLogger()


class Report(xgb.callback.TrainingCallback):
    def after_iteration(self, model, epoch, evals_log):
        time.sleep(0.2)
        if epoch == 6 and FAULT == "exception":
            log.info("auc %s", evals_log["train"]["auc"][-1])
        if epoch == 6 and FAULT == "SIGKILL":
            os.kill(os.getpid(), signal.SIGKILL)
        return False


def main():
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    if RANK == 0:
        tracker = RabitTracker(n_workers=SIZE, host_ip=HOST, port=PORT, sortby="task")
        tracker.start()
        log.info("tracker started")
    with xgb.collective.CommunicatorContext(dmlc_tracker_uri=HOST, dmlc_tracker_port=PORT, dmlc_task_id=str(RANK)):
        features = np.random.default_rng(RANK).normal(size=(200, 8))
        rows = xgb.DMatrix(features, label=features[:, 0] > 0)
        log.info("rank %d has %d rows", xgb.collective.get_rank(), rows.num_row())
        xgb.train({"objective": "binary:logistic"}, rows, 12, evals=[(rows, "train")], callbacks=[Report()])
    if RANK == 0:
        tracker.wait_for()


if __name__ == "__main__":
    main()
