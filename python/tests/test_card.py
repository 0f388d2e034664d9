import pytest
import tagvouch
from support import command
from tagvouch import Card, CardError


@pytest.mark.parametrize("kind", ["classic-1k", "ntag215"])
def test_values_are_shared_with_the_command_and_hidden_on_the_card(kind, tagvouch_site, tmp_path):
    reader = Card.new_virtual(tmp_path / "card.bin", kind)
    card, flags = (
        Card(reader, site=tagvouch_site),
        ("--reader", reader, "--site", tagvouch_site.folder),
    )
    assert (card.sizes(), card.get("locker")) == ({}, None)
    free = card.put("locker", "secret 4711")
    assert command("card", "get", "locker", *flags).stdout == b"secret 4711"
    command("card", "put", "raw", *flags, input=b"\0\xff")
    assert (card.get("raw"), card.sizes()) == (b"\0\xff", {"locker": 11, "raw": 2})
    assert card.remove("raw") == free and card.get("raw") is None
    assert b"4711" not in (tmp_path / "card.bin").read_bytes()
    with pytest.raises(CardError):
        card.put("large", bytes(5000))


def test_a_file_that_cannot_be_used_is_an_input_error(tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("neither a dump nor keys")
    with pytest.raises(tagvouch.InputError, match="exists already"):
        Card.new_virtual(notes)
    # What names no file may be the key itself, so the error names the argument instead.
    for file, place in ((notes, notes.name), (tmp_path / "missing", "`keys`")):
        with pytest.raises(tagvouch.InputError, match=place):
            Card(keys=file)
        with pytest.raises(tagvouch.InputError, match=file.name):
            Card(f"virtual:{file}", passphrase="correct horse").sizes()
    assert notes.read_text() == "neither a dump nor keys"


def test_a_passphrase_needs_no_site(tmp_path):
    reader = Card.new_virtual(tmp_path / "card.bin")
    Card(reader, passphrase="correct horse").put("code", b"1")
    assert Card(reader, passphrase="correct horse").get("code") == b"1"
    with pytest.raises(CardError, match="does not open"):
        Card(reader, passphrase="wrong horse").get("code")
    with pytest.raises(CardError, match="passphrase"):
        Card(reader).get("code")


def test_a_passphrase_that_would_guard_nothing_is_refused(tagvouch_site, tmp_path):
    reader = Card.new_virtual(tmp_path / "card.bin")
    Card(reader, site=tagvouch_site).put("code", b"1")
    card = Card(reader, site=tagvouch_site, passphrase="correct horse")
    with pytest.raises(CardError, match="leave the passphrase out"):
        card.put("code", b"2")
    assert card.get("code") == b"1"


def test_an_earlier_image_of_an_enrolled_card_is_counterfeit(tagvouch_site, tmp_path):
    file = tmp_path / "card.bin"
    card = Card(Card.new_virtual(file), site=tagvouch_site)
    card.enroll("Canteen 12")
    card.put("credit", "10")
    earlier = file.read_bytes()
    card.put("credit", "0")
    assert (card.verify().verdict, card.verify().label) == ("identified", "Canteen 12")
    file.write_bytes(earlier)
    assert card.verify().verdict == "counterfeit"
    with pytest.raises(CardError, match="rolled back"):
        card.get("credit")
    with pytest.raises(CardError, match="is counterfeit"):
        card.put("credit", "99", overwrite=True)
    with pytest.raises(ValueError, match="replace"):
        card.enroll(replace=True, overwrite=True)
    card.enroll(replace=True)
    assert card.get("credit") == b"10"
    card.enroll(overwrite=True)
    assert (card.verify().verdict, card.sizes()) == ("identified", {})


def test_a_copy_that_cannot_be_checked_gets_no_new_start(tagvouch_site, tmp_path):
    file, copy = tmp_path / "card.bin", tmp_path / "copy.bin"
    card = Card(Card.new_virtual(file), site=tagvouch_site, passphrase="correct horse")
    card.enroll()
    copy.write_bytes(file.read_bytes())
    card.put("credit", "0")
    with pytest.raises(CardError, match="does not pass: its records need a passphrase"):
        Card(f"virtual:{copy}", site=tagvouch_site).put("credit", "99", overwrite=True)
    event = card.verify()
    assert (event.verdict, event.simulated) == ("identified", True)
    assert event.to_dict()["simulated"] is True


def test_an_empty_value_wipes_nothing(tagvouch_site, tmp_path):
    card = Card(Card.new_virtual(tmp_path / "card.bin"), site=tagvouch_site)
    card.put("flag", b"")
    card.put("pin", "4711")
    with pytest.raises(CardError, match="an empty value would wipe"):
        card.put("pin", "")
    assert (card.get("flag"), card.get("pin")) == (b"", b"4711")


def test_advice_names_what_python_has_and_a_card_goes_by_its_uid(tagvouch_site, tmp_path):
    file, uid = tmp_path / "card.bin", "04010203040506"
    command("card", "new", file, "--uid", uid)
    command("card", "write", "--cipher", "none", "--text", "mine", "--reader", f"virtual:{file}")
    card = Card(f"virtual:{file}", site=tagvouch_site)
    with pytest.raises(CardError, match=r"other data in block 4; pass overwrite=True if it may"):
        card.put("pin", "4711")
    card.enroll(overwrite=True)
    earlier = file.read_bytes()
    card.put("pin", "4711")
    with pytest.raises(CardError, match=r'named "puk"; sizes\(\) gives the names$'):
        card.remove("puk")
    file.write_bytes(earlier)
    with pytest.raises(CardError, match=r"enroll\(replace=True\) accepts it$"):
        card.get("pin")
    assert tagvouch_site.revoke(uid) == 1 and card.verify().epc == f"00{uid}"
    with pytest.raises(CardError, match=rf"^the card {uid} is revoked; Site.reinstate\(\) makes"):
        card.get("pin")


@pytest.mark.parametrize("kind", ["ntag424", "desfire-ev2", "ultralight-c", "ultralight-aes"])
def test_a_provisioned_card_is_genuine_until_it_is_reset(kind, tagvouch_site, tmp_path):
    card = Card(Card.new_virtual(tmp_path / "card.json", kind), site=tagvouch_site)
    assert (card.read_ndef(), card.signed_chip()) == ([], None)
    uid = card.provision("Badge 12")
    verdict = card.verify()
    assert (verdict.verdict, verdict.label, verdict.epc) == ("genuine", "Badge 12", f"00{uid}")
    assert verdict.cost.full_ms > 0
    card.write_ndef(url="https://example.com/", text="Room 12")
    assert card.tap() == "https://example.com/"
    assert card.read_ndef()[1] == {"type": "text", "text": "Room 12", "language": "en"}
    card.reset()
    assert card.verify().verdict == "unknown"


def test_a_stickers_taps_pass_and_a_bad_link_is_an_input_error(tagvouch_site, tmp_path):
    card = Card(Card.new_virtual(tmp_path / "card.json", "ntag424"), site=tagvouch_site)
    with pytest.raises(tagvouch.InputError, match="must start like"):
        card.provision(url="example.com")
    card.provision(url="https://example.com/t")
    command("card", "sun", card.tap(), "--strict", "--site", tagvouch_site.folder)
