"""Single jobs on one reader."""

import json
import logging
from collections.abc import Generator, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self, Unpack

from . import _native
from ._lifetime import close_when_dropped
from ._line import Encoded, Identified, run_line
from ._options import Hex, LinkOptions, RadioOptions, Time, as_hex, need_confirmation
from ._site import Site
from ._tag import ProvisionedScheme, Tag
from .llrp import Message, _as_text


@dataclass(frozen=True, slots=True, kw_only=True)
class ReaderInfo:
    """What a reader is, and the state that it is in."""

    maker: str
    model: int
    firmware: str
    id: str | None
    """Its MAC address or EPC, in hex."""
    llrp_version: str
    tls_suite: str | None
    """`None` over plain TCP."""
    antennas: int
    connected_antennas: list[int]
    power_steps_dbm: list[float]
    modes: list[int]
    ro_specs: list[int]
    access_specs: list[int]


@dataclass(frozen=True, slots=True, kw_only=True)
class Gpio:
    """Whether each port is high. An input that is disabled has `None`."""

    inputs: dict[int, bool | None]
    outputs: dict[int, bool]


def connect(
    reader: str,
    *,
    llrp_version: Literal["1.0.1", "1.1", "2.0"] = "1.1",
    **options: Unpack[LinkOptions],
) -> "Reader":
    """Connects to one reader, for its settings and its tags' memory."""
    return Reader(_native.Connection(reader, {**options, "llrp_version": llrp_version}))


class Reader:
    """A connection to a reader. Threads may share it, and take turns."""

    def __init__(self, native: _native.Connection) -> None:
        """Not public: `connect` makes readers."""
        self._native = native
        close_when_dropped(self, native.close)
        for warning in native.warnings:
            logging.getLogger("tagvouch").warning("%s", warning)

    def tag(
        self,
        epc: Hex,
        *,
        tid: Hex | None = None,
        password: int | Site = 0,
        timeout: Time = 3,
        **radio: Unpack[RadioOptions],
    ) -> Tag:
        """Finds the one tag with this whole EPC.

        `tid` chooses among tags that share the EPC. `password` is its access password, or the site
        that provisioned it. `timeout` is how long to look for it, now and in each operation.
        """
        is_provisioned = isinstance(password, Site)
        if isinstance(password, Site):
            password, _ = _native.Tag.site_passwords(password._native, as_hex(epc), "")
        own = {"tid": tid if tid is None else as_hex(tid), "password": password, "timeout": timeout}
        return Tag(self, _native.Tag(self._native, as_hex(epc), {**radio, **own}), is_provisioned)

    def identify(self, *, duration: Time = 2, **radio: Unpack[RadioOptions]) -> list[Identified]:
        """Names each tag's chip, and the schemes that it supports through this reader."""
        return [Identified(**tag) for tag in self._native.identify({**radio, "duration": duration})]

    def encode(
        self,
        site: Site,
        *,
        gtin: str,
        prefix_length: int,
        scheme: ProvisionedScheme,
        count: int,
        filter: int = 1,
        first_serial: int = 1,
        blank: str | Iterable[str] | None = None,
        label: str | None = None,
        lock: bool = True,
        permanent: bool = False,
        plain_keys: bool = False,
        confirm: bool = False,
        pass_gpo: int | None = None,
        reject_gpo: int | None = None,
        pulse: Time = 0.05,
        timeout: Time = 0.25,
        wait: Time = 30,
        **radio: Unpack[RadioOptions],
    ) -> Generator[Encoded, None, None]:
        """Does what `tagvouch tag encode` does, until `count` tags are done.

        The line stands still between the tags that it yields, so take each one promptly.
        """
        options = {
            "gtin": gtin,
            "prefix_length": prefix_length,
            "scheme": scheme,
            "filter": filter,
            "first_serial": first_serial,
            "blank": blank,
            "label": label,
            "lock": lock,
            "permanent": permanent,
            "plain_keys": plain_keys,
            "confirm": confirm,
            "pass_gpo": pass_gpo,
            "reject_gpo": reject_gpo,
            "pulse": pulse,
            "timeout": timeout,
            "wait": wait,
        }
        line = _native.Line(self._native, site._native, {**radio, **options})
        return run_line(self, line, count)

    def info(self) -> ReaderInfo:
        """Asks the reader about itself, and changes nothing."""
        return ReaderInfo(**self._native.info())

    def gpio(self) -> Gpio:
        """The levels of its inputs and outputs."""
        inputs, outputs = self._native.gpio()
        return Gpio(inputs=dict(inputs), outputs=dict(outputs))

    def set_outputs(self, levels: Mapping[int, bool]) -> None:
        """Sets outputs high or low, as in `{1: True}`."""
        self._native.set_outputs([(port, bool(high)) for port, high in levels.items()])

    def enable_inputs(self, ports: Iterable[int]) -> None:
        """Enables inputs, without which some readers do not give their levels."""
        self._native.enable_inputs(list(ports))

    def reset(self, *, factory: bool = False, confirm: bool = False) -> None:
        """Deletes every spec and, with `factory` and `confirm`, resets the LLRP configuration."""
        if factory:
            need_confirmation("reset the reader's LLRP configuration", confirm)
        self._native.reset(factory)

    def request(self, message: Mapping[str, Any] | str) -> Message | None:
        """Sends one message in a form that `llrp.encode` takes, and returns its reply, if any."""
        reply = self._native.request(_as_text(message))
        return None if reply is None else json.loads(reply)

    def close(self) -> None:
        """Takes leave of the reader."""
        self._native.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<tagvouch.Reader {self._native.name!r}>"
