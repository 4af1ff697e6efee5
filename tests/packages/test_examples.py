import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from openai import OpenAI

from examples.openai_loop import CONDENSE, answers


class Completions(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        text = "condensed" if asked[-1] == CONDENSE else "Yes, we do."
        message = {"role": "assistant", "content": text}
        self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())


@pytest.mark.parametrize(("unsure_below", "wanted"), [(0, "Trangia stove"), (1, "condensed")])
def test_the_openai_loop_searches_with_a_rewrite_or_its_fallback(unsure_below, wanted):
    searched, questions = [], ["Do you sell the Trangia stove?", "How heavy is it?"]

    def search(text):
        searched.append(text)
        return ""

    with HTTPServer(("127.0.0.1", 0), Completions) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        openai = OpenAI(base_url=f"http://127.0.0.1:{server.server_port}", api_key="none")
        replies = list(answers(questions, openai, "any", search, unsure_below))
        server.shutdown()
    assert replies == ["Yes, we do."] * 2 and wanted in searched[1]
