"""Jobs whose ops start pods, in Dagster's two ways, and one that runs in pods altogether."""

from common import IMAGE, KUBECONFIG, NAMESPACE, do_work, work
from dagster import In, Nothing, OpExecutionContext, RetryPolicy, job, op
from dagster_k8s import PipesK8sClient, execute_k8s_job, k8s_job_executor, k8s_job_op

CLUSTER = {"load_incluster_config": False, "kubeconfig_file": KUBECONFIG}
WHERE = {"image": IMAGE, "namespace": NAMESPACE}
prepare = k8s_job_op.configured({"command": work("prepare"), **WHERE, **CLUSTER}, name="prepare")


def in_a_job(context, command):
    execute_k8s_job(context, command=command, **WHERE, **CLUSTER)


def through_pipes(context, command):
    PipesK8sClient(poll_interval=1.0, **CLUSTER).run(context=context, command=command, **WHERE).get_results()


def step(name, run, failures=0):
    @op(name=name, ins={"after": In(Nothing)}, retry_policy=RetryPolicy(max_retries=1))
    def tried_twice(context: OpExecutionContext):
        tries = context.retry_number + 1
        run(context, work(f"{name} try {tries}", f"test {tries} -gt {failures}"))

    return tried_twice


def chain(name, *ops):
    @job(name=name)
    def in_turn():
        done = ops[0]()
        for each in ops[1:]:
            done = each(done)

    return in_turn


OF_OPS = {
    "job retried": chain("job_retried", prepare, step("fit", in_a_job, failures=1)),
    "job failed": chain("job_failed", step("fit", in_a_job, failures=2)),
    "pipes retried": chain("pipes_retried", step("fit_model", through_pipes, failures=1)),
    "pipes failed": chain("pipes_failed", step("fit_model", through_pipes, failures=2)),
    "job, then pipes": chain("job_first", prepare, step("score", through_pipes)),
    "pipes, then job": chain("pipes_first", step("score", through_pipes), step("report", in_a_job)),
}


@op(retry_policy=RetryPolicy(max_retries=1), config_schema={"failures": int})
def fit(context: OpExecutionContext):
    tries = context.retry_number + 1
    do_work(f"fit try {tries}", tries > context.op_config["failures"])


@job(executor_def=k8s_job_executor)
def in_pods():
    fit()
