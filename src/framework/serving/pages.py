"""A server's page, with the style and script that all pages share."""

from pathlib import Path

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response

SHARED = Path(__file__).with_name("static")
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
HEADERS = {
    # Pages show users' texts, so only our own files run as scripts, and no site may frame them.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'self' 'unsafe-inline'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",  # the next server at this port may have another page
}


def add_page(app: Starlette, folder: Path) -> None:
    """Let `app` serve the index.html of `folder` at /, and the other files under /static/."""
    for file in (*SHARED.iterdir(), *folder.iterdir()):
        if file.suffix in MEDIA_TYPES:
            _add_file(app, "/" if file.name == "index.html" else f"/static/{file.name}", file)


def _add_file(app: Starlette, path: str, file: Path) -> None:
    content = file.read_bytes()

    async def respond(request: Request) -> Response:
        return Response(content, headers=HEADERS, media_type=MEDIA_TYPES[file.suffix])

    app.add_route(path, respond)
