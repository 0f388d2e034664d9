"""The Live, Tags and Cost pages in Chromium."""

import json
import re
import socket
import subprocess

from browsing import button, look, sign_in
from harness import MARKUP, PUMP, until
from playwright.sync_api import expect


def test_live(page, home):
    with home.console("demo --web") as console:
        page.goto(console.link)
        rows = page.get_by_role("listbox").get_by_role("option")
        page.locator("#live-reader").select_option("dock-1")
        expect(rows).to_have_count(12)
        assert "code" not in page.url
        expect(page.locator(".tile.identified")).to_have_text("identified1")
        reader = page.get_by_role("region", name="Reader dock-1")
        expect(reader).to_contain_text(re.compile(r"reading.*Mutual TLS 1\.3.*TLS_AES.*Expires 2"))
        expect(page.locator("#readers-down")).to_be_hidden()
        look(page, "live")

        for name, verdict, reason in [
            ("Genuine tag", "genuine", "fresh"),
            ("Clone", "counterfeit", "key"),
            ("Replayer", "counterfeit", "replay"),
        ]:
            button(page, name).click()
            expect(rows.first).to_contain_text(re.compile(f"{verdict}Trial tag.*dock-1.*{reason}"))
        expect(page.locator("#alarm")).to_contain_text(re.compile("counterfeit.*All [6-9]"))
        page.locator(".tile.counterfeit").click()
        expect(rows).to_have_count(5)
        page.locator(".tile.counterfeit").press("Space")
        expect(rows).to_have_count(15)

        page.keyboard.press("/")
        page.keyboard.type("pump 7")
        expect(rows).to_have_count(1)
        for key in ["Tab", "Tab", "Tab", "ArrowDown"]:
            page.keyboard.press(key)
        expect(rows.first).to_have_attribute("aria-selected", "true")
        page.keyboard.press("Enter")
        history = page.get_by_role("dialog", name="Pump 7")
        story = re.compile(f"{PUMP}.*fresh AES.*run cost.*Full cost", re.DOTALL)
        expect(history).to_contain_text(story)
        look(page, "history")
        page.keyboard.press("Escape")
        until(lambda: page.evaluate("history.state") is None)
        expect(page.get_by_role("listbox")).to_be_focused()
        expect(button(page, "Resume")).to_be_visible()
        page.keyboard.press("Escape")
        expect(button(page, "Pause")).to_be_visible()

        rows.first.click()
        button(page, "Close").click()
        expect(button(page, "Pause")).to_be_visible()

        button(page, "Switch between light and dark").click()
        page.reload()
        expect(page.locator("html")).to_have_css("color-scheme", "dark")
        button(page, "Switch between light and dark").click()
        button(page, "Sign out").click()
        expect(page.get_by_label("Token")).to_be_visible()
        page.goto(console.link)
        expect(page.get_by_role("alert")).to_contain_text("has been used")
        page.get_by_label("Token").fill("guess")
        button(page, "Sign in").click()
        expect(page.get_by_role("alert")).to_contain_text("not the console's token")
        look(page, "sign-in")
        sign_in(page, console, "live")
    expect(page.locator("#outage")).to_be_visible()


def test_only_simulated_verdicts_are_marked_so(page, home):
    """The server's answers are made up here, to have one tag seen by both kinds of reader."""
    real = {"time": "2026-01-01T00:00:00Z", "epc": PUMP, "verdict": "counterfeit", "reason": "key"}
    real |= {"reader": "dock", "label": "A pump with a label that is far too long for its column"}
    simulated = real | {"reader": "trial", "simulated": True}
    stream = f"event: verifications\ndata: {json.dumps([real, simulated])}\n\n"
    history = {"tag": None, "events": [simulated, real], "damaged": False}
    history |= {"more": False, "earlier_alarms": []}
    page.route("**/events?*", lambda route: route.fulfill(body=stream), times=1)
    page.route("**/history", lambda route: route.fulfill(json=history))
    with home.console("console --listen 127.0.0.1:0") as console:
        sign_in(page, console, "live")
        rows = page.locator("#rows .row")
        expect(rows).to_have_count(2)
        expect(rows.first.get_by_text("simulated")).to_be_in_viewport(ratio=0.9)
        expect(rows.last).not_to_contain_text("simulated")
        expect(page.locator("#latest")).to_contain_text("simulated")
        look(page, "simulated")
        # The first row's element now shows the real verdict.
        page.locator("#live-reader").evaluate("(list) => list.append(new Option('dock'))")
        page.locator("#live-reader").select_option("dock")
        expect(rows).to_have_count(1)
        expect(rows).not_to_contain_text("simulated")
        rows.click()
        entries = page.locator("#history-events > li")
        expect(entries.first).to_contain_text("simulated")
        expect(entries.last).not_to_contain_text("simulated")


