import json
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp
import psutil
import pytest
from viewfinder_client import connected

from vkbrot.viewing.requests import MOST_BYTES


def get(address, path, **headers):
    parts = urlsplit(address)
    connection = HTTPConnection(parts.netloc, timeout=30)
    connection.request("GET", path.format(parts.query.removeprefix("token=")), headers=headers)
    with connection.getresponse() as response:
        response.read()
    connection.close()
    return response


def test_it_listens_on_loopback_alone_with_a_new_token_each_time(serve):
    first, second = urlsplit(serve()), urlsplit(serve())
    listening = [x.laddr for x in psutil.Process().net_connections() if x.status == "LISTEN"]
    assert {x.ip for x in listening if x.port == first.port} == {"127.0.0.1"}
    assert first.query != second.query and len(first.query) > 40


def test_every_request_needs_the_token(serve):
    address = serve()
    for path in "/?token={}", "/{}/main.js", "/{}/style.css":
        assert get(address, path).status == 200
        for wrong in "", "0" * 48, "%C3%A9", "{}0":
            assert get(address, path.replace("{}", wrong)).status == 403
    assert [get(address, path).status for path in ["/", "/main.js", "/socket"]] == [403] * 3
    with pytest.raises(aiohttp.WSServerHandshakeError, match="403"), connected(address[:-1]):
        pass


def test_only_its_own_page_is_answered_though_a_tunnel_may_change_the_port(serve):
    address = serve()
    tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert get(address, "/?token={}", **tunnel).status == 200
    for headers in [
        {"Host": "other.example"},
        {"Host": "localhost.example:80", "Origin": "http://localhost.example:80"},
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        tunnel | {"Origin": "http://localhost:9001"},
    ]:
        assert get(address, "/?token={}", **headers).status == 403
        refused = pytest.raises(aiohttp.WSServerHandshakeError, match="403")
        with refused, connected(address, **headers):
            pass


def test_it_serves_only_the_pages_files_and_lets_them_load_no_others(serve):
    address = serve()
    for name in "a.yaml", "..%2Fserver.py", "index.html":
        assert get(address, f"/{{}}/{name}").status == 404
    assert "default-src 'none'" in get(address, "/?token={}").headers["Content-Security-Policy"]


def test_a_page_can_name_no_file_and_a_bad_request_changes_nothing(visit):
    Path("mine.map").write_text("0 0 0\n255 0 0\n")
    before = (client := visit()).state
    for request in [
        {"type": "change", "tone": {"palette": "mine.map"}},
        {"type": "change", "tone": {"exposure": "mine.map"}},
        {"type": "change", "look": "mine.map"},
        {"type": "change", "look": "mine"},
        {"type": "change", "extends": "a.yaml"},
        {"type": "change", "parameters": {"a.output": [0, 0]}},
        {"type": "change", "tone": {"exposure": float("nan")}},
        {"type": "change", "tone": {"glow": 7}},
        {"type": "change", "view": {"center": [0, 0], "span": 0, "rotate": 0}},
        {"type": "save", "path": "mine.yaml"},
        {"type": "watch", "window": [10**6, 10**6], "room": [1, 1]},
        {"type": "open"},
        [[[]]],
    ]:
        client.send(json.dumps(request))
        assert client.next("done")["error"], request
    client.send("[" * 5000)
    assert client.next("done")["error"]
    assert client.ask("rest")["revision"] == before["revision"]
    assert [path.name for path in Path().glob("**/*.yaml")] == ["a.yaml"]


def test_a_message_over_the_limit_closes_only_its_own_socket(serve):
    with connected(address := serve()) as client, connected(address) as other:
        with pytest.raises(ConnectionError):
            client.change(formula="z" * MOST_BYTES)
        assert "error" not in other.change(look="gold")
