"""Three DAGs on one schedule, which therefore share a run id. One runs again the next day."""

from datetime import UTC, datetime, timedelta

from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
from airflow.sdk import DAG
from common import IMAGE, KUBECONFIG, NAMESPACE, note, work

POD = {
    "namespace": NAMESPACE,
    "image": IMAGE,
    "in_cluster": False,
    "config_file": KUBECONFIG,
    "kubernetes_conn_id": None,
    "startup_check_interval_seconds": 1,
    "retry_delay": timedelta(seconds=1),
}


def task(name, succeeds_if="true", retries=0):
    command = work(name + " try {{ ti.try_number }}", succeeds_if)
    return KubernetesPodOperator(task_id=name, cmds=command, retries=retries, **POD)


def shards(succeeds_if="true"):
    mapped = KubernetesPodOperator.partial(task_id="shard", cmds=work("shard $0", succeeds_if), **POD)
    return mapped.expand(arguments=[["0"], ["1"]])


with DAG("nightly_recommendation_model_train") as train:
    task("prepare") >> task("fit", "test {{ ti.try_number }} -gt 1", retries=1)

# On the second day one shard fails, and the other's success must not make up for it.
with DAG("score") as score:
    shards("test {{ logical_date.day }}$0 != 60")

with DAG("broken") as broken:
    task("fit", "false", retries=1)

if __name__ == "__main__":
    launches = {"retried": (train, 5), "mapped": (score, 5), "failed": (broken, 5), "failed shard": (score, 6)}
    for launch, (dag, day) in launches.items():
        when = datetime(2026, 1, day, tzinfo=UTC)
        run = dag.test(logical_date=when, run_after=when)
        note(launch, run.state == "success", run.run_id, workflow=dag.dag_id)
