"""As much of the Hugging Face Hub as the real client needs for a round trip, on this machine."""

import base64
import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "hf_loopbackOnlyDummyToken"


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, content, status=200, **headers):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {**headers, "Content_Length": len(body)}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def serve(self):
        hub, path = self.server, self.path.split("?")[0]
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        known = self.headers.get("Authorization") == f"Bearer {TOKEN}"
        hub.requests.append((self.command, path))
        if path.startswith("/blobs/"):
            hub.blobs[path.removeprefix("/blobs/")] = body
            return self.reply({})
        if self.command == "POST" and not known:
            return self.reply({"error": "Invalid credentials in Authorization header"}, 401)
        if path == "/api/validate-yaml":
            return self.reply({"errors": [], "warnings": []})
        if path == "/api/repos/create":
            asked = json.loads(body)
            name = f"{asked['organization']}/{asked['name']}"
            status, private = (
                409 if name in hub.repos else 200,
                asked.get("private") or asked.get("visibility") == "private",
            )
            hub.repos.setdefault(name, {"private": private, "commits": {}})
            return self.reply({"url": f"{hub.url}/{name}"}, status)
        found = re.fullmatch(r"(?:/api/models)?/([\w-]+/[\w-]+)(?:\.git)?(?:/(\w+)/(.*))?", path)
        repo = found and hub.repos.get(found[1])
        if not repo or (repo["private"] and not known):
            return self.reply({"error": "not found"}, 404, X_Error_Code="RepoNotFound")
        getattr(self, f"on_{found[2] or 'revision'}")(found[1], repo, found[3], body)

    do_GET = do_HEAD = do_POST = do_PUT = serve

    def on_revision(self, name, repo, rest, body):
        self.reply({"id": name, "private": repo["private"], "sha": next(reversed(repo["commits"]), "0" * 40)})

    def on_preupload(self, name, repo, rest, body):
        paths = [file["path"] for file in json.loads(body)["files"]]
        modes = ("lfs" if path.endswith(".safetensors") else "regular" for path in paths)
        self.reply(
            {"files": [{"path": path, "uploadMode": mode, "shouldIgnore": False} for path, mode in zip(paths, modes)]}
        )

    def on_info(self, name, repo, rest, body):
        objects = json.loads(body)["objects"]
        self.reply(
            {"objects": [o | {"actions": {"upload": {"href": f"{self.server.url}/blobs/{o['oid']}"}}} for o in objects]}
        )

    def on_commit(self, name, repo, rest, body):
        entries = [line["value"] for line in map(json.loads, body.splitlines()) if line["key"] != "header"]
        files = {
            e["path"]: self.server.blobs[e["oid"]] if "oid" in e else base64.b64decode(e["content"]) for e in entries
        }
        sha = hashlib.sha1(body + bytes(len(repo["commits"]))).hexdigest()
        repo["commits"][sha] = files
        self.reply({"commitUrl": f"{self.server.url}/{name}/commit/{sha}", "commitOid": sha})

    def on_resolve(self, name, repo, rest, body):
        revision, file = rest.split("/", 1)
        sha = next(reversed(repo["commits"])) if revision == "main" else revision
        if sha not in repo["commits"]:
            return self.reply({}, 404, X_Error_Code="RevisionNotFound")
        if (content := repo["commits"][sha].get(file)) is None:
            return self.reply({}, 404, X_Error_Code="EntryNotFound", X_Repo_Commit=sha)
        self.reply(content, X_Repo_Commit=sha, ETag=f'"{hashlib.sha256(content).hexdigest()}"')


@contextmanager
def loopback_hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as hub:
        hub.url, hub.repos, hub.blobs, hub.requests = f"http://127.0.0.1:{hub.server_port}", {}, {}, []
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        yield hub
        hub.shutdown()


def client_environment(hub, home):
    """The client reads these when it is imported, so it runs in a process of its own."""
    settings = {"HF_ENDPOINT": hub.url, "HF_HOME": str(home), "HF_HUB_CACHE": str(home / "hub"), "HF_TOKEN": TOKEN}
    return settings | {
        "HF_HUB_DISABLE_XET": "1",
        "HF_HUB_OFFLINE": "0",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "NO_PROXY": "127.0.0.1",
    }
