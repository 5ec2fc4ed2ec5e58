"""HTTP calls. A status outside 2xx raises `OSError`."""

import json
import urllib.error
import urllib.parse
import urllib.request
from typing import Any

_opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def call(method: str, url: str, body: str | None = None, **query: object) -> str:
    if query:
        url += "?" + urllib.parse.urlencode(query)
    request = urllib.request.Request(url, body.encode() if body else None, method=method)
    try:
        with _opener.open(request, timeout=30) as response:
            return str(response.read(), "utf-8")
    except urllib.error.HTTPError as error:
        raise OSError(f"{method} {url}: {error.code} {error.read()!r}") from None


def get_json(url: str, **query: object) -> Any:
    return json.loads(call("GET", url, None, **query))
