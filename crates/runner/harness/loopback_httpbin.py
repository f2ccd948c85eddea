"""Usage: python loopback_httpbin.py PORT. Serves the `httpbin` distribution, or else its commonest endpoints."""

from __future__ import absolute_import

import base64
import hashlib
import json
import re
import sys
import time
import zlib
from wsgiref.simple_server import WSGIServer, make_server
from wsgiref.util import request_uri

if sys.version_info < (3,):
    from SocketServer import ThreadingMixIn
    from urlparse import parse_qsl
else:
    from socketserver import ThreadingMixIn
    from urllib.parse import parse_qsl

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

    Response = tuple[int, list[tuple[str, str]], bytes]

METHODS = {"get": ("GET", "HEAD"), "post": ("POST",), "put": ("PUT",), "patch": ("PATCH",), "delete": ("DELETE",)}
REASONS = {200: "OK", 302: "FOUND", 401: "UNAUTHORIZED", 404: "NOT FOUND", 405: "METHOD NOT ALLOWED"}


def _json(value, *headers):
    # type: (Any, *tuple[str, str]) -> Response
    return 200, [("Content-Type", "application/json")] + list(headers), json.dumps(value).encode("ascii")


def _redirect(location, *headers):
    # type: (str, *tuple[str, str]) -> Response
    return 302, [("Location", location)] + list(headers), b""


def _grouped(pairs):
    # type: (list[tuple[str, str]]) -> dict[str, Any]
    lists = {key: [value for other, value in pairs if other == key] for key, _ in pairs}
    return {key: values[0] if len(values) == 1 else values for key, values in lists.items()}


def _body(environ):
    # type: (Any) -> dict[str, Any]
    data = environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0)).decode("utf-8", "replace")
    kind, _, boundary = environ.get("CONTENT_TYPE", "").partition("; boundary=")
    form, files = [], []  # type: tuple[list[tuple[str, str]], list[tuple[str, str]]]
    if kind.startswith("application/x-www-form-urlencoded"):
        form, data = parse_qsl(data, True), ""
    elif boundary:
        for part in data.split("--" + boundary)[1:-1]:
            head, _, content = part.partition("\r\n\r\n")
            name = "".join(re.findall(r' name="([^"]*)"', head))
            (files if "filename" in head else form).append((name, content[:-2]))
        data = ""
    try:
        parsed = json.loads(data)
    except ValueError:
        parsed = None
    return {"data": data, "form": _grouped(form), "files": _grouped(files), "json": parsed}


def _digest(environ, user, password):
    # type: (Any, str, str) -> Response
    def md5(*parts):
        # type: (*str) -> str
        return hashlib.md5(":".join(parts).encode("utf-8")).hexdigest()

    given = dict(re.findall(r'(\w+)="?([^",]*)', environ.get("HTTP_AUTHORIZATION", "")))
    middle = [given.get(key, "") for key in ("nonce", "nc", "cnonce", "qop")]
    request = md5(environ["REQUEST_METHOD"], given.get("uri", ""))
    if given.get("response") == md5(md5(user, "httpbin", password), *(middle + [request])):
        return _json({"authenticated": True, "user": user})
    challenge = 'Digest realm="httpbin", nonce="%s", qop="auth", opaque="%s"' % (md5("nonce"), md5("opaque"))
    return 401, [("WWW-Authenticate", challenge), ("Set-Cookie", "fake=fake_value")], b""


def _basic(environ, user, password, refusal):
    # type: (Any, str, str, int) -> Response
    token = base64.b64encode((user + ":" + password).encode("utf-8")).decode("ascii")
    if environ.get("HTTP_AUTHORIZATION") == "Basic " + token:
        return _json({"authenticated": True, "user": user})
    return refusal, [("WWW-Authenticate", 'Basic realm="httpbin"')], b""


def _cookies(environ, path, query):
    # type: (Any, list[str], list[tuple[str, str]]) -> Response
    if not path:
        return _json({"cookies": dict(re.findall(r"([^=; ]+)=([^;]*)", environ.get("HTTP_COOKIE", "")))})
    expiry = "; Expires=Thu, 01-Jan-1970 00:00:00 GMT; Max-Age=0" if path[0] == "delete" else ""
    pairs = [(path[1], path[2])] if len(path) == 3 else query
    return _redirect("/cookies", *[("Set-Cookie", "%s=%s; Path=/%s" % (key, value, expiry)) for key, value in pairs])


def _respond(environ):
    # type: (Any) -> Response
    path = environ["PATH_INFO"].strip("/").split("/")
    name, query = path[0], parse_qsl(environ.get("QUERY_STRING", ""), True)
    keys = [key for key in environ if key.startswith(("HTTP_", "CONTENT_")) and environ[key]]
    headers = {key.replace("HTTP_", "").replace("_", "-").title(): environ[key] for key in keys}
    echo = {"url": request_uri(environ), "args": _grouped(query), "headers": headers, "origin": "127.0.0.1"}
    echo.update(_body(environ), method=environ["REQUEST_METHOD"])
    echo["user-agent"] = headers.get("User-Agent", "")
    if name in METHODS and environ["REQUEST_METHOD"] not in METHODS[name]:
        return 405, [], b""
    if name == "delay":
        time.sleep(min(float(path[1]), 10))
    if name in METHODS or name in ("anything", "delay", "headers", "ip", "user-agent"):
        return _json(echo)
    if name in ("", "html"):
        return 200, [("Content-Type", "text/html; charset=utf-8")], b"<!DOCTYPE html><title>httpbin</title>"
    if name == "status":
        return int(path[1]), [("Location", "/redirect/1")] if path[1] in ("301", "302", "303", "307") else [], b""
    if name in ("redirect", "relative-redirect", "absolute-redirect"):
        base = "http://" + headers["Host"] if name != "relative-redirect" else ""
        return _redirect(base + ("/%s/%d" % (name, int(path[1]) - 1) if int(path[1]) > 1 else "/get"))
    if name == "redirect-to":
        return int(dict(query).get("status_code", 302)), [("Location", dict(query)["url"])], b""
    if name == "response-headers":
        return _json(_grouped(query), *query)
    if name == "cookies":
        return _cookies(environ, path[1:], query)
    if name in ("basic-auth", "hidden-basic-auth"):
        return _basic(environ, path[1], path[2], 401 if name == "basic-auth" else 404)
    if name == "digest-auth":
        return _digest(environ, path[2], path[3])
    if name in ("gzip", "deflate"):
        status, head, body = _json(dict(echo, gzipped=name == "gzip"), ("Content-Encoding", name))
        packer = zlib.compressobj(6, zlib.DEFLATED, zlib.MAX_WBITS + (16 if name == "gzip" else 0))
        return status, head, packer.compress(body) + packer.flush()
    if name == "stream":
        return 200, [], b"".join(_json(dict(echo, id=line))[2] + b"\n" for line in range(min(int(path[1]), 100)))
    return 404, [], b""


def application(environ, start_response):
    # type: (Any, Any) -> list[bytes]
    try:
        status, headers, body = _respond(environ)
    except (LookupError, ValueError):
        status, headers, body = 404, [], b""
    start_response("%d %s" % (status, REASONS.get(status, "STATUS")), headers)
    return [b"" if environ["REQUEST_METHOD"] == "HEAD" else body]


class Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True


if __name__ == "__main__":
    try:
        from httpbin import app
    except Exception:
        app = application
    make_server("127.0.0.1", int(sys.argv[1]), app, Server).serve_forever()
