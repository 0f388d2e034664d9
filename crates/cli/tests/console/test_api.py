"""Calls every operation in the OpenAPI file, and holds each request and answer to it."""

import csv
import io
import json
import subprocess
from xml.etree import ElementTree

from harness import MARKUP, PUMP, events, until
from jsonschema import Draft202012Validator
from openapi_spec_validator import validate

TAG_KEY = "2B7E151628AED2A6ABF7158809CF4F3C"
SECTOR_KEY = "C0FFEE123456"
EPC = "3074257BF7194E4000001A85"


def closed(schema):
    """The same schema, but refusing fields that it does not describe."""
    if isinstance(schema, list):
        return [closed(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    copy = {key: closed(value) for key, value in schema.items()}
    return {"additionalProperties": False, **copy} if "properties" in schema else copy


class Api:
    def __init__(self, console):
        self.console, self.called, self.heard = console, set(), ""
        self.spec = console.get("/openapi.json")

    def check(self, value, schema):
        if isinstance(schema, str):
            schema = {"$ref": f"#/components/schemas/{schema}"}
        whole = closed({**schema, "components": self.spec["components"]})
        Draft202012Validator(whole).validate(value)

    def __call__(self, method, route, body=None, *, expect=200, epc="", **query):
        operation = self.spec["paths"][route][method]
        path = "/api/v1" + route.replace("{epc}", epc)
        response = self.console.request(method.upper(), path, body, **query)
        text = response.read().decode()
        self.heard += text
        assert response.status == expect, text
        if expect != 200:
            self.check(json.loads(text), "Problem")
            return json.loads(text)
        self.called.add((method, route))
        assert set(query) <= {each.get("name") for each in operation.get("parameters", [])}
        if isinstance(body, dict):
            self.check(body, operation["requestBody"]["content"]["application/json"]["schema"])
        kind = response.headers.get_content_type()
        answer = json.loads(text) if kind == "application/json" else text
        self.check(answer, operation["responses"]["200"]["content"][kind]["schema"])
        return answer

    def follow(self, **options):
        self.called.add(("get", "/events"))
        schemas = {"verifications": "Verifications", "missed": "Missed", "status": "Status"}
        schemas["dock"] = "Dock"
        for event in events(self.console.request("GET", "/api/v1/events", **options)):
            self.check(event[2], schemas[event[0]])
            yield event


def test_every_operation(home):
    home.run("enroll virtual:")
    home.run("card new mine.bin")
    card = bytearray((home.folder / "mine.bin").read_bytes())
    card[7 * 16 : 7 * 16 + 6] = card[7 * 16 + 10 : 8 * 16] = bytes.fromhex(SECTOR_KEY)
    (home.folder / "mine.bin").write_bytes(card)
    (home.folder / "rig.toml").write_text(home.run("cost profiles gen2-dense"))
    offers = "--card-reader virtual:mine.bin --profile rig.toml"
    with home.console(f"console dock=virtual: --listen 127.0.0.1:0 {offers}") as console:
        api = Api(console)
        validate(api("get", "/openapi.json"))
        api("post", "/session")
        for part in (live, tags, dock, cost, cards):
            part(api, home)
        paths = api.spec["paths"]
        assert api.called == {(method, route) for route in paths for method in paths[route]}
        for route in paths:
            for method in {"get", "post", "put", "delete"} - set(paths[route]):
                path = "/api/v1" + route.replace("{epc}", EPC)
                assert console.request(method.upper(), path).status == 405
        heard = api.heard.replace(" ", "").upper()
        assert TAG_KEY not in heard and SECTOR_KEY not in heard and console.token not in heard

    # The history outlives the process, though the traces do not.
    with home.console("console --listen 127.0.0.1:0") as console:
        [event] = Api(console)("get", "/tags/{epc}/history", epc=PUMP)["events"]
        assert (event["verdict"], event["cost_of"]) == ("genuine", "scheme")


def live(api, home):
    def next_verdict(stream, epc):
        batches = ((id, data) for name, id, data in stream if name == "verifications")
        return next((id, one) for id, data in batches for one in data if one["epc"] == epc)

    def with_traces(epc):
        """An event can be on the disk a moment before the console has it and its trace."""
        events = api("get", "/tags/{epc}/history", epc=epc)["events"]
        return all(event["cost_of"] == "run" for event in events) and events

    enrolled = home.run("registry list --json")
    last_id, pump = next_verdict(api.follow(recent="true"), PUMP)
    assert (pump["verdict"], pump["label"], pump["reader"]) == ("genuine", "Pump 7", "dock")
    for tag, verdict, reason in [
        ("genuine", "genuine", "fresh"),
        ("clone", "counterfeit", "key"),
        ("replayer", "counterfeit", "replay"),
    ]:
        epc = api("post", "/field", {"reader": "dock", "tag": tag})["epc"]
        [event] = until(lambda epc=epc: with_traces(epc))
        assert event["verdict"] == verdict and reason in event["reason"]
        assert event["cost"]["profile"] == "rig.toml"
        # It came while nobody was listening.
        last_id, streamed = next_verdict(api.follow(headers={"Last-Event-ID": last_id}), epc)
        assert streamed["id"] == event["id"]
    assert home.run("registry list --json") == enrolled
    [reader] = api("get", "/status")["readers"]
    assert reader["state"] == "reading" and reader["counts"]["genuine"] == 6
    api("post", "/field", {"reader": "virtual:demo", "tag": "clone"}, expect=404)
    api("post", "/field", {"reader": "dock", "tag": "ghost"}, expect=400)


def dock(api, home):
    assert api("get", "/me") == {"name": "console.token", "role": "operator"}
    assert api("get", "/dock") == {"portals": []}
    assert next(data for name, _, data in api.follow(dock="true") if name == "dock")
    notice = f"epc,label,pallet\n{PUMP},{MARKUP},P1\n"
    assert api("post", "/shipments", notice, name="A/1", file="a.csv")["pallets"] == 1
    api("post", "/shipments", notice, name="A/1", expect=409)
    bad = api("post", "/shipments", f'epc,label\n{PUMP},"a\nb"\nXYZ,\n', name="B", expect=422)
    assert [row["row"] for row in bad["rows"]] == [3]
    assert api("get", "/shipments/report", name="A/1")["missing"] == [PUMP]
    assert MARKUP not in api("get", "/shipments/report", name="A/1", format="html")
    api("get", "/shipments/report", name="B", expect=404)
    assert not api("post", "/shipments/close", name="A/1", reason="lost at sea")["passed"]
    assert api("get", "/shipments")["shipments"][0]["closed"]

    found = api("get", "/history", verdict="counterfeit,revoked", reader="dock", since="1h")
    exported = api("get", "/history", verdict="counterfeit,revoked", format="csv")
    assert [row["id"] for row in csv.DictReader(io.StringIO(exported))] == [
        event["id"] for event in found["events"]
    ]
    assert api("get", "/history", limit=1)["more"] and not found["more"]
    api("get", "/history", since="Tuesday", expect=400)
    alarms = api("get", "/status")["alarms"]
    assert alarms["count"] == len({event["epc"] for event in found["events"]}) == 6
    oldest = found["events"][-1]
    first = api("post", "/alarms/acknowledge", {"until": oldest["time"], "epc": oldest["epc"]})
    assert (first["acknowledged"], first["alarms"]["count"]) == (1, 5)
    assert api("post", "/alarms/acknowledge", {"until": alarms["newest"]})["alarms"]["count"] == 0
    closing = api("get", "/audit", limit=7)["entries"][-1]
    assert (closing["actor"], closing["via"]) == ("console.token", "token")
    assert (closing["action"], closing["reason"]) == ("shipment-close", "lost at sea")


def test_a_named_token_does_what_its_role_allows_until_it_is_revoked(home):
    home.run("enroll virtual:")
    with home.console("console dock=virtual: --listen 127.0.0.1:0") as console:
        paths = console.get("/openapi.json")["paths"]
        routes = [(method.upper(), route) for route in paths for method in paths[route]]

        def forbidden():
            statuses = {
                (method, route): console.request(method, "/api/v1" + route.format(epc=EPC)).status
                for method, route in routes
            }
            assert not {401, 429} & set(statuses.values())
            return {call for call, status in statuses.items() if status == 403}

        console.token, owner = home.run("token add partner --role verifier").strip(), console.token
        assert forbidden() == set(routes)
        console.token = home.run("token add night --role operator").strip()
        assert forbidden() == {("POST", "/session")}
        console.request("POST", f"/api/v1/tags/{PUMP}/revoke", reason="dropped").read()
        entry = json.loads(home.run(f"audit {PUMP} --json"))
        assert (entry["actor"], entry["via"], entry["reason"]) == ("night", "token", "dropped")

        console.token = home.run("token add wall --role viewer").strip()
        changes = {(method, route) for method, route in routes if method != "GET"}
        assert forbidden() == changes | {("GET", "/audit"), ("GET", "/cards/readers")}
        stream = events(console.request("GET", "/api/v1/events"))
        next(stream)
        home.run("token revoke wall")
        assert console.request("GET", "/api/v1/status").status == 401
        assert len([name for name, _, _ in stream if name == "status"]) < 30
        console.token = owner


def tags(api, home):
    bad = api("post", "/tags", f"epc,key\n{EPC},\nXYZ,\n{EPC[:-1]}6,{TAG_KEY}00", expect=422)
    assert [(row["row"], row["column"]) for row in bad["rows"]] == [(3, "epc"), (4, "key")]
    legacy = f"epc,label\n{EPC},Насос\n".encode("cp1251")
    assert "line 2 is not text" in str(api("post", "/tags", legacy, expect=422))
    api("post", "/tags", legacy, encoding="klingon", expect=400)
    assert api("post", "/tags", legacy, encoding="windows-1251", dry_run="true")["added"] == 1
    saved = f"EPC;Label;Key\r\n{EPC};{MARKUP};{TAG_KEY}\r\n".encode("utf-16")
    assert api("post", "/tags", saved, dry_run="true")["added"] == 1
    assert api("get", "/tags", q="ONERROR")["tags"] == []
    assert api("post", "/tags", saved, name="new.csv")["added"] == 1
    assert [tag["label"] for tag in api("get", "/tags", q="ONERROR")["tags"]] == [MARKUP]
    assert api("get", "/tags", q="%")["tags"] == []

    assert api("post", "/tags/{epc}/revoke", epc=EPC.lower())["status"] == "revoked"
    assert [tag["status"] for tag in api("get", "/tags", q=EPC[:7])["tags"]] == ["revoked"]
    assert api("post", "/tags/{epc}/reinstate", epc=EPC)["status"] == "active"
    assert api("get", "/tags/{epc}/history", epc=EPC)["tag"]["label"] == MARKUP
    api("post", "/tags/{epc}/revoke", epc="ABCD", expect=404)
    api("post", "/tags/{epc}/revoke", epc="nonsense", expect=400)
    api("get", "/tags", limit=1001, expect=400)

    pages = [api("get", "/tags", limit=5)]
    while pages[-1]["next"]:
        pages.append(api("get", "/tags", limit=5, after=pages[-1]["next"]))
    listed = [json.loads(line)["epc"] for line in home.run("registry list --json").splitlines()]
    assert [tag["epc"] for page in pages for tag in page["tags"]] == listed
    assert pages[0]["enrolled"] == len(listed) == 10


def cost(api, home):
    assert api("get", "/cost/choices")["profiles"][0]["name"] == "rig.toml"
    question = {"schemes": "aes-tam1,tid-mac", "tags": 20, "engine": "avr", "profile": "gen2-fast"}
    command = "cost compare --scheme aes-tam1,tid-mac --tags 20 --engine avr --profile gen2-fast"
    table = api("get", "/cost", format="csv", **question)
    assert table.strip() == home.run(f"{command} --format csv").strip()
    ranked = api("get", "/cost", **question)["ranked"]
    assert [row["scheme"] for row in ranked] == [
        row["scheme"] for row in csv.DictReader(io.StringIO(table))
    ]
    assert ElementTree.fromstring(api("get", "/cost", format="svg", **question)).tag.endswith("svg")
    for wrong in [
        {"profile": str(home.folder / "rig.toml")},
        {"tags": 0},
        {"enrolled": 10**7},
        {"window": "soon"},
        {"schemes": "rot13"},
        {"colour": "red"},
    ]:
        assert next(iter(wrong)) in api("get", "/cost", expect=400, **wrong)["error"]
    api("get", "/cost", engine="avr", khz="NaN", expect=422)


def cards(api, home):
    mine, scratch, sticker = api("get", "/cards/readers")["readers"]
    for reader in ["virtual:mine.bin", f"virtual:{home.folder}/mine.bin", "all", ""]:
        api("post", "/cards/connect", {"reader": reader}, expect=404)
    refused = api("post", "/cards/authenticate", {"reader": mine, "block": 4}, expect=422)
    assert refused["error"].endswith("sector 1; give its sector key") and refused["apdus"]
    card = {"reader": mine, "sector_key": SECTOR_KEY}
    api("post", "/cards/authenticate", {**card, "block": 4})
    assert api("post", "/cards/connect", card)["map"][7]["hex"].startswith("*" * 12)
    api("post", "/cards/read", {**card, "block": 7, "length": 16, "cipher": "none"}, expect=422)
    api("post", "/cards/connect", {"reader": mine, "block": SECTOR_KEY}, expect=400)

    text, key = "Sixteen letters!", "0123456789abcdef"
    written = api("post", "/cards/write", {**card, "block": 4, "text": text, "key": key})
    openssl = ["openssl", "enc", "-aes-128-ecb", "-nopad", "-K", key.encode().hex()]
    expected = subprocess.run(openssl, input=text.encode(), capture_output=True, check=True).stdout
    assert bytes.fromhex(written["ciphertext"]) == expected
    assert (home.folder / "mine.bin").read_bytes()[64:80] == expected
    read = api("post", "/cards/read", {**card, "block": 4, "length": 7, "key": key})
    assert (read["text"], read["time"]["source"]) == ("Sixteen", "modelled")
    api("post", "/cards/read", {**card, "block": 4, "length": 7, "key": "wrong"}, expect=422)
    taken = api("post", "/cards/records/put", {**card, "name": "a", "value": "1"}, expect=422)
    assert taken["error"].endswith("block 4; choose to overwrite it if it may be lost")

    record = {"reader": scratch, "name": "locker"}
    uid = api("post", "/cards/records/put", {**record, "value": "4711"})["uid"]
    api("post", "/cards/records/put", {**record, "value": ""}, expect=400)
    api("post", "/cards/records/remove", {**record, "uid": "a card"}, expect=400)
    for route in ["/cards/records/remove", "/cards/records/put", "/cards/write"]:
        change = {"uid": written["uid"], "value": "x", "block": 4, "text": "x", "cipher": "none"}
        other = api("post", route, {**record, **change, "overwrite": True}, expect=409)
        assert f"is {uid}, not {written['uid']}" in other["error"]
    listing = api("post", "/cards/records/list", {"reader": scratch})
    assert listing["records"] == [{"name": "locker", "bytes": 4}]
    assert api("post", "/cards/records/get", record)["value"] == "4711"
    api("post", "/cards/records/remove", {**record, "uid": uid.lower()})
    gone = api("post", "/cards/records/get", record, expect=422)
    assert gone["error"] == 'the card has no value named "locker"'

    api("post", "/cards/ndef/write", {"reader": sticker, "url": "no scheme"}, expect=400)
    api("post", "/cards/ndef/write", {"reader": sticker, "text": "Room 12"})
    assert api("post", "/cards/ndef/read", {"reader": sticker})["records"][0]["text"] == "Room 12"
    issued = api("post", "/cards/provision", {"reader": sticker, "label": "Twelve"})
    assert api("post", "/cards/verify", {"reader": sticker})["verdict"] == "genuine"
    api("post", "/cards/reset", {"reader": sticker}, expect=400)
    api("post", "/cards/reset", {"reader": sticker, "uid": issued["uid"]})
    assert api("post", "/cards/verify", {"reader": sticker})["verdict"] == "unknown"


def test_a_client_is_told_exactly_what_it_missed(home):
    count = 32_000
    crowd = f"version = 1\n[[tag]]\nepc = '{EPC}'\ncount = {count}\n"
    (home.folder / "crowd.toml").write_text(f"real_time = false\n{crowd}")
    with home.console("console virtual:crowd.toml --listen 127.0.0.1:0 --visit-gap 1h") as console:
        until(lambda: console.get("/status")["counts"]["unknown"] == count)
        run = next(Api(console).follow())[1].split("-")[0]
        stream = console.request("GET", "/api/v1/events", headers={"Last-Event-ID": f"{run}-0"})
        missed, seen = 0, set()
        for name, _, data in events(stream):
            if name == "missed":
                Api(console).check(data, "Missed")
                missed += data["count"]
            elif name == "verifications":
                seen.update(one["epc"] for one in data)
            if missed + len(seen) >= count:
                break
        assert missed > 0 and missed + len(seen) == count
