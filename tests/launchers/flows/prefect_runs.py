"""Deploys the flow to the work pool, and runs it. A run that fails is retried once, as from Prefect's own pages."""

import subprocess
from pathlib import Path

from common import IMAGE, NAMESPACE, note, until
from prefect import flow, get_client
from prefect.deployments import run_deployment

# The usual command reports a failure to the server and exits 0. With this one, the pod fails too.
WATCHED = {"command": "sh -c 'prefect flow-run execute && prefect flow-run watch $PREFECT__FLOW_RUN_ID'"}
LAUNCHES = {
    "retried": (["raise", "return"], {}),
    "failed quietly": (["raise", "crash"], {}),
    "watched, retried": (["crash", "return"], WATCHED),
    "watched, failed": (["raise", "raise"], WATCHED),
}


def ended(client, run_id, tries):
    return until(lambda: client.read_flow_run(run_id), lambda run: run.state.is_final() and run.run_count == tries)


deployable = flow.from_source(str(Path.cwd()), "prefect_flow.py:train")
deployable.deploy("nightly", work_pool_name="pool", job_variables={"image": IMAGE, "namespace": NAMESPACE})
with get_client(sync_client=True) as client:
    for launch, (endings, variables) in LAUNCHES.items():
        run_id = run_deployment("train/nightly", parameters={"endings": endings}, job_variables=variables, timeout=0).id
        ended(client, run_id, tries=1)
        subprocess.run(["prefect", "flow-run", "retry", str(run_id)], check=True)
        run = ended(client, run_id, tries=2)
        note(launch, run.state.is_completed(), str(run.id), name=run.name)
