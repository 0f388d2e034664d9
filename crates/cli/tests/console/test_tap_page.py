"""The tap page, as a phone and a script see it."""

import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from Crypto.Cipher import AES
from Crypto.Hash import CMAC
from harness import MARKUP, PATIENCE, Home, until
from playwright.sync_api import expect

LISTEN = "[taps]\nlisten = '127.0.0.1:0'\n"
KEY, UID = "5ACE7E50AB65D5D51FD5BF5A16B8205B", "041E3C8A2D6B80"
JSON = "application/json"


def cmac(key, data):
    return CMAC.new(key, data, AES).digest()


def tap(counter, key=KEY, host=None):
    """A link's path, as NXP's AN12196 has it. With a host, the MAC starts there."""
    path = f"/t?uid={UID}&ctr={counter:06X}&cmac="
    vector = bytes.fromhex(f"3CC300010080{UID}") + counter.to_bytes(3, "little")
    signed = (host + path).encode() if host else b""
    return path + cmac(cmac(bytes.fromhex(key), vector), signed)[1::2].hex().upper()


def enrol(home):
    (home.folder / "tags.csv").write_text(
        f"epc,scheme,key,label\n00{UID},card-sun,{KEY},{MARKUP}\n"
    )
    home.run("enroll tags.csv")
    return home


@pytest.fixture
def brand(home):
    return enrol(home)


@pytest.fixture
def phone(page):
    page.set_viewport_size({"width": 360, "height": 640})
    return page


def verdict(port, path, **headers):
    return port.call(path, Accept=JSON, **headers)[1]["verdict"]


def shows(phone, heading, name):
    """All of it must be in sight at once."""
    expect(phone.get_by_role("heading")).to_have_text(heading)
    size = phone.evaluate("[document.documentElement.scrollWidth, document.body.scrollHeight]")
    assert size[0] <= 360 and size[1] <= 640 and phone.locator("script, img[src=x]").count() == 0
    if folder := os.environ.get("TAGVOUCH_SCREENSHOTS"):
        phone.screenshot(path=Path(folder, f"tap-{name}.png"))


def test_a_tap_passes_once_even_across_a_crash(brand):
    with brand.serve(LISTEN, "taps") as port:
        assert port.call(tap(5), method="HEAD")[0] == 200
        assert port.call(tap(5), Sec_Purpose="prefetch")[0] == 503
        reply = port.call(tap(5) + "&fbclid=x", Accept=JSON)[1]
        assert (reply["verdict"], reply["label"], reply["used"]) == ("identified", MARKUP, False)
        port.process.kill()
        port.process.wait()
    with brand.serve(LISTEN, "taps") as port:
        for counter in [5, 4]:
            reply = port.call(tap(counter), Accept=JSON)[1]
            assert (reply["verdict"], reply["used"]) == ("inconclusive", True)
        assert verdict(port, tap(6, host="tap.example.com"), Host="tap.example.com") == "identified"
    assert brand.history("--verdict counterfeit") == []


def test_a_wrong_mac_is_an_alarm_and_tells_nothing_of_the_tag(brand):
    with brand.serve(LISTEN + "[[sink]]\nurl = 'events.jsonl'", "taps") as port:
        forged = port.call(tap(900, key="11" * 16), Accept=JSON)[1]
        assert (forged["verdict"], forged["label"]) == ("counterfeit", None)
        assert verdict(port, tap(1)) == "identified"
        for junk in ["/", "/api/v1/tags", "/v1/catalogue", tap(2)[:-3], "/?uid=" + "A" * 9000]:
            assert port.call(junk, Accept=JSON)[0] == 400
        assert verdict(port, f"/?picc_data={'5' * 32}&cmac={'5' * 16}") == "unknown"
        brand.run(f"registry revoke {UID}")
        until(lambda: verdict(port, tap(1)) == "revoked")
        assert port.call(tap(900, key="11" * 16), Accept=JSON)[1] == forged
    verdicts = [event["verdict"] for event in brand.history("--reader phone")]
    assert verdicts[:2] == ["counterfeit", "identified"] and "unknown" not in verdicts
    assert len((brand.folder / "events.jsonl").read_text().splitlines()) == len(verdicts)


@pytest.mark.parametrize(("proxies", "neighbour"), [("[]", 429), ("['127.0.0.0/8']", 400)])
def test_each_address_has_its_limit(brand, proxies, neighbour):
    with brand.serve(f"{LISTEN}max_rate = 1\nproxies = {proxies}", "taps") as port:
        flood = [port.call("/", X_Forwarded_For=f"10.0.0.{n}, 192.0.2.1")[0] for n in range(60)]
        assert flood[:6] == [400] * 6 and flood.count(429) > 30
        assert max(port.call("/", X_Forwarded_For="192.0.2.2")[0] for _ in range(3)) == neighbour


def test_two_instances_never_both_accept_a_counter(tmp_path):
    (tmp_path / "one").mkdir()
    one = enrol(Home(tmp_path / "one", f"init --registry {os.environ['TEST_POSTGRES']}"))
    two = Home(shutil.copytree(one.folder, tmp_path / "two"), init=None)
    text = LISTEN + "max_rate = 1000"
    with one.serve(text, "taps") as a, two.serve(text, "taps") as b, ThreadPoolExecutor(4) as pool:
        for link in map(tap, range(1, 40)):
            replies = pool.map(
                lambda port, link=link: port.call(link, Accept=JSON)[1], [a, b, a, b]
            )
            assert [reply.get("verdict") for reply in replies].count("identified") == 1


def test_the_owners_name_logo_and_words(brand, phone):
    logo = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 2 1"><circle cx="1" cy=".5" r=".5"/></svg>'
    (brand.folder / "logo.svg").write_text(logo)
    look = f"name = '{MARKUP}'\nlogo = 'logo.svg'\nlanguage = 'de'\nwords.passed = 'Echt & geprüft'"
    with brand.serve(LISTEN + look, "taps") as port:
        phone.goto(port.url + tap(1))
        shows(phone, "Echt & geprüft", "own")
        expect(phone.get_by_text(MARKUP)).to_have_count(2)
        assert phone.evaluate("document.querySelector('header img').naturalWidth") > 0
        phone.goto(port.url)
        shows(phone, "Tap the tag to check it", "none")
        phone.go_back()
        expect(phone.get_by_role("heading")).to_have_text(re.compile("Echt|tap again"))


def test_the_demos_stickers(home, phone):
    demo = home.start("demo --web", stdout=subprocess.PIPE)
    try:
        shelf = next(line for line in demo.stdout if "sticker" in line).split()[-1]
        for link, heading, text in [
            ("a forgery", "This product does not check out", "may be a fake"),
            ("an opened bottle", "Checks out, but has been opened", "Seal opened"),
            ("a sealed bottle", "This product checks out", "Seal intact"),
        ]:
            phone.goto(shelf)
            phone.get_by_text(f"Tap {link}").click()
            shows(phone, heading, link.split()[1])
            expect(phone.get_by_text(text)).to_be_visible()
        assert urlsplit(phone.url).port != urlsplit(shelf).port
        phone.reload()
        shows(phone, "Please tap again", "used")
    finally:
        demo.terminate()
        demo.wait(PATIENCE)
