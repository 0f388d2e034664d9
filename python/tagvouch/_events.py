"""Verdicts and visits, with the fields of the command's JSON."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any, Literal

from ._verdict import Verdict
from .cost import Cost, _cost


@dataclass(frozen=True, slots=True, kw_only=True)
class Verification:
    """A verdict on one tag at one reader."""

    id: str
    """A UUID that is this event's alone."""
    time: datetime
    reader: str
    antenna: int | None
    rssi_dbm: float | None
    epc: str
    uri: str | None
    label: str | None
    scheme: str | None
    verdict: Verdict
    reason: str
    """Why, in an operator's words. The wording may change; act on the verdict."""
    tid: str | None = None
    simulated: bool = False
    """Whether a `virtual:` reader or card stood in for a real one."""
    cost: Cost | None = None
    """With `cost_profile`, what the run cost, if that profile can price it."""
    afi: int | None = None
    """The application family, if the tag marks its EPC as an ISO identifier."""
    two_places: dict[str, str] | None = None
    """On that alarm: `place`, `other_place`, `other_reader` and `other_time`."""

    def to_dict(self) -> dict[str, Any]:
        """The object that `tagvouch verify --json` prints."""
        fields = asdict(self) | {"time": _text(self.time), "verdict": self.verdict.value}
        for optional in ("tid", "cost", "afi", "two_places"):
            if fields[optional] is None:
                del fields[optional]
        if not self.simulated:
            del fields["simulated"]
        return fields


@dataclass(frozen=True, slots=True, kw_only=True)
class Visit:
    """A tag's arrival at a reader, or its departure."""

    time: datetime
    """When it was last read."""
    event: Literal["arrive", "depart"]
    reader: str
    antenna: int | None
    rssi_dbm: float | None
    epc: str
    uri: str | None
    count: int
    """How often it has been read in this visit."""
    first_seen: datetime
    afi: int | None = None
    """The application family, if the tag marks its EPC as an ISO identifier."""

    def to_dict(self) -> dict[str, Any]:
        """The object that `tagvouch inventory --events --json` prints."""
        fields = asdict(self) | {"time": _text(self.time), "first_seen": _text(self.first_seen)}
        if self.afi is None:
            del fields["afi"]
        return fields


def to_verification(parts: tuple[dict[str, Any], dict[str, Any] | None]) -> Verification:
    fields, cost = parts
    fields["time"] = datetime.fromisoformat(fields["time"])
    fields["verdict"] = Verdict(fields["verdict"])
    return Verification(**fields, cost=None if cost is None else _cost(cost))


def to_visit(fields: dict[str, Any]) -> Visit:
    for name in ("time", "first_seen"):
        fields[name] = datetime.fromisoformat(fields[name])
    return Visit(**fields)


def _text(time: datetime) -> str:
    return time.isoformat(timespec="microseconds").replace("+00:00", "Z")
