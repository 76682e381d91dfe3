"""Masks the secrets in a diagnosis. Logs are kept as written, but what is quoted here goes on into lists and chats."""

import re
from dataclasses import replace

from archiver.catalog import Database
from archiver.catalog.query.messages import secrets_of_pods
from archiver.diagnosis.rules.case import Diagnosis

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")  # a JSON log can spell these, and PostgreSQL and UTF-8 refuse them


def redacted(database: Database, found: Diagnosis) -> Diagnosis:
    secrets = secrets_of_pods(database, {each.uid for each in found.evidence if each.uid})

    def masked(text: str) -> str:
        return database.masker.text(_UNSTORABLE.sub("\ufffd", text), secrets)

    return replace(
        found,
        summary=masked(found.summary),
        advice=found.advice and masked(found.advice),
        evidence=[replace(each, text=masked(each.text)) for each in found.evidence],
        warnings=[replace(each, text=masked(each.text)) for each in found.warnings],
    )
