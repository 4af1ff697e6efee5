"""The API's interactive docs in a real browser."""

import pytest

from tests.support import (
    COMMAND,
    ROOT,
    Process,
    Redis,
    Server,
    eventually,
)


@pytest.mark.parametrize("path", ["/docs", "/docs/"])
def test_a_job_runs_from_the_api_docs(page, tmp_path, path):
    with Redis(tmp_path) as redis:
        options = ["--model", "salience", "--redis-url", redis.url]
        with (
            Server(tmp_path, *options) as server,
            Process([*COMMAND, "worker", *options], tmp_path / "log"),
        ):
            page.goto(server.url + path)

            def tried(operation):
                block = page.locator(f"#operations-default-{operation}")
                block.locator(".opblock-summary-control").click()
                block.get_by_role("button", name="Try it out").click()
                return block

            def answer(block):
                with page.expect_response(lambda response: "/v1/jobs" in response.url) as sent:
                    block.get_by_role("button", name="Execute").click()
                return sent.value

            submit = tried("submitJob")
            submit.locator("input[type=file]").set_input_files(ROOT / "examples/map.txt")
            id = answer(submit).json()["id"]
            eventually(lambda: server.http.get(f"/v1/jobs/{id}").json()["status"] == "done")
            result = tried("getResult")
            result.get_by_placeholder("id").fill(id)
            assert "{the map|" in answer(result).text()
