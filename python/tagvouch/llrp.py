"""LLRP messages, as dictionaries in the shape of `tagvouch llrp decode`'s JSON.

{"type": "ENABLE_ROSPEC", "version": 1, "id": 7, "data": {"ROSpecID": 1}}
"""

import json
import logging
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, TypeAlias

from . import _native
from ._errors import InputError

__all__ = ["Message", "decode", "encode", "to_xml"]

Message: TypeAlias = dict[str, Any]
_Messages: TypeAlias = Mapping[str, Any] | Iterable[Mapping[str, Any]] | str


def decode(source: bytes | str | PathLike[str], *, strict: bool = True) -> list[Message]:
    """The messages in binary, hex, pcap, pcapng, XML or JSON: the content, or a `pathlib.Path`.

    Those from a capture also have `packet`, `time`, `from` and `to`. Unless `strict`, a fault is
    logged, and decoding carries on where it can.
    """
    if isinstance(source, str):
        source = source.encode()
    elif not isinstance(source, PathLike):
        source = bytes(memoryview(source))
    messages, faults = _native.llrp_decode(source)
    if faults and strict:
        raise InputError(faults[0])
    for fault in faults:
        logging.getLogger("tagvouch").warning("%s", fault)
    return [(packet or {}) | json.loads(message) for message, packet in messages]


def encode(messages: _Messages) -> bytes:
    """The binary form of a message, of several, or of those in XML or JSON text."""
    return _native.llrp_encode(_as_text(messages))


def to_xml(messages: _Messages) -> str:
    """The same messages as one document, as the LLRP Toolkit writes it."""
    return _native.llrp_to_xml(_as_text(messages))


def _as_text(messages: _Messages) -> str:
    if isinstance(messages, str):
        return messages
    several = [messages] if isinstance(messages, Mapping) else messages
    return "\n".join(json.dumps(dict(message)) for message in several)
