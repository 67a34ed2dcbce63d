"""Stands in for the operator's own system, which the webhook plugin calls. Usage: receiver.py PORT

It prints each call. It answers the first one of a step with 202, "ask again", and then 200.
"""

import json
import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer

seen: set[str] = set()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        pending = call["event"] == "run" and call["executionId"] not in seen
        seen.add(call["executionId"])
        status = HTTPStatus.ACCEPTED if pending else HTTPStatus.OK
        about = "{kind} {namespace}/{name}".format(**call)
        print(f"{self.path} {call['event']} for {about}: {status.phrase}", flush=True)
        self.send_response_only(status)
        self.send_header("Content-Length", "0")
        self.end_headers()


if __name__ == "__main__":
    with HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler) as server:
        server.serve_forever()
