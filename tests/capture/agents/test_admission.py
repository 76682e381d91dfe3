"""What a server takes from an agent, whose node may be in anyone's hands."""

import zlib
from dataclasses import replace

import pytest

from archiver.capture.agents import protocol
from archiver.capture.agents.remote import NotAdmittedError, RemoteStore
from archiver.capture.delivery import packing
from archiver.errors import RejectedError
from archiver.model.claims import Worker
from archiver.model.log import Block, Gap
from archiver.model.pod import Attempt, Batch
from archiver.settings import Settings
from archiver.times import now
from tests.support.archivers import LABELS, numbers
from tests.support.records import append_of, event_record, labelled, new_writer, pod_record
from tests.support.waiting import eventually

LARGE = 10**12  # as a resource version, it is newer than any real one


def store_of(archiver, node, **settings):
    return RemoteStore(Settings(server=archiver.url, **settings), Worker(f"{node}/1", "", node))


def whole_log(record, text=b"mine\n"):
    return Batch([record], [], [append_of(new_writer(record.uid), text, close=True)])


def test_nothing_of_another_nodes_pod_can_be_written_claimed_or_read(archiver, begun):
    pod, attempt = begun()
    other = store_of(archiver, "other")
    forged = pod_record(uid=pod.uid, node="other", version=LARGE, deleted_at=now(), phase="Failed")
    for batch in (
        Batch([forged]),
        Batch(appends=whole_log(forged).appends),
        Batch(events=[event_record(pod.uid, "X")]),
    ):
        with pytest.raises(RejectedError):
            other.write(batch)
    (open_log,) = store_of(archiver, archiver.pods()[0]["node"]).open_logs([], False)
    assert (other.claim([open_log]), other.open_logs([], False), other.stored_pods([pod.uid])) == ([], [], {})
    assert other.repair(pod.uid, [("main", 5)], []) == []
    attempt.exit()
    archiver.assert_whole(b"first\n")


def test_an_agent_cannot_move_its_own_pod_or_change_an_outcome(archiver, begun, cluster):
    pod, attempt = begun()
    own = store_of(archiver, cluster.node)
    ended = (Attempt("main", 0, 1, 2, 1, container_id="containerd://1"),)
    forged = pod_record(
        "q", "theirs", uid=pod.uid, node=cluster.node, version=LARGE, deleted_at=now(), phase="Failed", attempts=ended
    )
    own.write(Batch([forged]))
    attempt.exit()
    pod.remove()
    eventually(lambda: archiver.pods()[0]["deleted_at"])
    own.write(Batch([forged]))
    assert [(run["id"], run["phase"]) for run in archiver.get("").json()["items"]] == [("e", "Succeeded")]
    assert [(found["name"], found["logs"][0]["exit_code"]) for found in archiver.pods()] == [("p", 0)]


def test_a_pod_that_nothing_confirms_is_a_run_of_its_own_and_never_the_newest(archiver, begun, cluster):
    begun()
    unseen = pod_record("ghost", node=cluster.node, phase="Failed", deleted_at=now(), created_at=now())
    assert store_of(archiver, cluster.node).write(whole_log(unseen)) == []
    cluster.create_pod("later", labels=LABELS)
    eventually(lambda: len(archiver.pods()) == 2)
    assert (archiver.get("/e").json()["run"], sorted(pod["name"] for pod in archiver.pods())) == (1, ["later", "p"])
    (log,) = archiver.pods(run=2)[0]["logs"]
    assert (archiver.log("ghost", run=2), log["completeness"], log["gaps"][0]["reason"]) == (
        b"mine\n",
        "unverified",
        "unconfirmed",
    )


def test_a_pod_that_the_server_does_not_know_yet_is_tried_again_and_holds_up_no_other(serve, cluster):
    archiver = serve(selector="seen=yes")
    serve(role="agent", server=archiver.url, node=cluster.node, pod_logs=cluster.pod_logs)
    late = cluster.create_pod("late", labels=LABELS)
    (attempt := late.start("main")).write(numbers(1, 5))
    cluster.create_pod("p", labels=LABELS | {"seen": "yes"}).start("main").write(b"p\n")
    archiver.has(b"p\n")
    late.relabel(LABELS | {"seen": "yes"})
    archiver.has(numbers(1, 5), "late")
    attempt.exit()
    archiver.assert_whole(numbers(1, 5), "late")


