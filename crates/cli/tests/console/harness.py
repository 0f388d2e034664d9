"""Runs the built binary, and talks to its console."""

import http.client
import json
import os
import re
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode, urlsplit

# Not a speed target: only the time after which a hang becomes a failure.
PATIENCE = 60
PUMP = "3066C4409047E140075BCD15"
MARKUP = "<img src=x onerror=alert(1)>"


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "still waiting"
        time.sleep(0.1)
    return value


class Home:
    """A working folder with a site in it."""

    def __init__(self, folder, init="init"):
        self.folder = folder
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("TAGVOUCH_")}
        self.env["TAGVOUCH_SITE"] = str(folder / "site")
        if init:
            self.run(init)

    def start(self, arguments, **pipes):
        command = [os.environ["TAGVOUCH_BINARY"], *arguments.split()]
        return subprocess.Popen(command, cwd=self.folder, env=self.env, text=True, **pipes)

    def run(self, arguments):
        process = self.start(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        stdout, stderr = process.communicate(timeout=PATIENCE)
        assert process.returncode == 0, stderr
        return stdout

    @contextmanager
    def serve(self, text, what):
        """A service with this file, and a client of the port that it announces for `what`."""
        (self.folder / "serve.toml").write_text(text)
        log = self.folder / "serve.log"
        with log.open("w") as output:
            process = self.start("serve serve.toml", stdout=output, stderr=output)

        def announced():
            assert process.poll() is None, log.read_text()
            return re.search(rf"for {what}, listening on (\S+)\n", log.read_text())

        try:
            yield Port(until(announced)[1], process)
            if process.poll() is None:
                process.send_signal(signal.SIGINT)
                assert process.wait(PATIENCE) == 0, log.read_text()
        finally:
            process.kill()
            process.wait()

    def history(self, arguments=""):
        """The oldest first."""
        lines = self.run(f"history {arguments} --json").splitlines()
        return [json.loads(line) for line in reversed(lines)]

    @contextmanager
    def console(self, arguments, tls=None):
        """A console, which must stop cleanly, and must never have printed its token."""
        log = self.folder / "console.log"
        with log.open("w") as output:
            process = self.start(arguments, stdout=output, stderr=output)

        def announced():
            text = log.read_text()
            assert process.poll() is None, text
            url = re.search(r"(?:url=|Open )(http\S+)\n", text)
            file = re.search(r"(?:token_file=|token is in )(\S+)\s", text)
            return url and file and Console(url[1], self.folder / Path(file[1]), tls)

        try:
            console = until(announced)
            yield console
            process.send_signal(signal.SIGINT)
            assert process.wait(PATIENCE) == 0, log.read_text()
            assert console.token not in log.read_text()
        finally:
            process.kill()
            process.wait()


class Port:
    """The verifier API or the tap page."""

    def __init__(self, url, process):
        self.url, self.process = url, process

    def call(self, path, body=None, method=None, **headers):
        """The status, and the body as JSON if it is that."""
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=PATIENCE)
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        body = json.dumps(body) if isinstance(body, dict) else body
        connection.request(method or ("GET" if body is None else "POST"), path, body, headers)
        reply = connection.getresponse()
        text = reply.read().decode()
        is_json = reply.getheader("Content-Type") == "application/json"
        return reply.status, json.loads(text) if is_json else text


class Console:
    def __init__(self, link, token_file, tls):
        self.link, self.url, self.port = link, link.split("#")[0], urlsplit(link).port
        self.token, self.tls = token_file.read_text().strip(), tls
        self.tls_host = "localhost"

    def connect(self):
        if self.tls:
            return http.client.HTTPSConnection(
                self.tls_host, self.port, timeout=PATIENCE, context=self.tls
            )
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)

    def request(self, method, path, body=None, headers=(), **query):
        """A header whose value is None is left out."""
        headers = {"Authorization": f"Bearer {self.token}", **dict(headers)}
        connection = self.connect()
        connection.request(
            method,
            path + (f"?{urlencode(query)}" if query else ""),
            json.dumps(body) if isinstance(body, dict) else body,
            {name: value for name, value in headers.items() if value is not None},
        )
        return connection.getresponse()

    def get(self, route, **query):
        response = self.request("GET", f"/api/v1{route}", **query)
        assert response.status == 200, response.read()
        return json.load(response)


def events(response):
    """The name, id and data of each server-sent event."""
    fields, deadline = {}, time.monotonic() + PATIENCE
    for line in response:
        assert time.monotonic() < deadline, "still waiting"
        if line.strip():
            name, value = line.decode().rstrip("\n").split(": ", 1)
            fields[name] = value
        else:
            yield fields["event"], fields["id"], json.loads(fields["data"])
