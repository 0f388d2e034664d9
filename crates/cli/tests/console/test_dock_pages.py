"""The Dock, Shipments, History and Audit pages, and what Live remembers, in Chromium."""

import csv
import re
import subprocess
from contextlib import contextmanager

from browsing import button, look, sign_in
from harness import MARKUP, PUMP, until
from playwright.sync_api import expect

FX = "[reader]\npersonality = 'fx'\nantennas = [1]\n"


def part(serial):
    return f"3034257BF7194E40{serial:08X}"


def parts(first, count, more=""):
    return f"[[tag]]\nepc = '{part(first)}'\ncount = {count}\nscheme = 'aes-tam1'\n{more}\n"


@contextmanager
def reader(home, tags, port=0):
    """The address of a reader that the gateway takes for a real one."""
    (home.folder / "field.toml").write_text(FX + tags)
    command = f"emulate field.toml --listen llrp://127.0.0.1:{port}"
    emulator = home.start(command, stderr=subprocess.PIPE)
    try:
        yield next(line for line in emulator.stderr if "listening on" in line).split()[-1]
    finally:
        emulator.kill()
        emulator.wait()


def enrol(home, count):
    rows = "".join(f"{part(n)},Part {n}\n" for n in range(1, count + 1))
    (home.folder / "tags.csv").write_text(f"epc,label\n{rows}")
    home.run("enroll tags.csv")


def test_the_demo_shows_a_pallet_passing(page, home):
    with home.console("demo --web") as console:
        sign_in(page, console, "dock")
        door = page.get_by_role("region", name="Portal Door 1")
        expect(door).to_contain_text(re.compile(r"Reading\d+ of 24"))
        look(page, "dock-reading")
        expect(door).to_contain_text("Go24 of 24ASN-1 · P1")
        look(page, "dock-green")
        expect(door).to_contain_text(re.compile("Stop22 of 24.*1 counterfeit, 1 missing"))
        expect(door.get_by_role("listitem")).to_contain_text(
            ["counterfeitPump 23", "missingPump 24"]
        )
        look(page, "dock-red")
    expect(door).to_contain_text("No connection")


def test_from_an_uploaded_notice_to_a_red_display_that_outlives_a_restart(page, home):
    def upload(text):
        file = {"name": "ASN-7.csv", "mimeType": "text/csv", "buffer": text.encode()}
        page.get_by_label("Shipping notice").set_input_files(file)
        button(page, "Add shipment").click()

    def serve(address, port):
        (home.folder / "site/serve.toml").write_text(
            f"[[reader]]\nname = 'left'\naddress = '{address}'\n[console]\n"
            f"listen = '127.0.0.1:{port}'\n[[portal]]\nname = 'door'\nreaders = ['left']\n"
        )
        return home.console("serve")

    enrol(home, 5)
    with reader(home, "") as address:
        pass
    port = address.rsplit(":", 1)[1]
    door = page.get_by_role("region", name="Portal door")
    with serve(address, 0) as console:
        sign_in(page, console, "shipments")
        expect(page.locator("#no-shipments")).to_have_text("No shipment has been added yet.")
        upload(f'epc,label\n{part(1)},"two\nlines"\nXYZ,\n')
        expect(page.locator("#notice-bad tbody tr")).to_have_text([re.compile("^3epc")])
        upload(
            f"epc,label,pallet\n{part(5)},{MARKUP},P1\n"
            + "".join(f"{part(n)},,P1\n" for n in range(1, 5))
        )
        expect(page.locator("#notice-message")).to_have_text("Expecting 5 items on 1 pallet.")
        page.get_by_role("link", name="Dock").click()
        expect(door).to_contain_text("Not readingDown: left")
        look(page, "dock-down")
        visit = "arrive = '11s'\ndepart = '14s'"
        with reader(
            home, parts(1, 3, visit) + parts(4, 1, f"{visit}\nbehaviour = 'wrong-key'"), port
        ):
            expect(door).to_contain_text("Ready")
            expect(door).to_contain_text(re.compile("Stop3 of 5.*1 counterfeit, 1 missing"))
    with reader(home, "", port), serve(address, console.port):
        page.reload()
        expect(door.get_by_role("listitem")).to_contain_text(["Part 4", MARKUP])
        page.get_by_role("link", name="Shipments").click()
        page.get_by_role("link", name="ASN-7").click()
        expect(page.locator("#report-result")).to_contain_text("Not passed: 3 of 5 items passed")
        expect(page.locator("#problems tr")).to_contain_text(
            ["counterfeitPart 4", f"missing{MARKUP}"]
        )
        look(page, "shipments")
        with page.expect_download() as download:
            button(page, "CSV").click()
        assert download.value.path().read_text() == home.run("shipment report ASN-7 --csv")
        button(page, "Close shipment").click()
        page.get_by_label("Reason").fill(MARKUP)
        page.keyboard.press("Enter")
        expect(page.locator("#shipment-rows")).to_contain_text("Closed")
        page.get_by_role("link", name="Audit").click()
        entries = page.locator("#audit-rows tr")
        expect(entries).to_contain_text(["shipment-closeconsole.token", "shipment-add", "enroll"])
        expect(entries.first).to_contain_text(MARKUP)
        look(page, "audit")
        printed = page.context.new_page()
        printed.set_content(home.run("shipment report ASN-7 --html"))
        expect(printed.locator("#result")).to_contain_text("FAILED")
        look(printed, "printed")


