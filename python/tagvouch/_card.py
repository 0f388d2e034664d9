"""NFC cards: their keys, sealed records and links."""

import os
from collections.abc import Iterable
from typing import Any

from . import _native
from ._events import Verification, to_verification
from ._options import Path, Time


class Card:
    """Whichever card is on a reader.

    Each call is one transaction, and a card that is pulled away keeps its old values or its new.
    """

    def __init__(
        self,
        reader: str | None = None,
        *,
        site: Path | None = None,
        passphrase: str | None = None,
        keys: Path | Iterable[Path] | None = None,
        wait: Time = 0,
        dialect: str | None = None,
        desfire_key: bytes | None = None,
    ) -> None:
        """`reader` is part of a PC/SC reader's name or `virtual:FILE`; by default, the one in use.

        A new card is sealed with `passphrase` if there is one, and otherwise with the site's key.
        `keys` are files with its sector keys. Each call waits up to `wait` for a card.
        `desfire_key` is the master key of a DESFire that needs it to add or delete an application.
        """
        secrets = {"site": site, "passphrase": passphrase, "keys": keys, "desfire_key": desfire_key}
        self._native = _native.Card({"reader": reader, "wait": wait, "dialect": dialect, **secrets})

    @staticmethod
    def readers() -> list[str]:
        """The names of the PC/SC readers."""
        return _native.Card.readers()

    @staticmethod
    def new_virtual(file: Path, kind: str = "classic-1k") -> str:
        """Makes a blank virtual card, such as an `ntag215`, and returns the name of its reader."""
        _native.Card.make_blank(file, kind)
        return f"virtual:{os.path.abspath(file)}"

    def put(self, name: str, value: bytes | str, *, overwrite: bool = False) -> int:
        """Stores a value, and returns how many bytes are free.

        `overwrite` erases all else, which an enrolled card must pass for. An empty value does not
        replace one that is there: `remove` deletes it.
        """
        data = value.encode() if isinstance(value, str) else bytes(memoryview(value))
        return self._native.put(name, data, overwrite)

    def get(self, name: str) -> bytes | None:
        """The value with this name, if there is one."""
        return self._native.get(name)

    def sizes(self) -> dict[str, int]:
        """Each value's name and length."""
        return self._native.sizes()

    def remove(self, name: str) -> int:
        """Removes a value, and returns how many bytes are free."""
        return self._native.remove(name)

    def enroll(
        self, label: str | None = None, *, replace: bool = False, overwrite: bool = False
    ) -> None:
        """Enrols the card at the site, which from then on refuses an earlier image of it.

        `replace` accepts a card that was rolled back, and `overwrite` erases whatever it holds.
        """
        self._native.enroll(label, replace, overwrite)

    def verify(self, *, advance: bool = False) -> Verification:
        """The site's verdict and its cost. Only a provisioned card can be `genuine`.

        On any other, `advance` outdates every copy made so far.
        """
        return to_verification(self._native.verify(advance))

    def provision(
        self,
        label: str | None = None,
        *,
        url: str | None = None,
        lrp: bool = False,
        random_uid: bool = False,
    ) -> str:
        """Gives the card keys of its own from the site, enrols it, and returns its UID.

        After a pull, call it again. On an NTAG 424 DNA `url` sets up taps, and `lrp` and
        `random_uid` switch those on for good.
        """
        return self._native.provision(url, label, lrp, random_uid)

    def reset(self) -> None:
        """Erases the card's records and link, and gives it the factory's keys again."""
        self._native.reset()

    def signed_chip(self) -> str | None:
        """The chip that NXP's originality signature names, if it is valid. Copies can show it."""
        return self._native.signed_chip()

    def tap(self) -> str:
        """The link that a phone would open."""
        return self._native.tap()

    def read_ndef(self) -> list[dict[str, Any]]:
        """The records that a phone would find, as `card ndef read --json` prints them."""
        return self._native.read_ndef()

    def write_ndef(
        self,
        *,
        url: str | None = None,
        text: str | None = None,
        language: str = "en",
        overwrite: bool = False,
    ) -> None:
        """Replaces the card's message. `overwrite` lets it destroy data that is in the way."""
        self._native.write_ndef(url, text, language, overwrite)
