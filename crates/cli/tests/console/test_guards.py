"""What the console refuses. Every request goes to a console that the test has started."""

import http.client
import socket
import ssl
from functools import partial

import pytest
from harness import PATIENCE, PUMP, events, until

ON_ITS_OWN = "console --listen 127.0.0.1:0"
STATUS = "/api/v1/status"


def as_a_stranger(console, method, path):
    """None while the address has used up its requests."""
    response = console.request(method, path, headers={"Authorization": None})
    return response if response.status != 429 else None


def test_every_route_needs_the_token(home):
    with home.console(ON_ITS_OWN) as console:
        for route, methods in console.get("/openapi.json")["paths"].items():
            for method in methods:
                path = "/api/v1" + route.replace("{epc}", PUMP)
                response = until(partial(as_a_stranger, console, method.upper(), path))
                assert (response.status, response.headers["WWW-Authenticate"]) == (401, "Bearer")
        token = console.token
    # A new console, since the routes have used up what an address may ask without a token.
    with home.console(ON_ITS_OWN) as console:
        assert console.token == token
        for wrong in [f"Bearer {token[:-1]}", f"Bearer {token}0", f"Basic {token}", "Bearer "]:
            assert console.request("GET", STATUS, headers={"Authorization": wrong}).status == 401
        for path in ["//api/v1/status", "/%61pi/v1/status", "/../site/site.key", "/console.token"]:
            assert console.request("GET", path, headers={"Authorization": None}).status == 404


def test_hosts_origins_and_headers(home):
    with home.console(f"{ON_ITS_OWN} --host dock.example") as console:
        own = f"127.0.0.1:{console.port}"
        for headers, status in [
            ({"Host": "localhost:9"}, 200),
            ({"Host": "DOCK.example", "Origin": "https://dock.example"}, 200),
            ({"Origin": f"http://{own}"}, 200),
            ({"Host": "other.example"}, 403),
            ({"Host": "localhost.other.example"}, 403),
            ({"Host": "other.example@localhost"}, 400),
            ({"Origin": "http://other.example"}, 403),
            ({"Origin": "http://127.0.0.1:9"}, 403),
            ({"Origin": "null"}, 403),
        ]:
            for path in ["/", STATUS]:
                response = console.request("GET", path, headers=headers)
                assert response.status == status, headers
                assert "default-src 'none'" in response.headers["Content-Security-Policy"]
                assert "Access-Control-Allow-Origin" not in response.headers


def test_sizes(home):
    with home.console(ON_ITS_OWN) as console:
        for route, limit in [("/cards/read", 64 << 10), ("/tags", 64 << 20)]:
            headers = {"Content-Length": str(limit + 1)}
            assert console.request("POST", f"/api/v1{route}", headers=headers).status == 413
        chunked = [b" " * ((64 << 10) + 1)]
        assert console.request("POST", "/api/v1/cards/read", chunked).status == 413
        assert console.request("GET", "/", headers={"Padding": "x" * 33_000}).status == 431


def test_guessing_is_slowed_and_locks_no_user_out(home):
    with home.console(ON_ITS_OWN) as console:
        guess = {"Authorization": "Bearer guess"}
        statuses = [console.request("GET", STATUS, headers=guess).status for _ in range(100)]
        assert statuses[0] == 401 and 429 in statuses
        assert console.get("/status")["readers"] == []
        assert any(console.request("GET", STATUS).status == 429 for _ in range(5000))


def test_streams_are_limited_and_their_places_come_back(home):
    with home.console(ON_ITS_OWN) as console:
        streams = [console.request("GET", "/api/v1/events") for _ in range(33)]
        assert [stream.status for stream in streams] == [200] * 32 + [503]
        streams[0].close()
        until(lambda: console.request("GET", "/api/v1/events").status == 200)
    # Stopping ended the rest.
    assert list(events(streams[1]))


def test_slow_clients_are_dropped(home):
    with home.console(ON_ITS_OWN) as console:
        head = "POST /api/v1/field HTTP/1.1\r\nHost: localhost\r\n"
        body = f"{head}Authorization: Bearer {console.token}\r\nContent-Length: 9\r\n\r\n{{"
        clients = [socket.create_connection(("127.0.0.1", console.port), PATIENCE) for _ in "abc"]
        for client, start in zip(clients, ["", head, body], strict=True):
            client.sendall(start.encode())
        assert console.get("/status")
        assert b" 408 " in [client.makefile("rb").read() for client in clients][2]


def test_serve_runs_it_over_tls(home):
    home.run("cert issue reader dock.example --host localhost --out web")
    (home.folder / "token").write_text("a-token-of-my-own-choice\n")
    (home.folder / "serve.toml").write_text(
        "[[reader]]\nname = 'dock'\naddress = 'virtual:'\n"
        "[console]\nlisten = '127.0.0.1:0'\ntoken_file = 'token'\n"
        "cert = 'web/dock.example.pem'\nkey = 'web/dock.example.key'\n"
    )
    tls = ssl.create_default_context(cafile=home.folder / "site/certs/ca.pem")
    with home.console("serve serve.toml", tls) as console:
        assert console.url.startswith("https://") and console.token == "a-token-of-my-own-choice"
        until(lambda: console.get("/status")["counts"]["unknown"])
        for origin, status in [("https://dock.example", 200), ("http://dock.example", 403)]:
            headers = {"Host": "dock.example", "Origin": origin}
            assert console.request("GET", STATUS, headers=headers).status == status

        def serial():
            connection = console.connect()
            connection.connect()
            return connection.sock.getpeercert()["serialNumber"]

        first = serial()
        home.run("cert issue reader dock.example --host localhost --out web --replace")
        until(lambda: serial() != first)
        console.tls = None
        with pytest.raises((http.client.HTTPException, ConnectionError)):
            console.get("/status")
