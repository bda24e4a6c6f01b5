import json
import time
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from cityseg_cli.errors import CitysegError
from cityseg_cli.review.server import ReviewServer, listening_socket


def fetch(url, path=None, body=None, **headers):
    parts = urlsplit(url)
    connection = HTTPConnection(parts.netloc)
    connection.request("GET" if body is None else "POST", path or f"/?{parts.query}", body, headers)
    response = connection.getresponse()
    text = response.read().decode()
    connection.close()
    return response.status, text, response.headers


def bearer(url):
    return {"Authorization": f"Bearer {url.partition('=')[2]}"}


@pytest.fixture
def served():
    done = []

    def slow(body, advance):
        advance(0.25)
        time.sleep(0.7)
        raise CitysegError("The disk is full.")

    actions = {"note": lambda body, _: {"count": done.append(body) or len(done)}, "slow": slow}
    with ReviewServer(listening_socket(0), lambda nonce: f"page {nonce}", actions) as server:
        yield server, done


def test_only_its_own_page_is_answered(served):
    (server, done), url = served, served[0].url
    status, text, headers = fetch(url)
    assert status == 200
    assert url.startswith("http://127.0.0.1:")
    assert f"script-src 'nonce-{text.split()[1]}'" in headers["Content-Security-Policy"]
    assert fetch(url, Host="localhost:9000")[0] == 200  # through a tunnel
    refused = [
        fetch(url, "/"),
        fetch(url, "/?token=%C3%A9"),
        fetch(url, Host="other.invalid"),
        fetch(url, Host="127.0.0.1.other.invalid"),
        fetch(url, "/note", "{}"),
        fetch(url, f"/note?{urlsplit(url).query}", "{}"),
        fetch(url, "/note", "{}", Origin="http://127.0.0.1:1", **bearer(url)),
        fetch(url, "/note", "{}", Origin="null", **bearer(url)),
    ]
    assert [status for status, *_ in refused] == [403] * len(refused)
    assert fetch(url, f"/server.py?{urlsplit(url).query}")[0] == 404
    assert not done
    assert json.loads(fetch(url, "/note", "{}", **bearer(url))[1]) == {"result": {"count": 1}}
    ticket = server.url_for_one_use()
    assert url.endswith(fetch(ticket)[2]["Location"])
    assert fetch(ticket)[0] == 403


def test_a_long_action_tells_its_progress_and_its_error(served):
    first, *_, last = fetch(served[0].url, "/slow", "{}", **bearer(served[0].url))[1].splitlines()
    assert (json.loads(first), json.loads(last)) == ({"progress": 0.25}, {"error": "The disk is full."})


def test_a_port_in_use_is_named(served):
    with pytest.raises(CitysegError, match="--port"):
        listening_socket(urlsplit(served[0].url).port)
