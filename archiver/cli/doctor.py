"""Implements `archiver doctor`."""

import asyncio
import json
from dataclasses import asdict

import typer

from archiver.cli.options import Format, Output
from archiver.cli.terminal import printable, styled
from archiver.doctor.findings import Finding, Result
from archiver.settings import Settings

_COLOURS = {Result.OK: "32", Result.WARNING: "33", Result.PROBLEM: "1;31"}


def doctor(settings: Settings, output: Format = Output.TEXT) -> None:
    """Check an installation, and give the remedy for each finding. Exit with 1 if there is a problem."""
    from archiver.doctor.cluster import check_cluster
    from archiver.doctor.stores import check_stores

    findings: list[Finding] = []

    def report(finding: Finding) -> None:
        findings.append(finding)
        if output is Output.TEXT:
            result = styled(f"{finding.result:8}", _COLOURS[finding.result])
            print(result, f"{finding.check:9}", printable(finding.text), flush=True)

    async def report_on_cluster() -> None:
        async for finding in check_cluster(settings):
            report(finding)

    for finding in check_stores(settings):
        report(finding)
    asyncio.run(report_on_cluster())
    if output is Output.JSON:
        print(json.dumps({"items": [asdict(each) for each in findings]}, indent=2))
    if any(each.result is Result.PROBLEM for each in findings):
        raise typer.Exit(1)