def test_a_batch_that_expands_too_far_or_lies_about_its_block_is_refused(archiver, begun, cluster):
    pod, _ = begun()
    append = append_of(new_writer(pod.uid), b"one\n")
    index = zlib.compress(b" " * (protocol.LARGEST_INDEX + 1))
    bodies = {
        packing._PREFIX.pack(packing._SIGNATURE, len(index), zlib.crc32(index), 0) + index: 413,
        packing.pack(Batch(appends=[append_of(new_writer(pod.uid), bytes(protocol.LARGEST_BLOCK + 1))])): 413,
        packing.pack(
            Batch(appends=[replace(append, block=Block(replace(append.block.span, line_count=9), append.block.data))])
        ): 422,
        b"nonsense": 422,
    }
    headers = {protocol.NODE: cluster.node, protocol.WORKER: f"{cluster.node}/1"}
    statuses = [
        archiver.http.post(f"{protocol.PATH}write", content=body, headers=headers).status_code for body in bodies
    ]
    assert (statuses, archiver.log()) == (list(bodies.values()), b"first\n")


def test_only_the_agents_token_admits_an_agent(serve):
    archiver = serve(auth="token", token="full", agent_token="agents")
    assert store_of(archiver, "node", agent_token="agents").hello().archive
    for token in (None, "full"):
        with pytest.raises(NotAdmittedError):
            store_of(archiver, "node", agent_token=token).hello()


@pytest.mark.parametrize("has_events", [True, False])
def test_a_pod_that_was_last_seen_unscheduled_gets_its_log_and_stays_unverified(serve, cluster, has_events):
    archiver = serve()
    pod = cluster.create_pod("p", labels=LABELS, unschedulable="0/1 nodes")
    eventually(archiver.pods)
    archiver.stop()
    pod.schedule(None)
    pod.start("main").exit()
    pod.remove()
    cluster.faults.compact()
    if not has_events:
        cluster.expire_events()
    store, writer = store_of(archiver.start(), cluster.node), new_writer(pod.uid)
    record = pod_record(uid=pod.uid, node=cluster.node, version=LARGE, deleted_at=now(), **labelled(mine="yes"))
    assert store.write(Batch([record], [], [append_of(writer, b"one\n")])) == []
    assert store.write(Batch(appends=[append_of(writer, b"two\n", close=True)])) == []
    (stored,) = archiver.pods()
    assert (archiver.log(), stored["logs"][0]["completeness"]) == (b"one\ntwo\n", "unverified")
    assert "mine" not in archiver.get("/e").json()["labels"]


def test_an_ended_run_gains_no_pod_and_no_attempt_and_is_not_hidden(archiver, begun, cluster):
    pod, attempt = begun()
    attempt.exit()
    pod.remove()
    eventually(lambda: (run := archiver.get("/e").json())["final"] and run["finished_at"])
    (unrelated := cluster.create_pod("unrelated")).start("main").exit()
    unrelated.remove()
    store, ended = store_of(archiver, cluster.node), {"node": cluster.node, "phase": "Failed", "deleted_at": now()}
    store.write(whole_log(pod_record("unrelated", uid=unrelated.uid, **ended)))
    store.write(whole_log(pod_record("ghost", namespace="nowhere", **ended)))
    again = pod_record(uid=pod.uid, node=cluster.node, attempts=(Attempt("main", 7, now(), container_id="c://7"),))
    assert store.write(Batch([again], [], [append_of(new_writer(pod.uid, attempt=7), b"made up\n")])) != []
    assert store.repair(pod.uid, [("main", 1000)], []) == []
    run, (stored,) = archiver.get("/e").json(), archiver.pods()
    assert (run["run"], run["phase"], run["final"], len(stored["logs"])) == (1, "Succeeded", True, 1)


def test_a_skipped_log_stays_as_it_is(archiver, begun, cluster):
    pod, _ = begun()
    pod.edit(lambda pod: pod["metadata"].update(annotations={"experiment-archiver/skip": "true"}))
    skipped = archiver.result()
    for text in (b"", b"private\n"):
        append_of(writer := new_writer(pod.uid), b"first\n")
        assert store_of(archiver, cluster.node).write(Batch(appends=[append_of(writer, text, close=True)])) != []
    assert archiver.result() == skipped == (b"first\n", "partial", [(1, "skipped")])


def test_values_that_would_break_a_reader_are_refused(archiver, cluster):
    sound = whole_log(pod_record("ghost", node=cluster.node, deleted_at=now()))
    (record,), (append,) = sound.pods, sound.appends
    pods = replace(record, phase="Bogus"), replace(record, manifest={"spec": 5})
    states = replace(append.state, lines=-5), replace(append.state, gaps=(Gap(0, None, None, "bogus"),))
    appends = (replace(append, block=None, state=state) for state in states)
    for batch in (*(Batch([each]) for each in pods), *(Batch([record], [], [each]) for each in appends)):
        with pytest.raises(RejectedError, match="422"):
            store_of(archiver, cluster.node).write(batch)
