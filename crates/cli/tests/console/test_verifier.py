"""The verifier API, with a client and tags that share no code with it."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from Crypto.Cipher import AES
from harness import PATIENCE, Home, until
from jsonschema import validate
from openapi_spec_validator import validate as validate_spec

SERVICE = Path(__file__).parents[3] / "service"
SPEC = json.loads((SERVICE / "src/verifier/openapi.json").read_text())
LISTEN = "[verifier]\nlisten = '127.0.0.1:0'\n"
KEY, TID = "2B7E151628AED2A6ABF7158809CF4F3C", "E2C068920000003A1E2086E6"
PUMP, VALVE, PLAIN, STOLEN, OTHER = "AA01", "AA02", "AA03", "AA04", "BB01"
TAGS = f"""epc,scheme,key,tid,label
{PUMP},aes-tam1,{KEY},,Pump
{VALVE},aes-tam1,{KEY},{TID},Valve
{PLAIN},tid,,{TID},Box
{STOLEN},aes-tam1,{KEY},,
{OTHER},aes-tam1,{KEY},,Another customer's
"""


def tam1(message, key=KEY):
    """ISO/IEC 29167-10: a constant, the tag's nonce and the challenge, under AES."""
    block = bytes.fromhex("96C5") + os.urandom(4) + bytes.fromhex(message)[2:]
    return AES.new(bytes.fromhex(key), AES.MODE_ECB).encrypt(block).hex()


def enrol(home):
    (home.folder / "tags.csv").write_text(TAGS)
    home.run("enroll tags.csv")
    home.run(f"registry revoke {STOLEN}")
    return home


@pytest.fixture
def maker(home):
    return enrol(home)


class Partner:
    def __init__(self, home, port, name="acme", flags="--role verifier"):
        self.port, self.token = port, home.run(f"token add {name} {flags}").strip()

    def call(self, route, body=None):
        status, reply = self.port.call(route, body, Authorization=f"Bearer {self.token}")
        if status == 200:
            [operation] = SPEC["paths"][route].values()
            schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
            validate(reply, {**schema, "components": SPEC["components"]})
        assert KEY not in json.dumps(reply).upper() and TID[8:] not in json.dumps(reply).upper()
        return status, reply

    def challenge(self, scheme="aes-tam1"):
        return self.call("/v1/challenges", {"scheme": scheme})[1]

    def post(self, challenge, *tags):
        return self.call("/v1/answers", {"challenge": challenge["id"], "tags": tags})

    def verdicts(self, challenge, *tags):
        return [one["verdict"] for one in self.post(challenge, *tags)[1]["verifications"]]

    def prove(self, *epcs):
        challenge = self.challenge()
        return self.verdicts(challenge, *(answer(epc, challenge) for epc in epcs))


def answer(epc, challenge, key=KEY, **more):
    return {"epc": epc, "response": tam1(challenge["message"], key), **more}


def test_each_verdict_and_one_event_for_each(maker):
    with maker.serve(LISTEN + "[[sink]]\nurl = 'events.jsonl'", "the verifier") as port:
        acme = Partner(maker, port)
        challenge = acme.challenge()
        cases = [
            (answer(PUMP, challenge), "genuine"),
            (answer(PUMP, challenge, key="11" * 16), "counterfeit"),
            (answer(VALVE, challenge, tid=TID), "genuine"),
            (answer(VALVE, challenge, tid=TID[:-1] + "0"), "counterfeit"),
            ({"epc": PLAIN, "tid": TID}, "identified"),
            ({"epc": PLAIN, "tid": "00" * 4}, "inconclusive"),
            ({"epc": OTHER}, "inconclusive"),
            (answer(STOLEN, challenge), "revoked"),
            (answer("CC01", challenge), "unknown"),
        ]
        tags, verdicts = map(list, zip(*cases, strict=True))
        first = acme.post(challenge, *tags)
        assert [one["verdict"] for one in first[1]["verifications"]] == verdicts
        assert acme.post(challenge, *tags) == first
        assert acme.verdicts(acme.challenge(), tags[0]) == ["counterfeit"]
    events = [json.loads(line) for line in (maker.folder / "events.jsonl").open()]
    assert [event["verdict"] for event in events] == [*verdicts, "counterfeit"]
    assert events[0]["id"] == first[1]["verifications"][0]["id"]
    assert len(maker.history("--reader acme")) == len(events)


def test_other_reasons_get_other_ids_and_a_plain_tag_is_not_to_be_challenged(maker):
    with maker.serve(LISTEN, "the verifier") as port:
        acme = Partner(maker, port)
        wrong = [{"tid": TID[:-1] + "0"}, {"tid": TID, "response": "00" * 16}, {"tid": TID}]
        reply = acme.post(acme.challenge(), *({"epc": VALVE, **one} for one in wrong))[1]
        assert len({one["id"] for one in reply["verifications"]}) == 3
        tags = acme.call("/v1/tags", {"epcs": [PUMP, PLAIN]})[1]["tags"]
        assert [tag["authenticate"] for tag in tags] == [True, False]


def test_only_a_live_challenge_of_ones_own_counts(maker):
    with maker.serve(LISTEN + "challenge_lifetime = '2s'", "the verifier") as port:
        acme, rival = Partner(maker, port), Partner(maker, port, "rival")
        challenge = acme.challenge()
        pump = answer(PUMP, challenge)
        first = acme.post(challenge, pump)
        assert first[1]["verifications"][0]["verdict"] == "genuine"
        assert rival.post(challenge, pump)[0] == 404
        for at in range(0, len(challenge["id"]), 7):
            digits = list(challenge["id"])
            digits[at] = "1" if digits[at] == "0" else "0"
            assert acme.post({"id": "".join(digits)}, pump)[0] == 404
        time.sleep(2.1)
        assert acme.post(challenge, pump) == first
        assert acme.verdicts(challenge, answer(OTHER, challenge)) == ["inconclusive"]
        for scheme in ["nonesuch", "card-auth", "ring-lwe"]:
            assert acme.call("/v1/challenges", {"scheme": scheme})[0] == 422