def test_counts_and_alarms_outlive_a_restart_and_a_flood_until_acknowledged(page, home):
    enrol(home, 3)
    flood = "real_time = false\n[[tag]]\nepc = 'ABCD00000001'\ncount = 26000\n"
    (home.folder / "flood.toml").write_text(flood)
    tags = parts(1, 1) + parts(2, 2, "behaviour = 'wrong-key'")
    alarm, counterfeit = page.locator("#alarm"), page.locator(".tile.counterfeit strong")
    with (
        reader(home, tags) as address,
        home.console(f"console dock={address} --listen 127.0.0.1:0") as console,
    ):
        sign_in(page, console, "live")
        expect(counterfeit).to_have_text("2")
    again = f"--session 2 --visit-gap 1h --listen 127.0.0.1:{console.port}"
    with home.console(f"console virtual:flood.toml {again}"):
        expect(page.locator(".tile.unknown .simulated")).to_have_text("26,000 simulated")
        other = page.context.new_page()
        sign_in(other, console, "live")
        for screen in (page, other):
            expect(screen.locator(".tile.counterfeit strong")).to_have_text("2")
            expect(screen.locator("#period")).to_have_text("Verdicts in the last 24 hours")
            expect(screen.locator("#alarm")).to_contain_text(
                re.compile("dock.*counterfeitPart [23]")
            )
        look(page, "alarm")
        alarm.get_by_role("button", name=re.compile("counterfeit")).click()
        expect(page.locator("#history-events")).to_contain_text("counterfeit")
        page.go_back()
        expect(page.locator("#history")).to_be_hidden()
        assert page.url.endswith("#live")

        other.locator(".tile.counterfeit").click()
        other.get_by_role("link", name="Search the history").click()
        expect(other.locator("#past-rows tr")).to_have_count(2)
        look(other, "past")
        with other.expect_download() as download:
            button(other, "Export CSV").click()
        exported = csv.DictReader(download.value.path().read_text().splitlines())
        assert sorted(row["epc"] for row in exported) == [part(2), part(3)]
        other.get_by_role("combobox", name="Reader").fill("nowhere")
        button(other, "Search").click()
        expect(other.locator("#no-past")).to_have_text("No stored verdict matches.")

        button(page, "All 2").click()
        look(page, "alarms")
        page.get_by_role("dialog").get_by_role("button", name=f"Acknowledge {part(2)}").click()
        expect(other.locator("#alarm-count")).to_have_text("1")
        button(page, "Close").click()
    with home.console(f"console {again}"):
        page.reload()
        expect(alarm).to_contain_text("Part 3")
        button(page, f"Acknowledge {part(3)}").click()
        expect(alarm).to_contain_text("No unacknowledged alarm")
        expect(counterfeit).to_have_text("2")


def test_a_tags_history_says_that_it_is_cut_and_keeps_its_alarm(page, home):
    enrol(home, 1)
    (home.folder / "clone.toml").write_text(FX + parts(1, 1, "behaviour = 'wrong-key'"))
    (home.folder / "real.toml").write_text(FX + parts(1, 1))
    with home.console("console virtual:clone.toml --listen 127.0.0.1:0") as console:
        until(lambda: console.get("/status")["alarms"]["count"])
    with home.console(f"console {'virtual:real.toml ' * 51} --listen 127.0.0.1:0") as console:
        until(lambda: console.get("/status")["counts"]["genuine"] >= 51)
    # So many readers would starve the browser. On a busy machine they can give an event more.
    total = len(home.run(f"history {part(1)} --json").splitlines())
    assert total >= 52
    with home.console("console --listen 127.0.0.1:0") as console:
        sign_in(page, console, "live")
        page.locator("#alarm").get_by_role("button", name=re.compile("counterfeit")).click()
        expect(page.locator("#history-extent")).to_have_text(
            "The latest 50 verdicts; there are more."
        )
        expect(page.get_by_role("region", name="Earlier alarms")).to_contain_text("counterfeit")
        look(page, "cut-history")
        button(page, "Show more").click()
        expect(page.locator("#history-events > li")).to_have_count(total)


