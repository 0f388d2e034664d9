"""Tells whether an RFID tag is genuine, over a link that you can trust.

    for tag in tagvouch.verify("llrps://dock-1.example.com"):
        print(tag.epc, tag.verdict, tag.reason)

A reader is `llrps://host[:5085]`, `llrp://host[:5084]` or `virtual:[SCENARIO]`. News of readers
goes to the logger `tagvouch`.
"""

from . import _native, cost, epc, llrp
from ._card import Card
from ._errors import (
    CardError,
    Error,
    InputError,
    ReaderError,
    SiteError,
    TagError,
    TagNotFoundError,
)
from ._events import Verification, Visit
from ._line import Encoded, Identified
from ._native import TagRead
from ._options import LinkOptions, RadioOptions, RunOptions
from ._reader import Gpio, Reader, ReaderInfo, connect
from ._site import Enrolled, EnrolledTag, NewTag, Site
from ._stream import Stream, inventory, verify, visits
from ._tag import Tag
from ._verdict import Verdict
from ._virtual_reader import VirtualReader

__version__: str = _native.VERSION

__all__ = [
    "Card",
    "CardError",
    "Encoded",
    "Enrolled",
    "EnrolledTag",
    "Error",
    "Gpio",
    "Identified",
    "InputError",
    "LinkOptions",
    "NewTag",
    "RadioOptions",
    "Reader",
    "ReaderError",
    "ReaderInfo",
    "RunOptions",
    "Site",
    "SiteError",
    "Stream",
    "Tag",
    "TagError",
    "TagNotFoundError",
    "TagRead",
    "Verdict",
    "Verification",
    "VirtualReader",
    "Visit",
    "connect",
    "cost",
    "epc",
    "inventory",
    "llrp",
    "verify",
    "visits",
]
