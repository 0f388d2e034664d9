"""Sites and enrolment."""

import logging
import os
import pathlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any, Literal, Self

from . import _native
from ._errors import InputError
from ._events import Verification, to_verification
from ._options import Hex, Path, as_hex
from ._verdict import Verdict

Moment = date | timedelta | str


@dataclass(frozen=True, slots=True)
class NewTag:
    """A tag to enrol, with the columns of an enrolment file."""

    epc: Hex
    scheme: str = field(default="aes-tam1", kw_only=True)
    key: Hex | None = field(default=None, kw_only=True, repr=False)
    """By default, derived from the site's master key."""
    tid: Hex | None = field(default=None, kw_only=True)
    label: str | None = field(default=None, kw_only=True)
    carrier: Literal["authenticate", "mailbox", "any"] | None = field(default=None, kw_only=True)
    revoked: bool = field(default=False, kw_only=True)


@dataclass(frozen=True, slots=True, kw_only=True)
class EnrolledTag:
    """A tag in the registry, without its key."""

    epc: str
    scheme: str
    carrier: str | None
    """`None` for the scheme's usual one."""
    tid: str | None
    label: str | None
    revoked: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Enrolled:
    """What an enrolment did, or in a dry run would do."""

    added: int
    replaced: int
    unchanged: int
    notes: list[str]
    """What its user should know, such as ignored columns."""


class Site:
    """The folder with one installation's certificates, keys and registry."""

    def __init__(self, folder: Path | None = None) -> None:
        """Opens a site: by default `$TAGVOUCH_SITE`, or else the user's own."""
        self._native = _native.Site(folder)

    @classmethod
    def init(cls, folder: Path | None = None, *, reader_hosts: str | Iterable[str] = ()) -> Self:
        """Makes a site. Its reader's certificate is valid for loopback and for `reader_hosts`."""
        hosts = [reader_hosts] if isinstance(reader_hosts, str) else list(reader_hosts)
        return cls(_native.Site.init(folder, hosts).folder)

    @property
    def folder(self) -> pathlib.Path:
        return self._native.folder

    def enroll(
        self,
        tags: Path | Iterable[NewTag],
        *,
        replace: bool = False,
        sheet: str | None = None,
        dry_run: bool = False,
        encoding: str | None = None,
        columns: Mapping[str, str] | None = None,
        scheme: str | None = None,
    ) -> Enrolled:
        """Enrols all of these tags or, if any is bad, none.

        `tags` is a CSV, TSV or xlsx file, `virtual:[SCENARIO]`, or the tags themselves. Without
        `replace`, a tag that is enrolled already with other values is bad. `encoding` is the WHATWG
        label of a text file that has no byte-order mark and is not UTF-8, such as `windows-1252`.
        `columns` gives the file's own headings, as in `{"epc": "Tag ID"}`, and `scheme` that of
        rows which name none.
        """
        headings = [f"{column}={heading}" for column, heading in (columns or {}).items()]
        of_files = {"sheet": sheet, "encoding": encoding, "scheme": scheme}
        if isinstance(tags, str | os.PathLike):
            options = {"replace": replace, "dry_run": dry_run, "columns": headings or None}
            counts = self._native.enroll_file(tags, {**of_files, **options})
        elif dry_run or headings or any(value is not None for value in of_files.values()):
            raise InputError(
                "dry_run, columns, scheme, sheet and encoding: they are for files only"
            )
        else:
            counts = self._native.enroll_rows(map(_row, tags), replace)
        added, replaced, unchanged, notes = counts
        return Enrolled(added=added, replaced=replaced, unchanged=unchanged, notes=notes)

    def tags(self) -> list[EnrolledTag]:
        """The enrolled tags, in the order of their EPCs."""
        return [
            EnrolledTag(epc=epc, scheme=scheme, carrier=via, tid=tid, label=label, revoked=revoked)
            for epc, scheme, via, tid, label, revoked in self._native.tags()
        ]

    def revoke(self, *epcs: Hex, reason: str | None = None) -> int:
        """Withdraws tags, and returns how many. Running gateways notice at their next read."""
        return self._native.set_revoked([as_hex(epc) for epc in epcs], True, reason)

    def reinstate(self, *epcs: Hex, reason: str | None = None) -> int:
        """Undoes a revocation."""
        return self._native.set_revoked([as_hex(epc) for epc in epcs], False, reason)

    def history(
        self,
        epc: Hex | None = None,
        *,
        verdict: Verdict | str | Iterable[Verdict | str] | None = None,
        reader: str | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
        limit: int | None = None,
    ) -> list[Verification]:
        """The verdicts that `serve` and `console` have given, newest first.

        A `timedelta` counts back from now. A date or a time without a zone is local, and a date in
        `until` is included whole. Text is read as the command reads it.
        """
        names = [verdict] if isinstance(verdict, str) else verdict
        events, damaged = self._native.history(
            {
                "epc": None if epc is None else as_hex(epc),
                "verdict": None if names is None else [str(name) for name in names],
                "reader": reader,
                "since": _moment(since),
                "until": _moment(until),
                "limit": limit,
            }
        )
        for path in damaged:
            logging.getLogger("tagvouch").warning("%s is damaged, so some may be missing", path)
        return [to_verification((fields, None)) for fields in events]

    def __fspath__(self) -> str:
        return str(self.folder)

    def __reduce__(self) -> tuple[type[Self], tuple[pathlib.Path]]:
        return type(self), (self.folder,)

    def __repr__(self) -> str:
        return f"tagvouch.Site({str(self.folder)!r})"


def _row(tag: NewTag) -> dict[str, Any]:
    if not isinstance(tag, NewTag):
        raise TypeError(f"tags: expected a NewTag, not {type(tag).__name__}")
    row = {"scheme": tag.scheme, "label": tag.label, "carrier": tag.carrier, "revoked": tag.revoked}
    binary = {"epc": tag.epc, "key": tag.key, "tid": tag.tid}
    return row | {name: as_hex(value) for name, value in binary.items() if value is not None}


def _moment(moment: Moment | None) -> str | None:
    if isinstance(moment, timedelta):
        return str(moment.total_seconds())
    return moment.isoformat() if isinstance(moment, date) else moment
