"""The faults, one at a time and in a seeded order."""

import time
from collections import Counter
from functools import partial


class Faults:
    def __init__(self, choose, testbed, watchers, agent, links):
        """Without `agent`, no fault starts or kills one."""
        self._choose, self._testbed, self._watchers, self._agent, self._links = choose, testbed, watchers, agent, links
        self._kinds = {
            "a watcher killed": lambda: self._restart(choose.choice(watchers)),
            "both watchers killed": lambda: self._restart(*watchers),
            "a watcher paused": self._pause,
            **({"the agent started, and later killed": self._start_agent} if agent else {}),
            **{f"{name} killed": partial(self._stop, name) for name in ("kubelet", "apiserver", "postgres", "minio")},
            **{f"link to {name} cut": partial(self._cut, link) for name, link in links.items()},
        }
        self._deck, self._agent_dies_at = [], 0
        self.staged = Counter()

    def stage_one(self):
        """Every kind has its turn before any has another."""
        self._deck = self._deck or self._choose.sample(list(self._kinds), len(self._kinds))
        kind = self._deck.pop()
        self.staged[kind] += 1
        if self.staged.total() == self._agent_dies_at:
            self._agent.kill()
        self._kinds[kind]()
        self.revive()

    def revive(self):
        """As Kubernetes would: a watcher that starts during an outage exits."""
        for watcher in self._watchers:
            if not watcher.running:
                watcher.start()

    def _last(self, longest):
        time.sleep(self._choose.uniform(0, longest))

    def _restart(self, *watchers):
        for watcher in watchers:
            watcher.kill()
        self._last(12 if len(watchers) == 1 else 3)

    def _pause(self):
        watcher = self._choose.choice(self._watchers)
        watcher.pause()
        self._last(14)
        watcher.resume()

    def _start_agent(self):
        self._agent_dies_at = self.staged.total() + 3
        if not self._agent.running:
            self._agent.start()

    def _stop(self, service):
        with self._testbed.stopped(service):
            self._last(5)

    def _cut(self, link):
        with link.down():
            self._last(4)
