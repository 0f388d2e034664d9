import itertools
import json
import logging
import pickle
import threading
import time
import tomllib
from datetime import UTC, datetime, timedelta

import pytest
import tagvouch
from support import PATIENCE, PLAIN, PUMP, ROOT, assert_clean, complaint, json_lines
from support import refusing_address as refusing
from tagvouch import Verdict


def test_reads_have_the_commands_fields():
    printed = json_lines("inventory", "virtual:", "--filter", PUMP, "-d", "1s", "--json")[0]
    read = next(tagvouch.inventory("virtual:", filter=PUMP))
    assert list(read.to_dict()) == list(printed)
    for name in ("reader", "antenna", "epc", "uri"):
        assert getattr(read, name) == read.to_dict()[name] == printed[name]
    assert read.uri == "urn:epc:id:sgtin:95060001343.05.123456789"
    assert -60 < read.rssi_dbm < -45
    assert abs(read.time - datetime.now(UTC)) < timedelta(seconds=PATIENCE)
    assert datetime.fromisoformat(read.to_dict()["reader_time"]) == read.reader_time
    assert pickle.loads(pickle.dumps(read)) == read
    assert repr(read).startswith("TagRead(time='")


@pytest.mark.virtual_reader("demo")
def test_each_demo_tag_gets_the_verdict_that_its_scenario_expects(site, virtual_reader):
    tags = tomllib.loads((ROOT / "scenarios/demo.toml").read_text())["tag"]
    expected, given = {(tag["epc"], tag["expect"]) for tag in tags}, set()
    for tag in tagvouch.verify(virtual_reader.address, site=site, duration=PATIENCE):
        given.add((tag.epc, tag.verdict))
        if given >= expected:
            break
    assert given == expected
    assert {verdict for _, verdict in given} == set(Verdict)


def test_a_verdict_has_the_commands_fields(site):
    flags = ("--filter", PUMP, "--cost", "--profile", "gen2-fast", "-d", "2s", "--json")
    printed = json_lines("verify", "virtual:", "--site", site.folder, *flags)[0]
    tag = next(tagvouch.verify("virtual:", site=site, filter=PUMP, cost_profile="gen2-fast"))
    assert list(tag.to_dict()) == list(printed)
    for name in ("epc", "uri", "label", "scheme", "verdict", "reason", "tid"):
        assert getattr(tag, name) == printed[name]
    assert tag.cost.total_ms == printed["cost"]["total_ms"] > 0
    assert pickle.loads(pickle.dumps(tag)) == tag


@pytest.mark.virtual_reader(tags=3, listen="llrps://127.0.0.1:0")
def test_tls_takes_the_sites_certificates_or_files(site, virtual_reader, tmp_path, caplog):
    caplog.set_level(logging.INFO, "tagvouch")
    address, certs = virtual_reader.address, site.folder / "certs"
    assert next(tagvouch.inventory(address, site=site)).epc in virtual_reader.epcs
    assert "over mutual TLS" in caplog.text
    files = {"ca": certs / "ca.pem", "cert": certs / "client.pem", "key": certs / "client.key"}
    assert next(tagvouch.inventory(address, **files)).epc in virtual_reader.epcs

    stranger = tagvouch.Site.init(tmp_path / "stranger")
    for refused in ({"site": stranger}, {"site": site, "allow": "somebody-else"}):
        with pytest.raises(tagvouch.ReaderError):
            next(tagvouch.inventory(address, **refused))


@pytest.mark.virtual_reader({"reader": {"personality": "speedway"}})
def test_radio_options_reach_the_reader(virtual_reader):
    virtual_reader.add_tag(PUMP, antennas=[1])
    virtual_reader.add_tag(PLAIN, antennas=[2])
    with tagvouch.inventory(virtual_reader.address, antennas=2, measurements=True) as tags:
        reads = list(itertools.islice(tags, 20))
    assert {(read.epc, read.antenna) for read in reads} == {(PLAIN, 2)}
    assert reads[0].tid.startswith("E2") and 0 <= reads[0].phase_deg < 360
    with pytest.raises(tagvouch.ReaderError) as raised:
        next(tagvouch.inventory(virtual_reader.address, mode=4242))
    assert str(raised.value) == complaint(
        "inventory", virtual_reader.address, "--mode", 4242, status=2
    )


def test_readers_are_told_apart_and_one_that_fails_is_raised_last():
    with refusing() as dead:
        tags = tagvouch.inventory("in=virtual:", "out=virtual:", f"dead={dead}", wait=0)
        names = set()
        with pytest.raises(tagvouch.ReaderError, match="^dead: "):
            for tag in tags:
                names.add(tag.reader)
                if len(names) == 2:
                    tags.stop()
    assert names == {"in", "out"}
    assert list(tags) == []


def test_a_reader_may_dial_in():
    with tagvouch.inventory(listen="llrp://127.0.0.1:0") as tags:
        with tagvouch.VirtualReader(tags=1, dial=tags.listening) as reader:
            assert {next(tags).epc} == reader.epcs


def test_a_lost_reader_is_dialled_again(caplog):
    with tagvouch.VirtualReader({"tag": [{"epc": PUMP}]}) as first:
        tags = tagvouch.inventory(first.address, duration=PATIENCE)
        assert next(tags).epc == PUMP
    with tags, tagvouch.VirtualReader({"tag": [{"epc": PLAIN}]}, listen=first.address):
        assert any(tag.epc == PLAIN for tag in tags)
    assert "trying again" in caplog.text