def test_the_tiles_keep_simulated_verdicts_apart_from_real_ones(page, home):
    tags = f"[reader]\npersonality = 'fx'\n[[tag]]\nepc = '{PUMP}'\nscheme = 'aes-tam1'\n"
    (home.folder / "one.toml").write_text(tags)
    (home.folder / "three.toml").write_text(f"{tags}count = 3\n")
    home.run("enroll virtual:three.toml")
    emulator = home.start("emulate one.toml --listen llrp://127.0.0.1:0", stderr=subprocess.PIPE)
    try:
        address = next(line for line in emulator.stderr if "listening on" in line).split()[-1]
        readers = f"dock={address} trial=virtual:three.toml"
        with home.console(f"console {readers} --visit-gap 1h --listen 127.0.0.1:0") as console:
            sign_in(page, console, "live")
            expect(page.locator(".tile.genuine .simulated")).to_have_text("3 simulated")
            expect(page.locator(".tile.genuine strong")).to_have_text("1")
            expect(page.locator(".tile.counterfeit .simulated")).to_be_hidden()
            look(page, "mixed")
    finally:
        emulator.kill()
        emulator.wait()


def test_a_long_list_has_few_elements_and_survives_a_restart(page, home):
    crowd = f"[[tag]]\nepc = '{PUMP}'\ncount = 2000\nlabel = '{MARKUP}'\nscheme = 'tid-mac'\n"
    (home.folder / "crowd.toml").write_text(f"version = 1\nreal_time = false\n{crowd}")
    home.run("enroll virtual:crowd.toml")
    command = "console virtual:crowd.toml --visit-gap 1h --session 2 --listen 127.0.0.1:"
    with home.console(f"{command}0") as console:
        sign_in(page, console, "live")
        expect(page.locator("#shown")).to_have_text("2,000 of the last 2,000")
        expect(page.locator("#latest")).to_contain_text(MARKUP)
        page.get_by_role("listbox").press("End")
        last = page.get_by_role("listbox").get_by_role("option", selected=True)
        expect(last).to_have_attribute("aria-posinset", "2000")
        expect(last).to_be_in_viewport()
        expect(last).to_contain_text(MARKUP)
        assert page.locator("#rows .row").count() < 40
        last.click()
        expect(page.get_by_role("dialog", name=MARKUP)).to_be_visible()
        expect(page.locator("img[src=x]")).to_have_count(0)
        page.keyboard.press("Escape")
    with home.console(f"{command}{console.port}"):
        expect(button(page, "Resume (2,000 new)")).to_be_visible()
        expect(page.locator("#outage")).to_be_hidden()
        held = page.evaluate(
            """async () => {
              const { Journal } = await import("./journal.js");
              const journal = new Journal();
              journal.setFilter((number) => number % 2 === 0);
              for (let first = 0; first < 350000; first += 35000) {
                journal.add(Array.from({ length: 35000 }, (_, index) => first + index));
                journal.scan();
              }
              while (!journal.scan());
              return [journal.held, journal.length, journal.at(0), journal.at(journal.length - 1)];
            }"""
        )
        assert held == [100_000, 50_000, 349_998, 250_000]


def test_a_reader_that_is_down_shows_without_scrolling(page, home):
    page.set_viewport_size({"width": 390, "height": 800})
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        readers = f"north=virtual: south=llrp://127.0.0.1:{deaf.getsockname()[1]}"
        with home.console(f"console {readers} --listen 127.0.0.1:0") as console:
            sign_in(page, console, "live")
            bar = page.locator("#readers-down")
            expect(bar).to_have_text("south is down: no tags are verified there.")
            expect(bar).to_be_in_viewport()
            look(page, "reader-down")
    expect(bar).to_be_hidden()


def test_air_that_cannot_keep_up_shows_above_every_page(page, home):
    crowd = "reader.personality = 'fx'\n[[tag]]\nepc = 'ABCD0001'\ncount = 900\n"
    (home.folder / "crowd.toml").write_text(crowd)
    with home.console("console dock=virtual:crowd.toml --mode 3 --listen 127.0.0.1:0") as console:
        sign_in(page, console, "live")
        bar = page.locator("#air-overload")
        expect(bar).to_contain_text("At dock, the air cannot keep up: a round of")
        expect(bar).to_contain_text("a faster reader mode")
        expect(page.get_by_role("region", name="Reader dock")).to_contain_text("0 tags waiting")
        look(page, "overload")


