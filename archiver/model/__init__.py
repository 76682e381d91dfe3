"""Plain records and pure rules. Nothing here reads or writes anything."""

from typing import Any

Json = dict[str, Any]
