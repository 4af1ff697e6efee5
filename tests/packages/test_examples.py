import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.runnables import RunnableLambda
from openai import OpenAI

from examples.langchain_retriever import history_aware
from examples.openai_loop import answers


class Completions(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        message = {"role": "assistant", "content": "Yes, we do."}
        self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())


def test_the_openai_loop_searches_with_rewrites():
    searched, questions = [], ["Do you sell the Trangia stove?", "How heavy is it?"]
    with HTTPServer(("127.0.0.1", 0), Completions) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        openai = OpenAI(base_url=f"http://127.0.0.1:{server.server_port}", api_key="none")
        replies = list(answers(questions, openai, "any", lambda text: searched.append(text) or ""))
        server.shutdown()
    assert replies == ["Yes, we do."] * 2
    assert searched == [questions[0], "How heavy is the Trangia stove?"]


def test_the_langchain_retriever_falls_back_only_when_unsure():
    chain = history_aware(
        RunnableLambda(lambda query: [query]), FakeListChatModel(responses=["asked"])
    )
    history = [HumanMessage("Do you sell the Trangia stove?"), AIMessage("Yes, we do.")]
    assert chain.invoke([*history, HumanMessage("How heavy is it?")]) == [
        "How heavy is the Trangia stove?"
    ]
    assert chain.invoke([HumanMessage("When will they arrive?")]) == ["asked"]