@pytest.mark.virtual_reader(tags=0)
def test_visits_follow_the_field(virtual_reader):
    with tagvouch.visits(virtual_reader.address, visit_gap="300ms", duration=PATIENCE) as visits:
        virtual_reader.add_tag(PUMP)
        arrival = next(visits)
        virtual_reader.remove_tag(PUMP)
        departure = next(visits)
    assert (arrival.event, arrival.epc, arrival.count) == ("arrive", PUMP, 1)
    assert (departure.event, departure.first_seen) == ("depart", arrival.time)
    printed = json_lines("inventory", "virtual:", "--events", "-d", "1s", "--json")[0]
    assert list(arrival.to_dict()) == list(printed)


def test_a_rospec_replaces_the_radio_options(tmp_path):
    spec = {
        "ROSpecID": 7,
        "Priority": 0,
        "CurrentState": "Disabled",
        "ROBoundarySpec": {
            "ROSpecStartTrigger": {"ROSpecStartTriggerType": "Null"},
            "ROSpecStopTrigger": {"ROSpecStopTriggerType": "Null", "DurationTriggerValue": 0},
        },
        "AISpec": {
            "AntennaIDs": [2],
            "AISpecStopTrigger": {"AISpecStopTriggerType": "Duration", "DurationTrigger": 100},
            "InventoryParameterSpec": {
                "InventoryParameterSpecID": 1,
                "ProtocolID": "EPCGlobalClass1Gen2",
            },
        },
    }
    file = tmp_path / "rospec.xml"
    file.write_text(tagvouch.llrp.to_xml({"type": "ADD_ROSPEC", "data": {"ROSpec": spec}}))
    with tagvouch.inventory("virtual:", rospec=file, duration=1) as tags:
        assert {tag.antenna for tag in tags} == {2}
    with pytest.raises(tagvouch.InputError, match="^power: the ROSpec decides"):
        tagvouch.inventory("virtual:", rospec=file, power=20)


@pytest.mark.virtual_reader(tags=50, full_speed=True)
def test_leaving_a_loop_cleans_the_reader_up(virtual_reader):
    for _ in tagvouch.inventory(virtual_reader.address):
        # Long enough for every queue to fill.
        time.sleep(0.5)
        break
    assert_clean(virtual_reader)


@pytest.mark.virtual_reader(tags=0)
def test_other_threads_run_while_one_waits_and_may_stop_it(virtual_reader):
    with tagvouch.inventory(virtual_reader.address) as tags:
        seen = []
        waiter = threading.Thread(target=lambda: seen.extend(tag.epc for tag in tags))
        waiter.start()
        # With the GIL held for each wait's 50 ms, these would take 100 s.
        start = time.monotonic()
        for _ in range(2000):
            time.sleep(0.0001)
        assert time.monotonic() - start < 30
        virtual_reader.add_tag(PUMP)
        while not seen and waiter.is_alive():
            time.sleep(0.01)
        tags.stop()
        waiter.join(PATIENCE)
    assert not waiter.is_alive() and set(seen) == {PUMP}


@pytest.mark.parametrize(
    "options, error, message",
    [
        ({"antenas": 1}, TypeError, "unexpected keyword argument 'antenas'"),
        ({"antennas": "1"}, TypeError, "antennas: "),
        ({"antennas": [-1]}, ValueError, "antennas: expected a whole number from 0 to"),
        ({"session": 4}, ValueError, "session: it is 0, 1, 2 or 3"),
        ({"duration": -1}, ValueError, "duration: a time is from zero"),
        ({"duration": float("inf")}, ValueError, "duration: a time is from zero"),
        ({"duration": timedelta.max}, ValueError, "duration: a time is from zero"),
        ({"wait": "soon"}, ValueError, "wait: "),
        ({"keepalive": 0.001}, ValueError, "keepalive: the shortest"),
        ({"filter": ["30", "3G"]}, ValueError, "filter: "),
        ({"report_every": 0}, ValueError, "report_every: "),
        ({"gpi_length": 1}, ValueError, "gpi_length: give gpi too"),
        ({"allow": []}, ValueError, "allow: it is empty"),
        ({"pin": "abc"}, ValueError, "pin: "),
        ({"listen": "llrp://127.0.0.1:0", "ca": "ca.pem"}, ValueError, "certificates play no part"),
    ],
)
def test_a_bad_option_is_refused_at_once_by_name(options, error, message):
    with pytest.raises(error, match=message):
        tagvouch.inventory("virtual:", **options)


def test_errors_have_the_commands_words(tmp_path):
    with pytest.raises(tagvouch.InputError) as raised:
        tagvouch.inventory("virtual:nowhere")
    assert str(raised.value) == complaint("inventory", "virtual:nowhere")
    with pytest.raises(tagvouch.SiteError) as raised:
        tagvouch.verify("virtual:", site=tmp_path)
    cause, advice = str(raised.value).split("; ")
    assert complaint("verify", "virtual:", "--site", tmp_path).startswith(cause)
    assert "Site.init()" in advice
    with refusing() as dead, pytest.raises(tagvouch.ReaderError) as raised:
        words = complaint("inventory", dead, "--wait", "0s")
        list(tagvouch.inventory(dead, wait=0))
    assert str(raised.value) == words
    assert type(pickle.loads(pickle.dumps(raised.value))) is tagvouch.ReaderError


def test_a_sink_gets_the_verdicts_that_the_loop_gets(site, tmp_path):
    file = tmp_path / "verdicts.jsonl"
    given = [tag.to_dict() for tag in tagvouch.verify("virtual:", site=site, duration=1, sink=file)]
    assert given and [json.loads(line) for line in file.read_text().splitlines()] == given
