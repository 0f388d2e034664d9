import json
import socket
import subprocess
import sys
import textwrap
import time
from contextlib import contextmanager
from pathlib import Path

import tagvouch

ROOT = Path(__file__).parents[2]
PATIENCE = 60
PUMP = "3066C4409047E140075BCD15"
PLAIN = "3034257BF7194E4000001A85"


def command(*arguments, status=0, input=None):
    done = subprocess.run(
        ["tagvouch", *map(str, arguments)], capture_output=True, timeout=PATIENCE, input=input
    )
    assert done.returncode == status, done.stderr.decode()
    return done


def json_lines(*arguments):
    return [json.loads(line) for line in command(*arguments).stdout.splitlines()]


def complaint(*arguments, status=1):
    """The message with which the command fails."""
    return command(*arguments, status=status).stderr.decode().rpartition("error: ")[2].strip()


@contextmanager
def started(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    with subprocess.Popen(list(map(str, arguments)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


def script(source, *arguments):
    return started(sys.executable, "-W", "error", "-c", textwrap.dedent(source), *arguments)


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def assert_clean(virtual):
    """The reader takes a new client at the first attempt, and has no specs left on it."""
    with tagvouch.connect(virtual.address) as reader:
        info = reader.info()
    assert (info.ro_specs, info.access_specs) == ([], [])


@contextmanager
def refusing_address():
    """A loopback port that is ours, on which nobody listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"llrp://127.0.0.1:{reserved.getsockname()[1]}"