def test_tags(page, home):
    def upload(text):
        file = {"name": "tags.csv", "mimeType": "text/csv", "buffer": text.encode()}
        page.get_by_label("File", exact=True).set_input_files(file)
        button(page, "Enrol").click()

    home.run("enroll virtual:")
    with home.console("console --listen 127.0.0.1:0") as console:
        sign_in(page, console, "tags")
        rows = page.locator("#tag-rows tr")
        expect(rows).to_have_count(9)
        upload(f"epc,label\nE200,{MARKUP}\n" + "".join(f"F{n:03},Crate {n}\n" for n in range(120)))
        expect(page.locator("#enrol-message")).to_contain_text("Enrolled 121 new tags")
        button(page, "Show more").click()
        expect(rows).to_have_count(130)
        upload(f"epc,scheme\nE201,\n{MARKUP},\nE202,rot13\n")
        expect(page.locator("#bad-rows tr")).to_have_text(
            [re.compile("^3epc"), re.compile("^4sch")]
        )
        expect(rows.nth(9)).to_contain_text(MARKUP)
        look(page, "tags")

        page.get_by_label("Search tags").fill("onerror")
        expect(rows).to_have_count(1)
        button(page, "Revoke E200").press("Enter")
        expect(page.get_by_role("dialog")).to_contain_text(MARKUP)
        page.keyboard.press("Escape")
        assert console.get("/tags", q="onerror")["tags"][0]["status"] == "active"
        for key in ["Enter", "Tab", "Enter"]:
            page.keyboard.press(key)
        expect(rows).to_contain_text("revoked")
        assert re.search("E200 .* revoked", home.run("registry list"))


def test_a_dialog_that_is_reopened_at_once_keeps_both_answers(page, home):
    def answer_and_reopen(answer, opener):
        """Both in one task, so that the first dialog's close event comes while the second shows."""
        page.get_by_role("dialog").get_by_role("button", name=answer).evaluate(
            """(answer, opener) => new Promise((heard) => {
              answer.closest("dialog").addEventListener("close", () => setTimeout(heard));
              answer.click();
              opener.dispatchEvent(new PointerEvent("pointerdown", { bubbles: true }));
              opener.click();
            })""",
            opener.element_handle(),
        )

    with home.console("demo --web") as console:
        sign_in(page, console, "tags")
        expect(page.locator("#tag-rows tr").first).to_be_visible()
        actions = page.locator("#tag-rows").get_by_role("button", name=re.compile("^Re"))
        cancelled, second, third = (actions.nth(place) for place in range(3))
        cancelled.click()
        answer_and_reopen("Cancel", second)
        answer_and_reopen("Revoke", third)
        page.get_by_role("dialog").get_by_role("button", name="Revoke").click()
        expect(third).to_have_text("Reinstate")
        expect(second).to_have_text("Reinstate")
        expect(cancelled).to_have_text("Revoke")

        page.get_by_role("link", name="Live").click()
        row = page.locator("#rows .row").first
        row.click()
        expect(page.locator("#pause")).to_contain_text("Resume")
        answer_and_reopen("Close", row)
        button(page, "Close").click()
        expect(button(page, "Pause")).to_be_visible()


def test_cost(page, home):
    with home.console("console --listen 127.0.0.1:0") as console:
        sign_in(page, console, "cost")
        bars = page.locator("#bars > li")
        expect(bars.first).to_contain_text("✓ Fits")
        expect(bars.last).to_contain_text("✕")
        bars.first.locator("summary").press("Enter")
        expect(bars.first.get_by_text("Full cost")).to_be_visible()
        look(page, "cost")

        button(page, "None").click()
        expect(bars).to_have_count(0)
        page.get_by_label("aes-tam1").check()
        page.get_by_label("Engine").select_option("avr")
        page.get_by_label("Carrier").select_option("mailbox")
        page.get_by_label("Tags in the field").fill("5000")
        page.keyboard.press("Enter")
        expect(page.locator("#ranking-title")).to_contain_text(re.compile("5000 .*mailbox, an AVR"))
        expect(bars).to_contain_text("Too slow")
        command = "cost compare --scheme aes-tam1 --engine avr --carrier mailbox --tags 5000"
        for format in ["svg", "csv"]:
            with page.expect_download() as download:
                button(page, f"Download {format.upper()}").click()
            saved = download.value.path().read_text()
            assert saved.strip() == home.run(f"{command} --format {format}").strip()
        page.get_by_label("Time in the field").fill("soon")
        page.keyboard.press("Enter")
        expect(page.locator("#cost-message")).to_contain_text("window:")
        expect(bars).to_have_count(0)


def test_a_download_is_the_commands_for_the_settings_as_they_stand(page, home):
    with home.console("console --listen 127.0.0.1:0") as console:
        sign_in(page, console, "cost")
        expect(page.locator("#ranking-title")).to_contain_text("50 tags")
        page.get_by_label("Tags in the field").fill("7")
        with page.expect_download() as download:
            # In one task, so that the page has no time to rank again between the edit and the press.
            button(page, "Download CSV").evaluate("(it) => { it.focus(); it.click(); }")
        expected = home.run("cost compare --genuine --tags 7 --format csv").strip()
        assert download.value.path().read_text().strip() == expected
        names = [line.split(",")[0] for line in expected.splitlines()[1:]]
        expect(page.locator("#ranking-title")).to_contain_text("7 tags")
        expect(page.locator("#bars summary > :first-child")).to_have_text(names)

        page.get_by_label("Tags in the field").fill("0")
        page.get_by_label("Tags in the field").blur()
        expect(page.locator("#bars > li")).to_have_count(0)
        expect(button(page, "Download CSV")).to_be_disabled()
