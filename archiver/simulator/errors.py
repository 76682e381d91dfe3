"""The API server's errors."""

from archiver.model import Json

_REASONS = {
    400: "BadRequest",
    401: "Unauthorized",
    403: "Forbidden",
    404: "NotFound",
    405: "MethodNotAllowed",
    410: "Expired",
    422: "Invalid",
}


class StatusError(Exception):
    """A refusal, which is sent as the Status object that the real API server would send."""

    def __init__(self, code: int, message: str, **details: str) -> None:
        super().__init__(message)
        self.code = code
        self.status: Json = {
            "kind": "Status",
            "apiVersion": "v1",
            "metadata": {},
            "status": "Failure",
            "message": message,
            **({"reason": _REASONS[code]} if code in _REASONS else {}),
            **({"details": details} if details else {}),
            "code": code,
        }
