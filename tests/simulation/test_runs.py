"""Whole runs against a scripted server on loopback."""

import json
import math
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest

import silicon

PEOPLE = pd.DataFrame({"id": [1, 2, 3], "age": [30, 30, 70], "vote": ["Blue", "Red", "Red"]})
TOP = [{"token": token, "logprob": math.log(p)} for token, p in {" A": 0.3, "A": 0.1, " B": 0.2, " The": 0.4}.items()]


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            http.seen.append((dict(self.headers), body))
            choice = {"message": {"content": "ABBAAB"[(len(http.seen) - 1) % 6]}, "finish_reason": "stop"}
            choice["logprobs"] = {"content": [{"top_logprobs": TOP}]} if http.logprobs else None
            self.send_response(200 if len(http.seen) <= http.quota else 401)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [choice]}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        http.seen, http.logprobs, http.quota = [], True, math.inf
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        yield http
        http.shutdown()


@pytest.fixture
def simulate(server, tmp_path):
    model = {"model": "compatible:m", "base_url": f"http://127.0.0.1:{server.server_port}/v1", "concurrency": 1}
    return lambda **options: silicon.simulate(PEOPLE, ask="vote", given="age", out=tmp_path, **model, **options)


def test_spellings_are_summed_and_identical_prompts_scored_once(simulate, server):
    answers = simulate()
    assert answers["probability"].tolist() == pytest.approx([2 / 3, 1 / 3] * 3)
    assert answers["mass"].tolist() == pytest.approx([0.6] * 6)
    assert len(server.seen) == 2


def test_draws_are_never_shared_and_a_rerun_is_free(simulate, server):
    answers = simulate(method="sample", draws=2)
    assert answers["option"].value_counts().to_dict() == {"Blue": 3, "Red": 3}
    assert simulate(method="sample", draws=2).equals(answers)
    assert len(server.seen) == 6


def test_a_stopped_run_resumes(simulate, server, tmp_path):
    server.quota = 2
    with pytest.raises(silicon.RunError, match="refused the key"):
        simulate(method="sample")
    assert pd.read_csv(tmp_path / "answers.csv")["status"].tolist() == ["ok", "ok", "missing"]
    server.quota = math.inf
    assert simulate(method="sample")["status"].tolist() == ["ok"] * 3
    assert len(server.seen) == 4


def test_no_logprobs_suggests_sampling(simulate, server):
    server.logprobs = False
    with pytest.raises(silicon.RunError, match="--method sample"):
        simulate()


def test_openai_credentials_stay_home(simulate, server, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: secret")
    monkeypatch.setenv("SILICON_API_KEY", "mine")
    simulate()
    assert "secret" not in str(server.seen)
    assert "Bearer mine" in server.seen[0][0].values()


def test_compare_takes_what_simulate_returns(simulate):
    result = silicon.compare(PEOPLE, simulate())
    assert result.select(metric="share_diff", option="Blue", source="synthetic")["estimate"].item() == pytest.approx(
        1 / 3
    )
    assert result.about["given"] == ["age"]
