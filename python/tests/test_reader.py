import threading

import pytest
import tagvouch
from support import PLAIN, PUMP, complaint, json_lines

FIELD = {
    "tag": [{"epc": PLAIN, "user": "CAFE F00D", "user_words": 16, "kill_password": "0BADF00D"}]
}
pytestmark = pytest.mark.virtual_reader(FIELD)


@pytest.fixture
def reader(virtual_reader):
    with tagvouch.connect(virtual_reader.address) as reader:
        yield reader


def test_memory_that_is_written_is_what_the_command_reads(virtual_reader):
    tag = tagvouch.connect(virtual_reader.address).tag(bytes.fromhex(PLAIN))
    assert tag.read(words=2) == b"\xca\xfe\xf0\x0d"
    assert tag.read("tid").hex().upper() == tag.tid
    tag.write("user", b"hi", start=2)
    tag.write("user", "1234", start=3)
    tag.set_epc("abcd0001")
    assert (tag.epc, len(tag.read())) == ("ABCD0001", 32)
    del tag
    flags = ("--epc", "ABCD0001", "--words", 4, "--json")
    [read] = json_lines("tag", "read", virtual_reader.address, *flags)
    assert read["data"] == "CAFEF00D68691234"


def test_a_lock_keeps_out_whoever_lacks_the_password(reader):
    tag = reader.tag(PLAIN)
    tag.write("reserved", "12345678", start=2)
    tag.lock("user", "access-password")
    with pytest.raises(tagvouch.TagError, match="write the user bank"):
        reader.tag(PLAIN).write("user", "0000")
    tag.write("user", "0001")
    reader.tag(PLAIN, password=0x12345678).unlock("user")
    reader.tag(PLAIN).write("user", "0002")
    assert tag.read(words=1) == b"\0\2"


def test_what_cannot_be_undone_needs_confirming(reader, tagvouch_site):
    tag = reader.tag(PLAIN)
    for act in (
        lambda: tag.kill(0x0BADF00D),
        lambda: tag.kill(0x0BADF00D, confirm="no"),
        lambda: tag.lock("user", permanent=True),
        lambda: tag.unlock("user", permanent=True),
        lambda: tag.provision(tagvouch_site, permanent=True),
        lambda: reader.reset(factory=True),
    ):
        with pytest.raises(tagvouch.InputError, match="cannot be undone"):
            act()
    tag.write("user", "0000")
    tag.kill(0x0BADF00D, confirm=True)
    with pytest.raises(tagvouch.TagNotFoundError):
        reader.tag(PLAIN, timeout=0.3)


def test_a_provisioned_tag_is_identified(virtual_reader, tagvouch_site):
    with tagvouch.connect(virtual_reader.address) as reader:
        reader.tag(PLAIN).provision(tagvouch_site, epc=PUMP, label="Pump 8")
        reader.tag(PUMP, password=tagvouch_site).write("user", "0001", start=15)
        with pytest.raises(tagvouch.InputError, match="use provision"):
            reader.tag(PUMP, password=tagvouch_site).set_epc(PLAIN)
    tag = next(tagvouch.verify(virtual_reader.address, site=tagvouch_site))
    assert (tag.epc, tag.label, tag.verdict) == (PUMP, "Pump 8", "identified")
    tagvouch.connect(virtual_reader.address).tag(PUMP).kill(tagvouch_site, confirm=True)


def test_a_secret_in_place_of_its_file_is_not_shown():
    for call in (
        lambda: tagvouch.connect("llrps://127.0.0.1:1", cert="a.pem", key="31415926"),
        lambda: tagvouch.Card("virtual:card.bin", keys=["31415926"]),
    ):
        with pytest.raises(tagvouch.InputError, match="never the secret itself") as raised:
            call()
        assert "31415926" not in str(raised.value)


def test_a_missing_tag_has_the_commands_words(virtual_reader):
    words = complaint("tag", "read", virtual_reader.address, "--epc", PUMP, "--timeout", "200ms")
    with pytest.raises(tagvouch.TagNotFoundError) as raised:
        tagvouch.connect(virtual_reader.address).tag(PUMP, timeout=0.2)
    assert str(raised.value) == words


def test_bad_arguments_change_nothing(reader):
    tag = reader.tag(PLAIN)
    for act, error in [
        (lambda: tag.write("user", b"odd"), tagvouch.TagError),
        (lambda: tag.write("user", "xy"), tagvouch.InputError),
        (lambda: tag.write("user", 0x1234), TypeError),
        (lambda: tag.write("flash", "1234"), tagvouch.InputError),
        (lambda: tag.read(start=-1), tagvouch.InputError),
        (lambda: tag.lock(), tagvouch.InputError),
        (lambda: tag.lock("everything"), tagvouch.InputError),
        (lambda: reader.tag(PLAIN, tid=""), tagvouch.InputError),
    ]:
        with pytest.raises(error):
            act()
    assert tag.read(words=2).hex() == "cafef00d"


def test_info_gpio_and_requests(reader):
    info = reader.info()
    assert (info.connected_antennas, info.tls_suite) == ([1, 2, 3, 4], None)
    assert info.power_steps_dbm == sorted(info.power_steps_dbm) and info.modes
    reader.set_outputs({2: True})
    reader.enable_inputs([1])
    gpio = reader.gpio()
    assert (gpio.outputs[1], gpio.outputs[2], gpio.inputs[1]) == (False, True, False)
    reply = reader.request({"type": "GET_ROSPECS", "id": 9})
    assert (reply["type"], reply["id"]) == ("GET_ROSPECS_RESPONSE", 9)
    with pytest.raises(tagvouch.ReaderError, match="the reader refused START_ROSPEC"):
        reader.request({"type": "START_ROSPEC", "data": {"ROSpecID": 99}})


def test_threads_take_turns(reader):
    tag, found = reader.tag(PLAIN), []
    threads = [threading.Thread(target=lambda: found.append(tag.read(words=1))) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert found == [b"\xca\xfe"] * 4


def test_a_lost_or_closed_connection_is_an_error(reader, virtual_reader):
    virtual_reader.close()
    with pytest.raises(tagvouch.ReaderError):
        reader.info()
    reader.close()
    with pytest.raises(tagvouch.ReaderError, match="the connection is closed"):
        reader.info()


BLANK = {"reader": {"personality": "fx"}, "tag": [{"chip": "ucode-dna", "cut_after": 15}]}


@pytest.mark.virtual_reader(BLANK)
def test_a_blank_that_leaves_for_a_moment_is_encoded(virtual_reader, tagvouch_site):
    job = {"gtin": "80614141123458", "prefix_length": 7, "scheme": "aes-tam1", "count": 1}
    with tagvouch.connect(virtual_reader.address) as reader:
        with pytest.raises(tagvouch.InputError, match="confirm=True"):
            reader.encode(tagvouch_site, **job)
        [done] = reader.encode(tagvouch_site, **job, confirm=True)
        [chip] = reader.identify(duration=1)
        with pytest.raises(tagvouch.TagNotFoundError):
            list(reader.encode(tagvouch_site, **job, confirm=True, wait=0.5))
    assert (done.result, done.epc) == ("done", "3034257BF7194E4000000001")
    assert (chip.epc, chip.tid, chip.chip) == (done.epc, done.tid, "ucode-dna")
    assert chip.schemes == ["aes-tam1", "tid-mac", "tid"]
    assert next(tagvouch.verify(virtual_reader.address, site=tagvouch_site)).verdict == "genuine"
