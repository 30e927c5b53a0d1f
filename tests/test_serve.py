"""The HTTP interface, in this process and as a real server on loopback."""

import os
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import polars as pl
from logs import course
from serving import client

from ordinate import extras
from ordinate.model.runtime import Runtime


def test_concurrent_requests_get_what_predict_gives_and_only_their_own_mistakes(run, simulate):
    table = simulate(24, seed=5)
    questions = [{"rows": [row], "interval": 0.9, "flags": True} for row in table.to_dicts()]
    with client(run) as http, ThreadPoolExecutor(8) as pool:
        bad, *replies = pool.map(
            lambda q: http.post("/predict", json=q), [{"rows": [{"answr": "x"}]}, *questions]
        )
    assert (bad.status_code, "no column" in bad.json()["detail"]) == (422, True)
    served, wanted = (
        pl.DataFrame([r.json()["predictions"][0] for r in replies]),
        run.predict(table, interval=0.9, flags=True),
    )
    assert served.select("id", "quality", "quality_low").equals(
        wanted.select("id", "quality", "quality_low")
    )
    assert served.columns == wanted.columns
    assert (served["quality_raw"] - wanted["quality_raw"]).abs().max() < 0.02 * table[
        "quality"
    ].std()


def test_an_event_model_takes_events(event_run):
    table, log = (each.filter(who="p3").cast({pl.Datetime: pl.String}) for each in course())
    events = [
        {name: value for name, value in each.items() if value is not None}
        for each in log.to_dicts()
    ]
    with client(event_run) as http:
        (served,) = http.post("/predict", json={"rows": table.to_dicts(), "events": events}).json()[
            "predictions"
        ]
        assert (
            http.post("/predict", json={"rows": table.to_dicts(), "events": []}).status_code == 200
        )
    assert served == event_run.predict(table, events=log).row(0, named=True)


def test_limits_and_malformed_requests(run):
    row = {"question": "a", "answer": "b"}
    with client(run, max_rows=2, max_megabytes=1) as http:
        assert http.post("/predict", json={"rows": [row] * 3}).status_code == 413
        assert (
            http.post("/predict", json={"rows": [row | {"answer": "b" * 2**20}]}).status_code == 413
        )
        assert http.post("/predict", content=iter([b" " * 600_000] * 2)).status_code == 413
        for body in (
            {"rows": "text"},
            {"rows": [row], "interval": 90},
            {"rows": [row], "events": "/etc/passwd"},
        ):
            assert http.post("/predict", json=body).status_code == 422
        assert (
            http.post(
                "/predict", json={"rows": [row, {"question": "a", "anwser": "b"}]}
            ).status_code
            == 422
        )
        assert http.post("/predict", json={"rows": []}).json() == {"predictions": []}
        assert "/predict" in http.get("/openapi.json").json()["paths"]
        assert http.get("/health", headers={"Host": "rebound.example"}).status_code == 400


def test_a_full_queue_answers_503(run, monkeypatch):
    release, rate = threading.Event(), Runtime.rate
    monkeypatch.setattr(Runtime, "rate", lambda *given: release.wait(20) and rate(*given))
    with client(run, max_waiting=1) as http, ThreadPoolExecutor(5) as pool:

        def ask(_):
            status = http.post(
                "/predict", json={"rows": [{"question": "a", "answer": "b"}]}
            ).status_code
            release.set()
            return status

        assert set(pool.map(ask, range(5))) == {200, 503}


def test_any_other_address_needs_a_token_and_a_missing_extra_is_named(command, run, monkeypatch):
    monkeypatch.delenv("ORDINATE_TOKEN", raising=False)
    code, _, message = command("serve", run.path, "--host", "0.0.0.0")
    assert (code, "ORDINATE_TOKEN" in message) == (2, True)
    monkeypatch.setattr(extras, "find_spec", lambda _: None)
    assert "'.[serve]'" in command("serve", run.path)[2]


def test_a_real_server_with_a_token_rates_in_a_browser_and_stops_cleanly(run, page):
    words = [sys.executable, "-m", "ordinate", "serve", run.path, "--port", "0"]
    with subprocess.Popen(
        words, stderr=subprocess.PIPE, text=True, env=os.environ | {"ORDINATE_TOKEN": "secret"}
    ) as server:
        try:
            url = re.search(r"http\S+", server.stderr.readline())[0]
            assert (
                httpx.post(f"{url}predict", json={"rows": []}, trust_env=False).status_code == 401
            )
            page.goto(url)
            page.fill("#token", "secret")
            page.click("button")
            typed = pl.DataFrame({"question": "", "answer": "good good good <b>water</b> stone"})
            page.get_by_label("answer").fill(typed["answer"][0])
            page.click("button")
            assert page.locator("tbody td").nth(1).inner_text() == str(
                run.predict(typed)["quality"][0]
            )
        finally:
            server.send_signal(signal.SIGINT)
        assert (server.stderr.read(), server.wait(20)) in {("", 0), ("", 130)}
