import random
import sys

import pytest
from support import PUMP, command, complaint, json_lines, started
from tagvouch import InputError, cost, epc, llrp

ENABLE = {"type": "ENABLE_ROSPEC", "version": 1, "id": 7, "data": {"ROSpecID": 1}}
WIRE = bytes.fromhex("0418 0000000E 00000007 00000001")


def test_the_tag_data_standards_example():
    found = epc.decode(bytes.fromhex("3074257BF7194E4000001A85"))
    assert (found.tag_uri, found.filter) == ("urn:epc:tag:sgtin-96:3.0614141.812345.6789", 3)
    assert epc.encode(found.uri, filter=3) == found.epc
    assert epc.encode(found.digital_link, filter=3, prefix_digits=7) == found.epc


def test_identifiers_round_trip():
    chance = random.Random(1)
    for _ in range(200):
        item, serial = chance.randrange(10**6), chance.randrange(2**38)
        uri = f"urn:epc:id:sgtin:0614141.{item:06}.{serial}"
        assert epc.decode(epc.encode(uri)).uri == uri


@pytest.mark.parametrize("text", ["FFFF", "30G0", PUMP[:-1]])
def test_a_bad_epc_has_the_commands_words(text):
    with pytest.raises(InputError) as raised:
        epc.decode(text)
    assert str(raised.value) == complaint("epc", "decode", text, status=2)


def test_a_message_in_every_form(tmp_path):
    (tmp_path / "message.bin").write_bytes(WIRE)
    xml = llrp.to_xml(ENABLE)
    assert llrp.encode(ENABLE) == llrp.encode(xml) == WIRE
    for form in (WIRE, bytearray(WIRE), WIRE.hex(" "), xml, tmp_path / "message.bin"):
        assert llrp.decode(form) == [ENABLE]
    assert llrp.decode(llrp.to_xml([ENABLE, ENABLE])) == llrp.decode(WIRE * 2) == [ENABLE] * 2
    assert xml == command("llrp", "decode", "-", "--format", "xml", input=WIRE).stdout.decode()


def test_sllurp_decodes_what_is_encoded():
    tags = [{"EPC_96": {"EPC": PUMP}, "PeakRSSI": {"PeakRSSI": -52}}]
    wire = llrp.encode({"type": "RO_ACCESS_REPORT", "data": {"TagReportData": tags}})
    source = (
        "import sys; from sllurp.llrp import LLRPMessage as M;"
        "[tag] = M(msgbytes=bytes.fromhex(sys.argv[1])).msgdict['RO_ACCESS_REPORT']['TagReportData'];"
        "print(tag['EPC'].decode().upper(), tag['PeakRSSI'])"
    )
    with started(sys.executable, "-c", source, wire.hex()) as sllurp:
        assert sllurp.communicate()[0].split() == [PUMP, "-52"]


def test_faults_name_their_place(caplog, tmp_path):
    short = bytes.fromhex("0418 0000000C 00000007 0000")
    with pytest.raises(InputError, match="ROSpecID"):
        llrp.decode(short + WIRE)
    assert llrp.decode(short + WIRE, strict=False) == [ENABLE]
    assert "ROSpecID" in caplog.text
    with pytest.raises(InputError, match="line 2.*ROSpecId2"):
        llrp.encode([ENABLE, ENABLE | {"data": {"ROSpecID": 1, "ROSpecId2": 1}}])
    with pytest.raises(InputError, match="cannot read"):
        llrp.decode(tmp_path / "absent")


def test_damaged_messages_are_decoded_or_refused():
    chance, refused = random.Random(1), 0
    for _ in range(500):
        damaged = bytearray(WIRE * 2)
        damaged[chance.randrange(len(damaged))] = chance.randrange(256)
        try:
            llrp.decode(damaged)
        except InputError:
            refused += 1
    assert 0 < refused < 500


def test_the_published_cost_of_chiews_rig():
    found = cost.estimate("tao-aes128", profile="demotag-2010")
    assert (round(found.exchange_ms, 1), round(found.total_ms, 1)) == (384.7, 387.5)
    assert found.full_ms == pytest.approx(sum(term.ms for term in found.terms.values()))
    assert cost.estimate("aes-tam1", engine="avr", khz=8000).cycles > 1000


def test_a_ranking_is_the_commands():
    names = ["aes-tam1", "tid-mac", "feldhofer"]
    ranking = cost.compare(tags=20, window="2s", schemes=names, profile="gen2-fast")
    flags = ("--tags", 20, "--scheme", ",".join(names), "--profile", "gen2-fast", "--json")
    printed = json_lines("cost", "compare", *flags)
    assert [(one.scheme, one.most_tags) for one in ranking.ranked] == [
        (row["scheme"], row["most_tags"]) for row in printed
    ]
    assert ranking.best.proves == "genuine" and ranking.svg.startswith("<svg")
    assert cost.compare(tags=10_000, window=0.001, schemes=names).best is None


@pytest.mark.parametrize(
    "scheme, rig",
    [
        ("aes-tam9", {}),
        ("aes-tam1", {"khz": 500}),
        ("aes-tam1", {"enrolled": 0}),
        ("aes-tam1", {"engine": "avr", "khz": float("nan")}),
        ("aes-tam1", {"profile": "nowhere"}),
    ],
)
def test_a_bad_rig_is_refused(scheme, rig):
    with pytest.raises(InputError):
        cost.estimate(scheme, **rig)
