import json
import os
from http.server import BaseHTTPRequestHandler, HTTPServer

notes: list[object] = []


class Notes(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"notes": notes}).encode())

    def do_POST(self) -> None:
        notes.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.do_GET()


HTTPServer(("localhost", int(os.environ["PORT"])), Notes).serve_forever()
