"""The Cards page in Chromium."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest
from browsing import button, look, sign_in
from harness import MARKUP, Home
from playwright.sync_api import Page, expect

FIRST, SECOND = "04A1A1A1", "04B2B2B2"
LINK = bytes.fromhex("0310D1010C5504") + b"example.com\xfe"


@dataclass
class Desk:
    """The page, connected to the first of two blank cards."""

    page: Page
    file: Path
    second: bytes

    def connect(self, uid: str) -> None:
        button(self.page, "Connect").click()
        expect(self.page.locator("#card-message")).to_contain_text(f"UID {uid}")

    def press(self, name: str, answer: str) -> None:
        """Presses a button, and waits for the answer under its form."""
        form = self.page.locator("form", has=button(self.page, name))
        button(self.page, name).click()
        expect(form.get_by_role("status")).to_contain_text(answer)

    def fill(self, **fields: str) -> None:
        for label, text in fields.items():
            self.page.locator(f"#cards [name={label}]").fill(text)

    def patch(self, offset: int, data: bytes) -> bytes:
        image = bytearray(self.file.read_bytes())
        image[offset : offset + len(data)] = data
        self.file.write_bytes(image)
        return bytes(image)


@pytest.fixture
def desk(page: Page, home: Home) -> Iterator[Desk]:
    home.run(f"card new card.bin --uid {FIRST}")
    home.run(f"card new second.bin --uid {SECOND}")
    with home.console("console --listen 127.0.0.1:0 --card-reader virtual:card.bin") as console:
        sign_in(page, console, "cards")
        expect(page.get_by_label("Card reader")).to_have_value("card.bin (virtual)")
        desk = Desk(page, home.folder / "card.bin", (home.folder / "second.bin").read_bytes())
        desk.connect(FIRST)
        yield desk


def test_text_and_records_on_the_scratch_card(page, home):
    with home.console("console --listen 127.0.0.1:0") as console:
        sign_in(page, console, "live")
        page.get_by_role("link", name="Cards").press("Enter")
        expect(page.get_by_label("Card reader")).to_have_value("Scratch card (virtual)")
        expect(button(page, "Write")).to_be_disabled()
        button(page, "Connect").click()
        expect(page.locator("#map button")).to_have_count(64)
        button(page, "Block 0: Maker’s data or keys").focus()
        for key in ["ArrowDown", "ArrowDown", "Enter"]:
            page.keyboard.press(key)
        expect(page.get_by_label("Block", exact=True)).to_have_value("8")
        button(page, "Authenticate").click()
        expect(page.locator("#log")).to_contain_text("open sector 2")

        text, message = page.get_by_role("textbox", name="Text", exact=True), "#plain-message"
        page.get_by_label("Key", exact=True).fill("sixteen byte key")
        text.fill(MARKUP)
        button(page, "Write").click()
        expect(page.locator(message)).to_contain_text("Wrote 32 bytes")
        expect(button(page, "Block 9: Holds data")).to_be_visible()
        text.fill("")
        page.get_by_label("Length").fill("28")
        button(page, "Read").click()
        expect(text).to_have_value(MARKUP)
        expect(page.get_by_label("Ciphertext")).to_have_value(re.compile(r"^\w{32}\n\w{32}$"))
        expect(page.locator("#times")).to_contain_text(re.compile("APDUs.*modelled.*measured"))
        expect(page.locator(message)).to_contain_text("Read 32 bytes")
        page.get_by_label("Key", exact=True).fill("another key")
        button(page, "Read").click()
        expect(page.locator(message)).to_contain_text("not text. Check the key")

        page.get_by_label("Name", exact=True).fill("<b>locker</b>")
        page.get_by_label("Value").fill(MARKUP)
        button(page, "Save record").click()
        expect(page.locator("#sealed-message")).to_contain_text("choose to overwrite it")
        page.get_by_label("Overwrite all else").check()
        button(page, "Save record").click()
        expect(page.locator("#sealed-message")).to_contain_text("Saved. 1 record")
        page.get_by_label("Name", exact=True).fill("typed, but never saved")
        page.get_by_label("Passphrase").fill("this would guard nothing")
        for act in ["Save record", "Open"]:
            button(page, act).click()
            expect(page.locator("#sealed-message")).to_contain_text("leave the passphrase out")
        page.get_by_label("Passphrase").fill("")
        button(page, "Open").click()
        expect(page.locator("#sealed-message")).to_contain_text("1 record")
        button(page, "Show 28 bytes").click()
        expect(page.locator("#records")).to_contain_text(f"<b>locker</b>{MARKUP}")
        look(page, "cards")
        button(page, "Remove").click()
        page.get_by_role("dialog").get_by_role("button", name="Remove").click()
        expect(page.locator("#sealed-message")).to_contain_text("Removed. 0 records")


def test_enter_and_empty_fields_lose_nothing(page: Page, desk: Desk) -> None:
    desk.fill(name="pin", value="4711")
    page.get_by_label("Value").press("Enter")
    expect(page.locator("#sealed-message")).to_contain_text("Saved. 1 record")
    saved = desk.file.read_bytes()
    desk.fill(value="")
    desk.press("Save record", "Type a name and a value")
    button(page, "Show 4 bytes").click()
    expect(page.locator("#records")).to_contain_text("pin4711")

    desk.fill(text="typed with care", key="a key")
    page.get_by_label("Key", exact=True).press("Enter")
    expect(page.locator("#plain-message")).to_contain_text("Press Write")
    desk.press("Read", "not text")
    expect(page.locator("#text")).to_have_value("typed with care")
    assert desk.file.read_bytes() == saved


def test_a_tick_covers_one_act_on_one_card(page: Page, desk: Desk) -> None:
    boxes, rows = page.locator("#cards [name=overwrite]"), page.locator("#records tr")
    before = desk.patch(4 * 16, LINK)
    desk.fill(text="hello", key="a key", name="pin", value="x" * 2000)
    desk.press("Write", "has an NDEF message")
    boxes.last.check()
    desk.press("Save record", "there is room for")
    expect(boxes.last).not_to_be_checked()
    assert desk.file.read_bytes() == before

    desk.fill(value="4711")
    boxes.last.check()
    desk.press("Save record", f"on card {FIRST}")
    expect(rows).to_have_count(1)
    desk.press("Write", "has sealed records")
    expect(rows).to_have_count(1)
    boxes.first.check()
    desk.press("Write", "Wrote 16 bytes")
    expect(boxes.first).not_to_be_checked()
    expect(rows).to_have_count(0)

    for box in boxes.all():
        box.check()
    desk.file.write_bytes(desk.second)
    desk.connect(SECOND)
    for box in boxes.all():
        expect(box).not_to_be_checked()
    expect(page.locator("#text")).to_have_value("")
    expect(page.get_by_label("Ciphertext")).to_have_value("")


def test_a_swapped_card_is_left_alone_and_the_earlier_one_forgotten(page: Page, desk: Desk) -> None:
    rows = page.locator("#records tr")
    desk.fill(text="hello", key="a key", name="pin", value="4711")
    desk.press("Save record", "Saved. 1 record")
    first = desk.file.read_bytes()
    for act in ["Write", "Save record"]:
        desk.file.write_bytes(desk.second)
        desk.press(act, f"is {SECOND}, not {FIRST}; nothing was done")
        assert desk.file.read_bytes() == desk.second
        expect(page.locator("#card-message")).to_contain_text("Connect again")
        expect(button(page, act)).to_be_disabled()
        expect(rows).to_have_count(0)
        expect(page.locator("#map button")).to_have_count(0)
        desk.file.write_bytes(first)
        desk.connect(FIRST)
        desk.press("Open", "1 record")

    button(page, "Remove").click()
    expect(page.get_by_role("dialog")).to_contain_text(f"from card {FIRST}")
    page.keyboard.press("Escape")
    desk.file.write_bytes(desk.second)
    desk.connect(SECOND)
    expect(rows).to_have_count(0)


def test_a_refused_write_changes_nothing_and_the_map_follows(page: Page, desk: Desk) -> None:
    desk.patch(11 * 16 + 6, bytes.fromhex("078F0F"))
    before = desk.patch(20 * 16, b"written elsewhere")
    desk.fill(text="x" * 64, key="a key")
    desk.press("Write", "refuses to write block 8")
    assert desk.file.read_bytes() == before
    expect(button(page, "Block 4: Blank")).to_be_visible()
    expect(button(page, "Block 20: Holds data")).to_be_visible()


def test_a_sticker_is_provisioned_tapped_verified_and_reset(page, home):
    with home.console("console --listen 127.0.0.1:0") as console:
        sign_in(page, console, "cards")
        page.get_by_label("Card reader").select_option("Scratch NTAG 424 DNA (virtual)")
        desk = Desk(page, home.folder, b"")
        desk.connect("04")
        desk.press("Verify", "is unknown")
        desk.fill(label=MARKUP, url="https://example.com/t")
        for act, outcome, verdict in [
            ("Provision", "provisioned and enrolled", f"{MARKUP} is genuine"),
            ("Reset", "factory’s keys", "is unknown"),
        ]:
            page.locator("#badge").get_by_role("button", name=act).click()
            page.locator("#confirm-yes").click()
            expect(page.locator("#badge-message")).to_contain_text(outcome)
            desk.press("Verify", verdict)
            if act == "Provision":
                desk.press("Tap", "https://example.com/t?picc_data=")
                look(page, "cards-genuine")
        desk.fill(link="https://example.org/", words=MARKUP)
        desk.press("Save message", "Saved")
        desk.press("Tap", f"https://example.org/, “{MARKUP}”")


def test_an_ntag_has_pages_needs_no_key_and_shows_the_chosen_one_on_a_phone(page, home):
    home.run("card new tag.bin --type ntag216")
    page.set_viewport_size({"width": 390, "height": 700})
    with home.console("console --listen 127.0.0.1:0 --card-reader virtual:tag.bin") as console:
        sign_in(page, console, "cards")
        desk = Desk(page, home.folder, b"")
        desk.connect("04")
        expect(button(page, "Provision")).to_be_hidden()
        button(page, "Page 41: Blank").click()
        expect(page.locator("#map [aria-pressed=true]")).to_have_text(["41"])
        expect(page.locator("#map .about")).to_contain_text("Page 41: writable")
        expect(page.locator("#map .about")).to_be_in_viewport(ratio=0.9)
        expect(page.get_by_label("Page", exact=True)).to_have_value("41")
        desk.press("Authenticate", "No key was used: the card shows page 41 to anybody.")
