"""A model named by its hub id comes into the cache, from a stand-in for the hub on loopback."""

import hashlib
import json
import os
import shutil
import struct
import subprocess
import sys
import tempfile
import threading
import unittest
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

WEFT = sys.argv.pop()
COMMIT = "ab" * 20
CONFIG = {"model_type": "llama", "num_hidden_layers": 1, "hidden_size": 8, "vocab_size": 256}
CONFIG |= {"num_attention_heads": 2, "intermediate_size": 8, "tie_word_embeddings": True}
LAYER = "model.layers.0."
MATRICES = [f"self_attn.{letter}_proj" for letter in "qkvo"]
MATRICES += [f"mlp.{part}_proj" for part in ("gate", "up", "down")]
SHARDS = {
    "one.safetensors": {"model.embed_tokens.weight": [256, 8], "model.norm.weight": [8]},
    "two.safetensors": {f"{LAYER}{name}.weight": [8, 8] for name in MATRICES}
    | {f"{LAYER}{name}_layernorm.weight": [8] for name in ("input", "post_attention")},
}


def zeros(shapes):
    header, end = {}, 0
    for name, shape in shapes.items():
        start, end = end, end + 4 * shape[0] * (shape + [1])[1]
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + bytes(end)


def index_of(weight_map):
    return json.dumps({"weight_map": weight_map}).encode()


class Hub(BaseHTTPRequestHandler):
    """Weights are redirected to another origin, as the real one's are."""

    def do_HEAD(self):
        self.answer()

    def do_GET(self):
        self.wfile.write(self.answer())

    def answer(self):
        state = self.server.state
        state.requests.append((self.command, self.path, self.headers))
        name = self.path.rsplit("/", 1)[1]
        body = state.files.get(name)
        is_stored = self.path.startswith("/storage/")
        if "/gated/" in self.path or body is None:
            return self.send(401 if "/gated/" in self.path else 404, {})
        headers = {"X-Repo-Commit": COMMIT}
        tag = f'"{hashlib.sha256(body).hexdigest()}"'
        if name in SHARDS and not is_stored:
            headers |= {"X-Linked-Etag": tag, "X-Linked-Size": len(body)}
            return self.send(302, headers | {"Location": f"{state.storage}/storage/{name}"})
        first = int(self.headers.get("Range", "bytes=0-")[6:-1])
        if first:
            headers["Content-Range"] = f"bytes {first}-{len(body) - 1}/{len(body)}"
        rest = self.send(
            206 if first else 200, headers | {"ETag": tag} | state.forged, body[first:]
        )
        return rest[: state.cuts.pop(name, None)]

    def send(self, status, headers, body=b""):
        self.send_response(status)
        for key, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(key, str(value))
        self.end_headers()
        return body

    def log_message(self, *_):
        pass


class HubTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.requests, self.cuts, self.forged = [], {}, {}
        weight_map = {name: shard for shard, shapes in SHARDS.items() for name in shapes}
        self.files = {name: zeros(shapes) for name, shapes in SHARDS.items()}
        self.files["config.json"] = json.dumps(CONFIG).encode()
        self.files["model.safetensors.index.json"] = index_of(weight_map)
        self.endpoint, self.storage = self.serve(), self.serve()
        self.model = self.folder / "home/hub/models--owner--tiny"

    def serve(self):
        server = self.enterContext(ThreadingHTTPServer(("127.0.0.1", 0), Hub))
        server.state = self
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        self.addCleanup(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}"

    def weft(self, command, name="owner/tiny", **variables):
        training = {"seq_len": 8, "global_batch": 1, "steps": 1}
        plan = {"weft": 1, "model": {"from": name}, "training": training}
        (self.folder / "plan.json").write_text(json.dumps(plan))
        variables |= {"HF_ENDPOINT": self.endpoint, "HF_HOME": self.folder / "home"}
        variables |= {"PATH": os.environ["PATH"], "HOME": self.folder}
        arguments = [WEFT, command, "plan.json", "--json"]
        return subprocess.run(
            arguments, cwd=self.folder, env=variables, capture_output=True, text=True
        )

    def downloads(self):
        return {path.rsplit("/", 1)[1] for method, path, _ in self.requests if method == "GET"}

    def test_a_prediction_needs_the_config_alone(self):
        for command in ("check", "simulate"):
            result = self.weft(command)
            self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(json.loads(result.stdout)["parameters"], 256 * 8 + 7 * 64 + 3 * 8)
        self.assertEqual(self.downloads(), {"config.json"})

    def test_a_run_fetches_each_shard_once(self):
        result = self.weft("run", HF_TOKEN="secret")
        self.assertIn("fetching owner/tiny: two.safetensors", result.stderr)
        self.assertAlmostEqual(json.loads(result.stdout)["loss"], 5.545177, places=5)  # ln 256
        self.assertEqual((self.model / "refs/main").read_text(), COMMIT)
        for name, body in self.files.items():
            self.assertEqual((self.model / "snapshots" / COMMIT / name).read_bytes(), body)
        for _, path, headers in self.requests:
            token = None if path.startswith("/storage/") else "Bearer secret"
            self.assertEqual(headers["Authorization"], token, path)
        self.requests.clear()
        self.assertEqual(self.weft("run").returncode, 0)
        self.assertEqual(self.requests, [])

    def test_a_broken_download_goes_on_where_it_ended(self):
        self.cuts["one.safetensors"] = 1000
        self.assertIn("cannot fetch", self.weft("run").stderr)
        self.assertEqual(self.weft("run").returncode, 0)
        self.assertIn("bytes=1000-", [headers["Range"] for *_, headers in self.requests])
        stored = self.model / "snapshots" / COMMIT / "one.safetensors"
        self.assertEqual(stored.read_bytes(), self.files["one.safetensors"])

    def test_each_refusal_has_its_remedy(self):
        self.assertIn("set HF_TOKEN", self.weft("simulate", "gated/tiny").stderr)
        self.assertIn("HF_HUB_OFFLINE", self.weft("simulate", HF_HUB_OFFLINE="1").stderr)
        self.files.clear()
        result = self.weft("simulate", "owner/other")
        self.assertEqual(result.returncode, 2)
        self.assertEqual(result.stderr.count("is no folder here"), 1)

    def test_nothing_that_the_hub_says_leads_out_of_the_cache(self):
        outside = self.folder / "outside"
        for header in ("ETag", "X-Repo-Commit"):
            for name in ("../../../../outside", outside, ".."):
                self.forged = {header: name}
                self.assertIn("does not answer as the hub does", self.weft("simulate").stderr)
        self.forged = {}
        self.files["outside"] = b"text"
        for name in ("../../../../../outside", str(outside)):
            shutil.rmtree(self.model, ignore_errors=True)
            self.files["model.safetensors.index.json"] = index_of({"a": name})
            self.assertIn("no file of its own folder", self.weft("run").stderr)
        self.assertNotIn("outside", self.downloads())
        self.assertFalse(os.path.lexists(outside))

    def test_a_download_ends_at_the_size_that_was_announced(self):
        self.forged = {"X-Linked-Size": 10}
        self.assertIn("goes on past the 10 bytes", self.weft("simulate").stderr)
        self.assertEqual(list((self.model / "blobs").iterdir()), [])

    def test_a_folder_of_that_name_comes_first(self):
        (self.folder / "owner/tiny").mkdir(parents=True)
        (self.folder / "owner/tiny/config.json").write_bytes(self.files["config.json"])
        self.assertEqual(self.weft("simulate").returncode, 0)
        self.assertEqual(self.requests, [])


unittest.main()
