"""A node's trouble is kept as Events of the pods that were on it, and of no others."""

import pytest

from archiver.capture.pods.nodes import NodeTracker
from archiver.capture.pods.snapshot import PodSnapshot
from archiver.times import format_time
from tests.diagnosis.staging import at, traceback
from tests.support.records import pod_record
from tests.support.waiting import eventually


class Scene:
    def __init__(self):
        self.events = []
        self.tracker = NodeTracker(self.events.append)

    def pod(self, name, **fields):
        record = pod_record(name, uid=name, **fields)
        self.tracker.pod_changed(PodSnapshot(name, record.namespace, name, deleted_at=record.deleted_at, record=record))

    def condition(self, kind, status, second, **more):
        condition = {"type": kind, "status": status, "lastTransitionTime": format_time(at(second)), **more}
        self.tracker.changed(node(status={"conditions": [condition]}))

    def told(self):
        return [(each.object_name, each.reason, each.message) for each in self.events]


def node(**parts):
    return {"metadata": {"name": "node", "uid": "n", "resourceVersion": "7"}, **parts}


@pytest.fixture
def scene():
    return Scene()


def test_a_condition_and_its_end_reach_only_the_pods_on_that_node_once(scene):
    scene.pod("here")
    scene.pod("elsewhere", node="other")
    for status, second in (("True", 1), ("Unknown", 5), ("Unknown", 5), ("True", 9), ("True", 9)):
        scene.condition("Ready", status, second)
    scene.pod("here")
    scene.pod("afterwards", created_at=at(20))
    assert scene.told() == [("here", "NodeCondition", "Ready=Unknown"), ("here", "NodeRecovered", "Ready=True")]


@pytest.mark.parametrize(
    ("kind", "status", "is_trouble"),
    [
        ("GpuUnhealthy", "True", True),
        ("GpuUnhealthy", "False", False),
        ("AcceleratedHardwareReady", "False", True),
        ("AcceleratedHardwareReady", "True", False),
        ("DiskPressure", "True", True),
        ("EtcdIsVoter", "True", False),
    ],
)
def test_a_pod_gets_the_trouble_that_its_node_has_already(scene, kind, status, is_trouble):
    scene.condition(kind, status, -100, message="said\0")
    scene.pod("p")
    assert (len(scene.events), any("\0" in each.message for each in scene.events)) == (is_trouble, False)


def test_an_ended_pod_gets_a_late_report_of_a_fault_but_not_the_removal_of_its_node(scene):
    scene.pod("p", finished_at=at(10), deleted_at=at(11))
    scene.condition("XidError", "True", 70)
    scene.condition("Ready", "Unknown", 80)
    scene.condition("GpuUnhealthy", "True", 4000)
    assert scene.told() == [("p", "NodeCondition", "XidError=True")]


def test_two_watchers_make_the_same_events():
    scenes = Scene(), Scene()
    for scene in scenes:
        scene.pod("p")
        scene.tracker.changed(node(spec={"taints": [{"key": "cloud.google.com/impending-node-termination"}]}))
        scene.tracker.deleted(node())
    first, second = ([(each.uid, each.reason) for each in scene.events] for scene in scenes)
    assert (first, [reason for _, reason in first]) == (second, ["NodeTainted", "NodeDeleted"])


@pytest.mark.parametrize(
    ("namespace", "reason", "count"),
    [("default", "XidError", 1), ("tenant", "XidError", 0), ("default", "OOMKilling", 0)],
)
def test_an_event_about_a_node_counts_unless_it_is_a_tenants_or_tells_of_one(scene, namespace, reason, count):
    scene.pod("p")
    metadata = {"uid": "e", "namespace": namespace, "resourceVersion": "3"}
    about = {"involvedObject": {"kind": "Node", "name": "node"}, "lastTimestamp": format_time(at(5))}
    scene.tracker.event_seen({"metadata": metadata, "reason": reason, "message": "said", **about})
    assert len(scene.events) == count


def test_a_condition_that_flaps_leaves_a_bounded_number_of_events(scene):
    scene.pod("p")
    for second in range(1, 400):
        scene.condition("DiskPressure", str(second % 2 == 1), second)
    assert len(scene.events) == 64


def test_without_the_right_to_read_nodes_an_event_about_one_still_names_it(cluster, archiver, begun):
    _, attempt = begun()
    attempt.write(traceback("RuntimeError: CUDA error: unspecified launch failure").encode() + b"\n")
    cluster.event(
        cluster.owner("Node", cluster.node, "v1"), "XidError", "Xid 79, GPU has fallen off the bus", "Warning"
    )
    attempt.exit(1)
    eventually(lambda: archiver.get("/e/diagnosis").json().get("node") == cluster.node)
    assert archiver.get("/e/diagnosis").json()["cause"] == "hardware"
