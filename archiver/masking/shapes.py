"""Finds the tokens of well-known services by their own form, wherever they stand."""

import re
from collections.abc import Iterator

from archiver.masking.spans import Span
from archiver.masking.values import looks_random

# The start of a token, and the fewest characters that follow it.
_PREFIXES = {
    "GitHub": (r"gh[pousr]_|github_pat_", 20),
    "GitLab": (r"gl(?:pat|dt|rt|ft|cbt|ptt|imt|oas|soat|agent)-|GR1348941", 20),
    "Hugging Face": (r"(?:hf|api_org)_(?=[A-Za-z0-9]{30})", 30),
    "Weights & Biases": (r"wandb_v1_|local-(?=[0-9a-f]{40}(?![\w-]))", 30),
    "OpenAI, Anthropic, OpenRouter, Langfuse": (r"sk-(?:proj|svcacct|admin|ant|or-v1|lf)-", 20),
    "OpenAI's older keys, and those of services like it": (r"sk-(?=[A-Za-z0-9]{20})", 20),
    "other model services": (r"(?:gsk_|r8_|xai-|pplx-|fw_|tvly-)(?=[A-Za-z0-9]{24})|nvapi-|pcsk_|lsv2_[ps][tk]_", 24),
    "Kaggle": (r"KGAT_", 24),
    "Databricks": (r"dapi(?=[0-9a-f]{32})", 32),
    "AWS": (r"(?:AKIA|ASIA|ABIA|ACCA)(?=[A-Z0-9]{16}(?![A-Za-z0-9]))", 16),
    "Alibaba Cloud": (r"LTAI", 12),
    "Google": (r"AIza|ya29\.|GOCSPX-|1//0(?=[\w-]{40})", 24),
    "Slack": (r"xox[abeoprs]-|xapp-\d-", 10),
    "Stripe": (r"[sr]k_(?:live|test)_|whsec_", 16),
    "package registries": (r"pypi-AgE|npm_(?=[A-Za-z0-9]{36})|dckr_[po]at_|AKCp", 20),
    "Vault": (r"hv[sbr]\.", 24),
    "other services": (r"do[por]_v1_|glsa_|glc_|sntry[su]_|shpat_|tskey-|ATATT3|pnu_|AGE-SECRET-KEY-1", 24),
    "SendGrid": (r"SG\.[\w-]{22}\.", 30),
}
_TOKEN = re.compile(
    r"(?:(?<![A-Za-z0-9])|(?<=\\[nt])|(?<=%[23][0-9A-F]))(?:"
    + "|".join(rf"(?:{prefix})[\w-]{{{fewest},}}+(?:\.[\w-]{{6,}}+)*+" for prefix, fewest in _PREFIXES.values())
    + ")",
    re.ASCII,
)
# These could begin the name of a pod or a variable, where the rest is words.
_ALSO_IN_NAMES = ("sk-", "nvapi-", "tskey-", "hv", "glc_", "pnu_", "gl")
_JWT = re.compile(r"(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{2,}+\.[\w.-]*+", re.ASCII)
_TELEGRAM = re.compile(r"(?<!\d)\d{8,10}:AA[\w-]{30,}+")
# Up to the closing line, or as far as the text can be a key's if that line is missing.
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:[\w\s+/=:,.]|\\++[nr]|-(?!----))*+(?:-----END [A-Z0-9 ]{0,40}-----)?"
)
_SHORTEST = 15


def find(text: str) -> Iterator[Span]:
    if len(text) < _SHORTEST:
        return
    for token in _TOKEN.finditer(text):
        if not (token[0].startswith(_ALSO_IN_NAMES) and _reads_as_name(token[0])):
            yield token.span()
    for sign, pattern in (("eyJ", _JWT), (":AA", _TELEGRAM), ("PRIVATE KEY", _PRIVATE_KEY)):
        if sign in text:
            yield from (each.span() for each in pattern.finditer(text))


def _reads_as_name(token: str) -> bool:
    is_words = token.islower() and max(map(len, re.split(r"[-_.]", token))) < 16
    return is_words and not (token.startswith("sk-lf-") and looks_random(token))
