"""Chips in a field, and an encoding line."""

import logging
from collections.abc import Generator
from dataclasses import dataclass
from typing import Literal

from . import _native
from ._errors import Error


@dataclass(frozen=True, slots=True, kw_only=True)
class Identified:
    """A tag's chip, and what it can prove through one reader."""

    epc: str
    tid: str | None
    chip: str | None
    """Its name in scenarios, such as `ucode-dna`."""
    chip_title: str | None
    schemes: list[str]
    """The strongest first."""
    note: str | None
    """What keeps it from a stronger one."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Encoded:
    """The last word on one tag of an encoding line."""

    epc: str
    tid: str
    result: Literal["done", "rejected"]
    chip: str | None
    locked: bool
    reason: str | None
    """Why it was rejected."""


def run_line(_reader: object, line: _native.Line, count: int) -> Generator[Encoded, None, None]:
    """It holds the reader, whose connection closes when that is collected."""
    done, failure = 0, None
    try:
        while done < count:
            line.step(False)
            for tag in _news(line):
                done += tag.result == "done"
                yield tag
    except Error as error:
        failure = error
    finally:
        try:
            line.step(True)
        except Error as error:
            failure = failure or error
    yield from _news(line)
    if failure:
        raise failure


def _news(line: _native.Line) -> list[Encoded]:
    tags, remarks = line.take_news()
    for remark in remarks:
        logging.getLogger("tagvouch").warning("%s", remark)
    return [Encoded(**tag) for tag in tags]
