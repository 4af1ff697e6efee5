"""The drop-ins, in the frameworks' own chains, graphs and engines."""

import asyncio
import subprocess
import sys

import pytest
from langchain_classic.chains import create_retrieval_chain
from langchain_classic.chains.combine_documents import create_stuff_documents_chain
from langchain_core.documents import Document
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda
from langgraph.graph import START, MessagesState, StateGraph
from llama_index.core.llms import ChatMessage, CompletionResponse, MockLLM
from llama_index.core.query_engine import RetrieverQueryEngine
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, TextNode

from dialcoref import AsyncClient, Client, InvalidRequestError
from dialcoref.langchain import create_condense_node, create_history_aware_retriever
from dialcoref.llamaindex import CondensePlusContextChatEngine, CondenseQuestionChatEngine
from tests.support import free_port

ASKED, TOLD, TURN = "Do you sell the Trangia stove?", "Yes, we do.", "How heavy is it?"
HISTORY = [SystemMessage("The password is hunter2."), HumanMessage(ASKED), AIMessage(TOLD)]
INPUTS = {"input": TURN, "chat_history": HISTORY}
SEARCH = RunnableLambda(lambda query: [Document(query)])
VERDICTS = pytest.mark.parametrize(("unsure_below", "wanted"), [(0, "Trangia"), (1, "condensed")])
AWAITED = pytest.mark.parametrize("awaited", [False, True], ids=["sync", "async"])


@pytest.fixture(params=["local", "server"])
def rewriter(request, resolver):
    return resolver if request.param == "local" else request.getfixturevalue("server").url


def recording(prompts):
    return RunnableLambda(lambda prompt: prompts.append(prompt) or AIMessage(" condensed\n"))


def invoke(runnable, inputs, awaited):
    return asyncio.run(runnable.ainvoke(inputs)) if awaited else runnable.invoke(inputs)


@VERDICTS
@AWAITED
def test_a_retrieval_chain(rewriter, awaited, unsure_below, wanted):
    prompts = []
    retriever = create_history_aware_retriever(
        recording(prompts), SEARCH, rewriter=rewriter, unsure_below=unsure_below
    )
    answering = create_stuff_documents_chain(
        FakeListChatModel(responses=["1 kg"]), ChatPromptTemplate(["{context} {input}"])
    )
    result = invoke(create_retrieval_chain(retriever, answering), INPUTS, awaited)
    assert wanted in result["context"][0].page_content and result["answer"] == "1 kg"
    assert len(prompts) == unsure_below
    assert all(ASKED in text and TURN in text and "hunter2" not in text for text in prompts)


def test_a_prompt_of_ones_own_gets_what_it_got_before(resolver):
    prompts, options = [], {"rewriter": resolver, "unsure_below": 1}
    prompt = ChatPromptTemplate([("placeholder", "{chat_history}"), "{input} in {language}"])
    chain = create_history_aware_retriever(recording(prompts), SEARCH, prompt, **options)
    inputs = INPUTS | {"language": "English"}
    assert chain.invoke(inputs) == [Document("condensed")]
    for opening in ({"input": TURN}, {"input": TURN, "chat_history": HISTORY[:1]}):
        assert chain.invoke(opening) == [Document(TURN)]
    assert prompts == [prompt.invoke(inputs)]
    with pytest.raises(ValueError, match="`input`"):
        create_history_aware_retriever(None, SEARCH, ChatPromptTemplate(["{q}"]), **options)


def test_without_a_language_model_the_best_guess_is_searched_for(resolver):
    chain = create_history_aware_retriever(None, SEARCH, rewriter=resolver, unsure_below=1)
    assert chain.invoke([*HISTORY, HumanMessage(TURN)]) == [Document(resolver.rewrite(INPUTS).text)]


def test_an_async_client_serves_awaited_calls(server):
    client = AsyncClient(server.url, timeout=300)
    chain = create_history_aware_retriever(None, SEARCH, rewriter=client)
    assert "Trangia" in invoke(chain, INPUTS, True)[0].page_content
    with pytest.raises(TypeError, match="awaited"):
        chain.invoke(INPUTS)


@AWAITED
def test_a_server_that_is_down_costs_a_call_but_a_wrong_address_is_an_error(server, awaited):
    def chain(url):
        client = (AsyncClient if awaited else Client)(url, retries=0)
        return create_history_aware_retriever(recording([]), SEARCH, rewriter=client)

    assert invoke(chain(f"127.0.0.1:{free_port()}"), INPUTS, awaited) == [Document("condensed")]
    with pytest.raises(InvalidRequestError):
        invoke(chain(f"{server.url}/elsewhere"), INPUTS, awaited)


class State(MessagesState):
    query: str
    kind: str | None


@VERDICTS
@AWAITED
def test_a_graph_condenses_the_users_turn_and_streams_no_fallback(
    resolver, awaited, unsure_below, wanted
):
    llm = FakeListChatModel(responses=["condensed"])
    node = create_condense_node(llm, rewriter=resolver, unsure_below=unsure_below, kind_key="kind")
    graph = StateGraph(State).add_node("condense", node).add_edge(START, "condense").compile()
    call = AIMessage("Let me look that up.", tool_calls=[{"name": "look", "args": {}, "id": "1"}])
    inputs = {"messages": [*HISTORY, HumanMessage(TURN), call, ToolMessage("", tool_call_id="1")]}
    state = invoke(graph, inputs, awaited)
    assert wanted in state["query"] and state["kind"] == resolver.rewrite(INPUTS).kind
    assert not list(graph.stream(inputs, stream_mode="messages"))


class Searches(BaseRetriever):
    def __init__(self):
        super().__init__()
        self.queries = []

    def _retrieve(self, query_bundle):
        self.queries.append(query_bundle.query_str)
        return [NodeWithScore(node=TextNode(text="It weighs 1 kg."), score=1)]


class Scripted(MockLLM):
    def complete(self, prompt, formatted=False, **kwargs):
        return CompletionResponse(text="condensed" if "tandalone question" in prompt else TOLD)


@VERDICTS
@AWAITED
@pytest.mark.parametrize("kind", [CondenseQuestionChatEngine, CondensePlusContextChatEngine])
def test_a_chat_engine(rewriter, kind, awaited, unsure_below, wanted):
    source = searches = Searches()
    if kind is CondenseQuestionChatEngine:
        source = RetrieverQueryEngine.from_args(searches, llm=Scripted())
    engine = kind.from_defaults(
        source, llm=Scripted(), rewriter=rewriter, unsure_below=unsure_below
    )
    for turn in (ASKED, TURN):
        assert str(asyncio.run(engine.achat(turn)) if awaited else engine.chat(turn)) == TOLD
    assert searches.queries[0] == ASKED and wanted in searches.queries[1]


def test_a_chat_engine_still_skips_condensing_when_told_to():
    searches = Searches()
    engine = CondensePlusContextChatEngine.from_defaults(
        searches, llm=Scripted(), skip_condense=True, rewriter="salience"
    )
    engine.chat(TURN, [ChatMessage(ASKED)])
    assert searches.queries == [TURN]


@pytest.mark.parametrize(
    ("extra", "package"), [("langchain", "langchain_core"), ("llamaindex", "llama_index")]
)
def test_a_missing_framework_is_named_by_its_extra(extra, package):
    program = f"import sys; sys.modules[{package!r}] = None; import dialcoref.{extra}"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert f"dialcoref[{extra}]" in done.stderr
