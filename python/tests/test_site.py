import pickle
import subprocess
import sys
import time
from datetime import date, timedelta

import pytest
import tagvouch
from support import PLAIN, PUMP, complaint, json_lines
from tagvouch import NewTag, Site, Verdict

KEY = "000102030405060708090A0B0C0D0E0F"


def test_the_default_site_is_the_commands(tmp_path, monkeypatch):
    with pytest.raises(tagvouch.SiteError, match="there is no site"):
        Site()
    Site.init().enroll([NewTag(PUMP, label="Pump 7")])
    assert [tag["label"] for tag in json_lines("registry", "list", "--json")] == ["Pump 7"]
    with pytest.raises(tagvouch.SiteError, match="exists already"):
        Site.init()
    monkeypatch.setenv("TAGVOUCH_SITE", str(tmp_path / "other"))
    assert Site.init().folder == Site().folder == tmp_path / "other"


def test_a_site_survives_a_change_of_folder_and_of_process(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    site = Site.init("site")
    monkeypatch.chdir("/")
    assert pickle.loads(pickle.dumps(site)).tags() == []


def test_a_file_is_enrolled_as_a_spreadsheet_saves_it(tagvouch_site, tmp_path):
    file = tmp_path / "tags.csv"
    file.write_text(f"EPC;Label;Shelf\r\n{PUMP.lower()};Pumpe ö;3\r\n", encoding="utf-16")
    assert tagvouch_site.enroll(file, dry_run=True).added == 1
    assert tagvouch_site.tags() == []
    enrolled = tagvouch_site.enroll(file)
    assert enrolled.added == 1 and "Shelf" in enrolled.notes[0]
    [tag] = tagvouch_site.tags()
    assert (tag.epc, tag.label, tag.scheme, tag.revoked) == (PUMP, "Pumpe ö", "aes-tam1", False)


def test_a_legacy_encoding_must_be_named(tagvouch_site, tmp_path):
    file = tmp_path / "tags.csv"
    file.write_text(f"epc,label\n{PUMP},Насос\n", encoding="cp1251")
    with pytest.raises(tagvouch.InputError, match="line 2 is not text in UTF-8"):
        tagvouch_site.enroll(file)
    with pytest.raises(tagvouch.InputError, match="is not an encoding"):
        tagvouch_site.enroll(file, encoding="klingon")
    tagvouch_site.enroll(file, encoding="windows-1251")
    assert [tag.label for tag in tagvouch_site.tags()] == ["Насос"]


def test_a_bad_file_has_the_commands_words(tagvouch_site, tmp_path):
    file = tmp_path / "tags.csv"
    file.write_text(f"epc\n{PUMP}\n30ZZ\n")
    with pytest.raises(tagvouch.InputError) as raised:
        tagvouch_site.enroll(file)
    assert str(raised.value) == complaint("enroll", file, "--site", tagvouch_site.folder)
    assert tagvouch_site.tags() == []


@pytest.mark.virtual_reader({"tag": [{"epc": PUMP, "key": KEY}], "reader": {"personality": "fx"}})
def test_verdicts_follow_the_registry(tagvouch_site, virtual_reader):
    def verdict():
        return next(tagvouch.verify(virtual_reader.address, site=tagvouch_site)).verdict

    assert verdict() == "unknown"
    tagvouch_site.enroll([NewTag(PUMP, key=bytes(16))])
    assert verdict() == "counterfeit"
    with pytest.raises(tagvouch.InputError):
        tagvouch_site.enroll([NewTag(PUMP, key=KEY)])
    assert tagvouch_site.enroll([NewTag(PUMP, key=KEY)], replace=True).replaced == 1
    assert verdict() == "genuine"
    assert tagvouch_site.revoke(PUMP) == 1
    assert verdict() == "revoked"
    assert tagvouch_site.reinstate(PUMP) == 1
    assert verdict() == "genuine"


@pytest.mark.parametrize("key", [KEY + "Z", KEY[:-2], KEY * 3])
def test_a_bad_row_is_named_and_its_key_is_not_shown(tagvouch_site, key):
    tags = [NewTag(PLAIN), NewTag(PUMP, key=key)]
    with pytest.raises(tagvouch.InputError, match=r" 2\b.*key") as raised:
        tagvouch_site.enroll(iter(tags))
    assert KEY[:8] not in f"{raised.value} {tags}"
    assert tagvouch_site.tags() == []


def test_the_history_is_searched_and_a_revocation_has_its_reason(site):
    command = [sys.executable, "-m", "tagvouch", "--site", site, "console", "dock=virtual:"]
    with subprocess.Popen([*command, "--listen", "127.0.0.1:0"]) as console:
        try:
            deadline = time.monotonic() + 60
            while len(site.history(verdict=["genuine", Verdict.COUNTERFEIT])) < 8:
                assert time.monotonic() < deadline
                time.sleep(0.1)
        finally:
            console.terminate()
    [pump] = site.history(PUMP, reader="dock", since=timedelta(hours=1), until=date(2999, 1, 1))
    assert (pump.verdict, pump.label, pump.simulated) == (Verdict.GENUINE, "Pump 7", True)
    assert pump in site.history(since=pump.time) and pump not in site.history(until=pump.time)
    assert len(site.history(verdict="genuine", limit=2)) == 2
    with pytest.raises(tagvouch.InputError, match="since"):
        site.history(since="Tuesday")
    site.revoke(PUMP, reason="stolen")
    assert json_lines("--site", str(site.folder), "audit", "--json")[-1]["reason"] == "stolen"