def test_the_list_is_searched_and_read_on_a_phone(page, home):
    home.run("enroll virtual:")
    page.set_viewport_size({"width": 390, "height": 800})
    with home.console("console north=virtual: --listen 127.0.0.1:0") as console:
        sign_in(page, console, "live")
        shown, pause = page.locator("#shown"), page.locator("#pause")
        expect(shown).to_have_text("12 of the last 12")
        row = page.locator("#rows .row").first
        expect(row.locator(".reader")).to_be_visible()
        expect(row.locator(".time")).to_have_text(re.compile(r"^\d{4}-\d\d-\d\d \d\d:"))
        for top, caption in [(200, "Resume"), (0, "Pause")]:
            page.locator("#rows").evaluate("(list, top) => list.scrollTo(0, top)", top)
            expect(pause).to_have_text(caption)
        spaced = " ".join(re.findall("....", PUMP.lower()))
        for text, count in [("Counterfeit", 3), ("NORTH", 12), (spaced, 1)]:
            page.get_by_label("Search verdicts").fill(text)
            expect(shown).to_have_text(f"{count} of the last 12")
        page.get_by_role("link", name="Tags").click()
        page.get_by_label("Search tags").fill(spaced)
        expect(page.locator("#tag-rows tr")).to_have_count(1)
        page.get_by_label("Search tags").fill("nothing of the kind")
        expect(page.locator("#no-tags")).to_have_text("No tag matches.")


def test_a_revocation_shows_its_progress_and_failure_in_its_row(page, home):
    enrol(home, 90)
    held = []
    page.route(re.compile("/revoke"), lambda route: held.append(route))
    with home.console("console --listen 127.0.0.1:0") as console:
        sign_in(page, console, "tags")
        button(page, f"Revoke {part(90)}").click()
        page.get_by_role("dialog").get_by_role("button", name="Revoke").click()
        status = page.locator("#tag-rows tr").last.get_by_role("status")
        expect(status).to_have_text("Revoking…")
        until(lambda: page.wait_for_timeout(10) or held)
        held[0].fulfill(status=503, json={"error": "the registry is busy"})
        expect(status).to_have_text("the registry is busy")
        expect(status).to_be_in_viewport()


def test_signing_out_reaches_every_tab_and_a_lost_sign_in_has_its_reason(page, home):
    with home.console("console dock=virtual: --listen 127.0.0.1:0") as console:
        other = page.context.new_page()
        for tab in (page, other):
            sign_in(tab, console, "live")
        button(page, "Sign out").click()
        expect(other.get_by_role("alert")).to_have_text("You were signed out in another tab.")

        console.token = home.run("token add wall --role viewer").strip()
        sign_in(page, console, "live")
        expect(page.get_by_role("link", name="Dock")).to_be_visible()
        for hidden in (page.get_by_role("link", name="Cards"), button(page, "Clone")):
            expect(hidden).to_be_hidden()
        home.run("token revoke wall")
        expect(page.get_by_role("alert")).to_contain_text("that token has been revoked")


def test_one_tag_in_two_places_is_an_alarm_that_names_both(page, home):
    enrol(home, 1)
    (home.folder / "twin.toml").write_text(FX + parts(1, 1))
    door = "[[reader]]\nname = '{0}-door'\nplace = '{0}'\naddress = 'virtual:twin.toml'\n"
    travel = "[[travel]]\nbetween = ['oslo', 'rome']\nleast = '4h'\n"
    page_table = "[console]\nlisten = '127.0.0.1:0'\n"
    config = door.format("oslo") + door.format("rome") + travel + page_table
    (home.folder / "serve.toml").write_text(config)
    with home.console("serve serve.toml") as console:
        sign_in(page, console, "live")
        alarm = page.locator("#alarm")
        for words in ("two places", "Part 1", "at oslo", "at rome"):
            expect(alarm).to_contain_text(words)
        expect(alarm).not_to_contain_text("counterfeit")
        look(page, "two-places")
        alarm.get_by_role("button", name="Acknowledge").click()
        expect(alarm).to_contain_text("No unacknowledged alarm")
