"""A small stand-in for the Hugging Face hub, which serves a folder of `OWNER/NAME/BRANCH/...` on the loopback."""

import base64
import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, unquote, urlsplit

import yaml

_API = re.compile(r"/api/(?:datasets|models)/([^/]+/[^/]+)(?:/(revision|tree|paths-info)/([^/]+)/?(.*))?")
_FILE = re.compile(r"(?:/datasets)?/([^/]+/[^/]+)/resolve/([^/]+)/(.*)")
_UPLOAD = re.compile(r"/api/models/([^/]+/[^/]+)/(preupload|commit)/main")


def branch_folder(root, repository, branch):
    return root / repository / quote(branch, safe="")


def _commit(folder):
    return hashlib.sha1(str(folder).encode()).hexdigest()


def _entry(path, folder):
    kind, size = ("file", path.stat().st_size) if path.is_file() else ("directory", 0)
    return {"type": kind, "path": path.relative_to(folder).as_posix(), "size": size, "oid": _commit(path)}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def _folder(self, repository, revision):
        branches = (self.server.root / repository).glob("*")
        return next((own for own in branches if unquote(revision or "main") in (unquote(own.name), _commit(own))), None)

    def _send(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in (headers | {"Content_Length": len(body)}).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def _describe(self, repository, kind, folder, inner, query):
        if kind == "tree":
            paths = (folder / unquote(inner)).glob("**/*" if "recursive=true" in query.lower() else "*")
            return [_entry(path, folder) for path in sorted(paths)]
        if kind == "paths-info":
            asked = unquote(self.rfile.read(int(self.headers["Content-Length"])).decode())
            return [_entry(path, folder) for path in folder.rglob("*") if path.relative_to(folder).as_posix() in asked]
        card = folder / "README.md"
        return {
            "id": repository,
            "sha": _commit(folder),
            "private": (folder.parent / "private").exists(),
            "cardData": yaml.safe_load(card.read_text().split("---")[1]) if card.exists() else {},
            "siblings": [{"rfilename": _entry(path, folder)["path"]} for path in folder.rglob("*") if path.is_file()],
        }

    def do_GET(self):
        url = urlsplit(self.path)
        if (asked := _API.fullmatch(url.path)) and (folder := self._folder(asked[1], asked[3])):
            self._send(200, json.dumps(self._describe(asked[1], asked[2], folder, asked[4], url.query)).encode())
        elif (asked := _FILE.fullmatch(url.path)) and (folder := self._folder(asked[1], asked[2])):
            if (path := folder / unquote(asked[3])).is_file():
                content = path.read_bytes()
                self._send(200, content, ETag=hashlib.sha1(content).hexdigest(), X_Repo_Commit=_commit(folder))
            else:
                self._send(404, X_Error_Code="EntryNotFound", X_Repo_Commit=_commit(folder))
        else:
            self._send(404, X_Error_Code="RepoNotFound")

    do_HEAD = do_GET  # noqa: N815

    def do_POST(self):
        path, upload = urlsplit(self.path).path, _UPLOAD.fullmatch(urlsplit(self.path).path)
        if path not in ("/api/repos/create", "/api/validate-yaml") and not upload:
            return self.do_GET()
        body, reply = self.rfile.read(int(self.headers["Content-Length"])), {}
        if path == "/api/repos/create":
            reply = self._create(json.loads(body))
        elif upload and upload[2] == "preupload":
            files = json.loads(body)["files"]
            reply = {"files": [{"path": f["path"], "uploadMode": "regular", "shouldIgnore": False} for f in files]}
        elif upload:
            reply = self._commit_files(upload[1], map(json.loads, body.splitlines()))
        return self._send(200, json.dumps(reply).encode())

    def _create(self, asked):
        repository = f"{asked['organization']}/{asked['name']}"
        if not (folder := self.server.root / repository / "main").exists():
            folder.mkdir(parents=True)
            if asked.get("private") or asked.get("visibility") == "private":
                (folder.parent / "private").touch()
        return {"url": f"http://{self.headers['Host']}/{repository}"}

    def _commit_files(self, repository, operations):
        folder = self.server.root / repository / "main"
        for operation in operations:
            path = folder / operation["value"].get("path", "")
            if operation["key"] == "file":
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(base64.b64decode(operation["value"]["content"]))
            elif operation["key"] == "deletedFile":
                path.unlink()
        oid = _commit(folder)
        return {"commitUrl": f"http://{self.headers['Host']}/{repository}/commit/{oid}", "commitOid": oid}


@contextmanager
def serving(root):
    """Give the address of a server that lasts for the block."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.root = root
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
