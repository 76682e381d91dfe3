"""A flow with a foreach, of which one task fails at first, or always."""

from common import do_work
from metaflow import FlowSpec, Parameter, current, kubernetes, retry, step


class TrainFlow(FlowSpec):
    failures = Parameter("failures", default=1)

    @step
    def start(self):
        self.shards = [0, 1]
        self.next(self.fit_shard, foreach="shards")

    @retry(times=1, minutes_between_retries=0)
    @kubernetes
    @step
    def fit_shard(self):
        tries = current.retry_count + 1
        do_work(f"shard {self.input} try {tries}", self.input == 1 or tries > self.failures)
        self.next(self.join)

    @step
    def join(self, inputs):
        self.next(self.end)

    @kubernetes
    @step
    def end(self):
        do_work("end")


if __name__ == "__main__":
    TrainFlow()
