"""Masks the secrets in a diagnosis. Logs are kept as written, but what is quoted here goes on into lists and chats."""

import re
from dataclasses import replace

from archiver.catalog import Database
from archiver.catalog.query.messages import secret_hashes_of_run, secrets_of_pods
from archiver.diagnosis.rules.case import Diagnosis
from archiver.masking import Quotations, hashes_of
from archiver.model.run import Run

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")  # a JSON log can spell these, and PostgreSQL and UTF-8 refuse them


def redacted(database: Database, run: Run, found: Diagnosis) -> tuple[Diagnosis, str | None]:
    """The masked diagnosis, and the hashes of the run's own secrets that it quoted.

    Those are kept with it, because a rebuild does not bring back the hashes of the pods.
    """
    secrets = secrets_of_pods(database, {each.uid for each in found.evidence if each.uid})

    hashed, quoted = Quotations((), secret_hashes_of_run(database, run.id)), set[str]()

    def masked(text: str) -> str:
        text = _UNSTORABLE.sub("\ufffd", text)
        quoted.update(text[start:end] for start, end in hashed.find(text))
        return database.masker.text(text, secrets | quoted)

    diagnosis = replace(
        found,
        summary=masked(found.summary),
        advice=found.advice and masked(found.advice),
        evidence=[replace(each, text=masked(each.text)) for each in found.evidence],
        warnings=[replace(each, text=masked(each.text)) for each in found.warnings],
    )
    return diagnosis, hashes_of(frozenset(quoted))
