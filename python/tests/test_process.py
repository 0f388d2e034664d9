"""Signals, exits and forks, each in a process of its own."""

import os
import signal
import socket
import time

import pytest
import tagvouch
from support import PATIENCE, PUMP, assert_clean, command, script, started, until

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and fork")


def interrupt(process):
    assert process.stdout.readline() == "ready\n", process.stderr.read()
    time.sleep(0.3)
    process.send_signal(signal.SIGINT)
    _, errors = process.communicate(timeout=PATIENCE)
    assert errors.strip().endswith("KeyboardInterrupt"), errors


def succeeds_quietly(process):
    output, errors = process.communicate(timeout=PATIENCE)
    assert (process.returncode, errors) == (0, "")
    return output


WAITS = {
    "iterator": "list(tagvouch.inventory(address, filter='FFFF'))",
    "async": "asyncio.run(follow(tagvouch.inventory(address, filter='FFFF')))",
    "tag": "tagvouch.connect(address).tag('FFFF', timeout=3600)",
}


@pytest.mark.parametrize("wait", WAITS)
def test_ctrl_c_ends_a_wait_and_cleans_the_reader_up(wait, virtual_reader):
    source = f"""
        import asyncio, sys, tagvouch
        async def follow(tags):
            async for _ in tags: pass
        address = sys.argv[1]
        print("ready", flush=True)
        {WAITS[wait]}
    """
    with script(source, virtual_reader.address) as process:
        interrupt(process)
    assert_clean(virtual_reader)


def test_ctrl_c_ends_a_wait_for_a_greeting():
    source = """
        import sys, tagvouch
        print("ready", flush=True)
        tagvouch.connect(sys.argv[1])
    """
    with socket.create_server(("127.0.0.1", 0)) as mute:
        with script(source, f"llrp://127.0.0.1:{mute.getsockname()[1]}") as process:
            interrupt(process)


def test_ctrl_c_in_an_enrolment_enrols_nothing(tagvouch_site, tmp_path):
    file = tmp_path / "tags.csv"
    file.write_text("epc\n" + "".join(f"3034257BF7{serial:014X}\n" for serial in range(1_000_000)))
    source = """
        import sys, tagvouch
        print("ready", flush=True)
        tagvouch.Site(sys.argv[1]).enroll(sys.argv[2])
    """
    with script(source, tagvouch_site.folder, file) as process:
        interrupt(process)
    assert tagvouch_site.tags() == []


@pytest.mark.virtual_reader(tags=20, full_speed=True)
def test_exit_closes_what_is_still_open(virtual_reader):
    source = """
        import sys, threading, tagvouch
        kept = tagvouch.inventory(sys.argv[1])
        next(kept)
        own = tagvouch.VirtualReader(tags=0)
        waiting = tagvouch.inventory(own.address)
        threading.Thread(target=list, args=[waiting], daemon=True).start()
        reader = tagvouch.connect("virtual:")
    """
    with script(source, virtual_reader.address) as process:
        succeeds_quietly(process)
    assert_clean(virtual_reader)


def test_a_forked_child_works_alone_and_leaves_its_parent_be(tmp_path):
    source = """
        import os, sys, warnings, tagvouch
        warnings.filterwarnings("ignore", "This process.*is multi-threaded")
        os.chdir(sys.argv[1])
        tagvouch.Site.init("parent")
        virtual = tagvouch.VirtualReader(tags=1)
        tags = tagvouch.inventory(virtual.address)
        next(tags)
        for name in ("one", "two"):
            if (child := os.fork()) == 0:
                tagvouch.Site.init(name)
                next(tagvouch.inventory("virtual:"))
                try:
                    list(tags)
                except tagvouch.Error as error:
                    print(error)
                sys.exit()
            assert os.waitpid(child, 0)[1] == 0
        virtual.add_tag("ABCD")
        assert any(tag.epc == "ABCD" for tag in tags)
    """
    with script(source, tmp_path) as process:
        assert succeeds_quietly(process).count("opened before a fork") == 2
    keys = {(tmp_path / name / "site.key").read_bytes() for name in ("parent", "one", "two")}
    assert len(keys) == 3


def test_the_command_has_its_name_version_and_statuses(site):
    assert command("--version").stdout.decode().split() == ["tagvouch", tagvouch.__version__]
    assert b"Usage: tagvouch" in command("--nonsense", status=2).stderr
    command("llrp", "decode", "no-such-file", status=1)
    command("verify", "virtual:", "--site", site.folder, "--strict", "-d", "2s", status=3)
    message = b'{"type": "KEEPALIVE", "id": 1}'
    assert command("llrp", "encode", "-", input=message).stdout.hex() == "043e0000000a00000001"


def test_ctrl_c_reaches_the_command(virtual_reader):
    with started("tagvouch", "inventory", virtual_reader.address, "--filter", PUMP) as process:
        assert PUMP in process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=PATIENCE)[1]
        assert process.returncode == 0
    assert_clean(virtual_reader)


def test_ctrl_c_ends_a_command_that_has_no_handler(tmp_path):
    def open_once_it_is_read():
        try:
            return os.open(tmp_path / "pipe", os.O_WRONLY | os.O_NONBLOCK)
        except OSError:
            return None

    os.mkfifo(tmp_path / "pipe")
    with started("tagvouch", "llrp", "decode", tmp_path / "pipe") as process:
        pipe = until(open_once_it_is_read)
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == -signal.SIGINT
        os.close(pipe)
