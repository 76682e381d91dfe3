"""Serves `/docs`. All that it loads is in this package, under relative addresses, so it works under any prefix."""

from importlib import resources

from fastapi import APIRouter, Response

from archiver.errors import NotFoundError

router = APIRouter(include_in_schema=False)

_POLICY = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
}
_TYPES = {
    "index.html": "text/html",
    "start.js": "text/javascript",
    "swagger-ui-bundle.js": "text/javascript",
    "swagger-ui.css": "text/css",
}


@router.get("/docs")
async def get_docs() -> Response:
    return await get_docs_file("index.html")


@router.get("/docs/{name}")
async def get_docs_file(name: str) -> Response:
    if name not in _TYPES:
        raise NotFoundError("The page /docs has no such file. Reload it.")
    content = (resources.files("archiver_api.reference") / "static" / name).read_bytes()
    return Response(content, headers=_POLICY, media_type=_TYPES[name])
