"""What the database refuses is set aside and tried again, while all else flows."""

import pytest

from tests.support.archivers import LABELS, numbers
from tests.support.waiting import eventually


@pytest.fixture
def refuse(database):
    """Makes the database refuse some new rows of a table. Returns the function that ends it."""

    def execute(*statements):
        with database.writing() as connection:
            for statement in statements:
                connection.exec_driver_sql(statement)

    def begin(table, condition):
        trigger = f"CREATE TRIGGER refuse BEFORE INSERT ON {table} FOR EACH ROW"
        if database.file:
            execute(f"{trigger} WHEN {condition} BEGIN SELECT RAISE(ABORT, 'not this one'); END")
            return lambda: execute("DROP TRIGGER refuse")
        function = "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'not this one'; END$$"
        execute(function, f"{trigger} WHEN ({condition}) EXECUTE FUNCTION refuse()")
        return lambda: execute("DROP FUNCTION refuse CASCADE")

    return begin


def set_aside(archiver):
    return 'archiver_set_aside{kind="refused_record"} 0.0' not in archiver.http.get("/metrics").text


def finished(cluster, name, text):
    pod = cluster.create_pod(name, labels=LABELS)
    attempt = pod.start()
    attempt.write(text)
    eventually(lambda: cluster.open_follows(pod))
    attempt.exit()
    eventually(lambda: any(f"/{name}/log" in path and "follow" not in path for path in cluster.requests))
    return pod


@pytest.mark.parametrize(
    ("table", "condition"),
    [("pods", "NEW.name = 'odd'"), ("blocks", "NEW.size = 1892"), ("events", "NEW.object_name = 'odd'")],
)
def test_it_is_named_once_survives_a_restart_and_is_stored_in_the_end(
    cluster, serve, database_url, refuse, caplog, table, condition
):
    relent, archiver = refuse(table, condition), serve(database=database_url)
    odd = finished(cluster, "odd", numbers(1, 500))
    finished(cluster, "plain", b"plain\n")
    archiver.assert_whole(b"plain\n", "plain")
    eventually(lambda: set_aside(archiver))
    assert caplog.text.count("The database refuses") == (4 if table == "events" else 1)
    odd.remove()
    cluster.expire_events()
    finished(cluster, "after", b"after\n")
    archiver.assert_whole(b"after\n", "after")
    archiver.stop()

    relent()
    archiver.start()
    archiver.assert_whole(numbers(1, 500), "odd")
    eventually(lambda: not set_aside(archiver))
    assert sum(each["object_name"] == "odd" for each in archiver.get("/e/events").json()["items"]) == 4
    assert list(archiver.settings.data_dir.glob("spool/**/*.batch")) == []