def test_outside_its_scope_a_token_knows_no_tag(maker):
    (maker.folder / "asn.csv").write_text(f"epc\n{OTHER}\n")
    maker.run("shipment add ASN-1 asn.csv")
    with maker.serve(LISTEN, "the verifier") as port:
        acme = Partner(maker, port, flags="--role verifier --prefix AA")
        carrier = Partner(maker, port, "carrier", "--role verifier --shipment ASN-1")
        assert acme.prove(PUMP, OTHER) == ["genuine", "unknown"]
        assert carrier.prove(PUMP, STOLEN, OTHER) == ["unknown", "unknown", "genuine"]
        hidden, absent = acme.post(acme.challenge(), {"epc": OTHER}, {"epc": "BB02"})[1][
            "verifications"
        ]
        assert [hidden[it] for it in ["reason", "label", "scheme"]] == [
            absent["reason"],
            None,
            None,
        ]
        listed = acme.call("/v1/tags", {"epcs": [PUMP, OTHER]})[1]["tags"]
        assert [tag["label"] for tag in listed] == ["Pump"]
        assert all(it.startswith("AA") for it in acme.call("/v1/catalogue")[1]["products"])
        maker.run("shipment close ASN-1")
        until(lambda: carrier.prove(OTHER) == ["unknown"])


def test_tokens_sizes_and_rates(maker):
    with maker.serve(LISTEN + "max_rate = 1", "the verifier") as port:
        acme, other = Partner(maker, port), Partner(maker, port, "other")
        assert port.call("/v1/catalogue")[0] == 401
        assert Partner(maker, port, "admin", "--role operator").call("/v1/catalogue")[0] == 403
        challenge = acme.challenge()
        assert acme.post(challenge, *[{"epc": PUMP}] * 1001)[0] == 413
        assert acme.call("/v1/answers", " " * 512_001)[0] == 413
        status, reply = acme.post(challenge, {"epc": "XY"})
        assert status == 400 and "an EPC" in reply["error"] and "column" in reply["error"]
        assert [acme.post(challenge, *[{"epc": PUMP}] * 1000)[0] for _ in range(2)] == [200, 429]
        assert other.prove(PUMP) == ["genuine"]
        maker.run("token revoke other")
        until(lambda: other.call("/v1/catalogue")[0] == 401)
        assert {other.call("/v1/catalogue")[0] for _ in range(500)} == {401}


def test_two_partners_with_one_tag_raise_an_alarm(maker):
    travel = "[[travel]]\nbetween = ['oslo', 'rome']\nleast = '4h'\n"
    with maker.serve(f"{travel}{LISTEN}places = {{ acme = 'rome' }}", "the verifier") as port:
        for name in ["oslo", "acme"]:
            assert Partner(maker, port, name).prove(PUMP) == ["genuine"]
        [alarm] = until(lambda: maker.history("--verdict inconclusive"))
        assert (alarm["reader"], alarm["two_places"]["other_reader"]) == ("acme", "oslo")


def test_instances_on_one_postgresql_are_one_verifier(tmp_path):
    (tmp_path / "one").mkdir()
    one = enrol(Home(tmp_path / "one", f"init --registry {os.environ['TEST_POSTGRES']}"))
    two = Home(shutil.copytree(one.folder, tmp_path / "two"), init=None)
    with one.serve(LISTEN, "the verifier") as first, two.serve(LISTEN, "the verifier") as second:
        acme = Partner(one, first)
        challenge = acme.challenge()
        acme.port = second
        reply = acme.post(challenge, answer(PUMP, challenge))
        assert reply[1]["verifications"][0]["verdict"] == "genuine"
        acme.port = first
        assert acme.post(challenge, answer(PUMP, challenge)) == reply
    assert (len(one.history()), len(two.history())) == (0, 1)


def test_the_example_client(maker):
    with maker.serve(LISTEN, "the verifier") as port:
        env = {"TAGVOUCH_VERIFIER_TOKEN": Partner(maker, port).token}
        command, pipe = (
            [sys.executable, SERVICE / "examples/handheld.py", port.url],
            subprocess.PIPE,
        )
        client = subprocess.Popen(command, env=env, stdin=pipe, stdout=pipe, text=True)
        message = client.stdout.readline().strip()
        output = client.communicate(f"{PUMP},,{tam1(message)}\n{PLAIN},{TID}\n", PATIENCE)[0]
        assert [line.split()[1] for line in output.splitlines()] == ["genuine", "identified"]


def test_schemathesis_finds_no_fault(maker):
    validate_spec(SPEC)
    with maker.serve(LISTEN + "max_rate = 1000000", "the verifier") as port:
        command = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{port.url}/openapi.json",
        ]
        command += ["--header", f"Authorization: Bearer {Partner(maker, port).token}"]
        # No generator can make a challenge's id, or guess a scheme's name.
        command += "--checks all --exclude-checks positive_data_acceptance".split()
        command += "--max-examples 25 --seed 1".split()
        run = subprocess.run(command, cwd=maker.folder, env={}, capture_output=True, text=True)
        assert run.returncode == 0, run.stdout + run.stderr
