"""Our own server's refusals, and the rules by which the live page sends a decision."""

import json
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from types import SimpleNamespace as Message
from urllib.parse import urlsplit

import psutil
import pytest

from roboretry.console import live
from roboretry.console.board import Board
from roboretry.console.decisions import Decisions, Reply
from roboretry.console.prompts import prompt
from roboretry.console.server import serving
from roboretry_core import topics
from roboretry_core.errors import InputError
from support.graph import DEADLINE_S


class Site:
    def __init__(self):
        self.calls, self.now = [], 0.0
        self.board = Board(DEADLINE_S, lambda: self.now)
        self.board.served = frozenset({topics.STOP, topics.CONFIRM_RESET})
        self.app = live.live_app(Decisions(self.board, self._call))
        for peer in ("bridge", "manager"):
            status = Message(name=f"roboretry/{peer}", level=b"\0", hardware_id="life")
            self.board.hear(topics.DIAGNOSTICS, Message(status=[status]))

    def awaiting(self, attempt_id, what):
        safety = Message(attempt_id=attempt_id, state=1, awaiting=what, reason="", dry_run=False)
        self.board.hear(topics.SAFETY, safety)
        texts = dict.fromkeys(("run_id", "instruction", "outcome", "reason"), "")
        run = Message(sender="life", activity="resetting", attempt_id=attempt_id, index=0, **texts)
        self.board.hear(topics.RUN, run)
        return prompt(self.board).choices[0].ticket

    def ask(self, method, path, body=None, root=None, **headers):
        headers = {name.replace("_", "-"): it for name, it in headers.items()}
        with closing(HTTPConnection(self.url.netloc, timeout=DEADLINE_S)) as connection:
            headers |= {"Content-Type": "application/json"}
            connection.request(method, (root or self.url.path) + path, body, headers)
            response = connection.getresponse()
            return Message(status=response.status, headers=response.headers, body=response.read())

    def _call(self, service, **_):
        self.calls.append(service)
        (replied := Future()).set_result(Reply(True, ""))
        return replied


@pytest.fixture
def site():
    site = Site()
    with serving(site.app, 0) as url:
        site.url = urlsplit(url)
        yield site


def test_no_route_answers_without_the_token(site):
    routes = [
        (min(it.methods), it.path_format[1:].format(name="live.js", run_id="a"))
        for it in site.app.routes
    ]
    assert len(routes) == 7
    for method, path in routes:
        for root in ("/", site.url.path[:-2] + "/", site.url.path[:-1] + "x/", "/%C3%A9/"):
            assert site.ask(method, path, root=root).status == 403
    assert site.calls == []
    assert site.ask("POST", "stop").status == 200
    assert site.calls == [topics.STOP]


def test_other_origins_and_host_names_are_refused_even_with_the_token(site):
    for headers in (
        {"Origin": "https://example.org"},
        {"Origin": "null"},
        {"Origin": f"http://127.0.0.1:{site.url.port + 1}"},
        {"Host": f"example.org:{site.url.port}"},
        {"Sec_Fetch_Site": "same-site", "Sec_Fetch_Dest": "iframe"},
    ):
        assert site.ask("POST", "stop", **headers).status == 403
        assert site.ask("GET", "state", **headers).status == 403
    assert site.calls == []
    assert site.ask("GET", "", Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="document").status == 200


def test_it_listens_on_loopback_alone_and_no_answer_can_be_framed_or_kept(site):
    listening = [it for it in psutil.Process().net_connections() if it.status == "LISTEN"]
    assert [it.laddr.ip for it in listening if it.laddr.port == site.url.port] == ["127.0.0.1"]
    for response in (site.ask("GET", ""), site.ask("GET", "", root="/"), site.ask("GET", "docs")):
        policy = response.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert response.headers["Cache-Control"] == "no-store"
    with pytest.raises(InputError, match="--port"), serving(site.app, site.url.port):
        pass


def test_large_and_misshapen_requests_are_refused_with_a_reason(site):
    assert site.ask("POST", "answer", Content_Length="70000").status == 413
    assert site.ask("POST", "answer", Transfer_Encoding="chunked").status == 413
    long = json.dumps({"name": "advise", "ticket": "", "advice": "x" * 3000})
    for body in ("{", "[" * 20_000, '{"name": "arm"}', b"\xff", long):
        assert site.ask("POST", "answer", body).status == 400
    assert site.ask("GET", "static/guard.py").status == 400
    assert site.calls == []


def test_of_a_runs_folder_only_its_report_is_served(site, tmp_path):
    (run := tmp_path / "run").mkdir()
    for file in (run / "report.html", run / "config.yaml", tmp_path / "other.html"):
        file.write_text("text")
    trial = Message(
        run_id="a", instruction="", outcome="", reason="", report=str(run / "report.html")
    )
    site.board.history.hear(topics.TRIALS, Message(trials=[trial]))
    served = site.ask("GET", "reports/a/report.html")
    assert (served.status, served.body) == (200, b"text")
    assert served.headers["Content-Security-Policy"].startswith("default-src 'none'; img-src")
    for path in ("a/config.yaml", "a/../other.html", "a/absent.html", "b/report.html"):
        assert site.ask("GET", f"reports/{path}").status == 400


def test_a_confirmation_is_sent_only_for_the_reset_that_was_on_show_and_a_live_bridge(site):
    def confirm(ticket):
        body = json.dumps({"name": "confirm", "ticket": ticket})
        return json.loads(site.ask("POST", "answer", body).body)["accepted"]

    first, second = site.awaiting("run-0", "scene"), site.awaiting("run-1", "scene")
    assert [confirm(first), confirm(second)] == [False, True]
    site.board.served -= {topics.STOP}
    assert not confirm(second)
    site.board.served |= {topics.STOP}
    site.now += DEADLINE_S + 1
    assert not confirm(second)
    assert site.calls == [topics.CONFIRM_RESET]
    view = json.loads(site.ask("GET", "state").body)
    assert (view["state"], view["lost"][0]) == ("unknown", "the bridge has gone silent")


def test_a_stop_is_sent_while_every_thread_is_stuck_on_a_picture(site, monkeypatch):
    entered, release = threading.Semaphore(0), threading.Event()

    def stuck(_):
        entered.release()
        release.wait(DEADLINE_S)

    monkeypatch.setattr(site.board, "picture", stuck)
    with ThreadPoolExecutor(45) as pool:
        for _ in range(45):
            pool.submit(site.ask, "GET", "picture?name=front")
        try:
            assert all(entered.acquire(timeout=DEADLINE_S) for _ in range(40))  # The server's pool.
            assert json.loads(site.ask("POST", "stop").body)["accepted"]
        finally:
            release.set()
