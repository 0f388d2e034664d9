"""What a proof costs in time and energy."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict, Unpack

from . import _native
from ._options import Path, Time
from ._verdict import Verdict

__all__ = ["Cost", "Ranked", "Ranking", "RigOptions", "Term", "compare", "estimate"]


class RigOptions(TypedDict, total=False):
    """What schemes are priced on."""

    profile: Path | None
    """A built-in profile or a TOML file."""
    carrier: Literal["authenticate", "mailbox"] | None
    """How the messages travel. By default, the profile's first carrier."""
    engine: Literal["native", "avr", "marc4"] | None
    """What computes on the tag. `native`, the default, takes the profile's times."""
    khz: float | None
    """The engine's clock."""
    enrolled: int | None
    """How many tags the back end must tell apart. By default, those in the field."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Term:
    """One thing that takes time."""

    ms: float
    source: str
    """`published`, `modelled`, `simulated` or `measured`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Cost:
    """What one run costs."""

    profile: str
    carrier: str
    exchange_ms: float
    """Moving the bare messages."""
    total_ms: float
    """The exchange and the tag's computing, as Chiew et al. count."""
    full_ms: float
    """Every term. Plan with this one."""
    source: str
    extrapolated: bool
    """Whether the profile's figures were continued past their end."""
    terms: dict[str, Term] = field(hash=False)
    cycles: int | None = None
    energy_uj: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Ranked:
    """One scheme in a ranking."""

    scheme: str
    proves: Verdict
    hides_identity: bool
    cost: Cost
    most_tags: int
    """How many tags the window holds at that cost."""
    expires: bool
    """Whether an answer takes longer than the scheme lets a challenge live."""
    fits: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Ranking:
    """Schemes in order of their cost."""

    ranked: list[Ranked]
    best: Ranked | None
    """The fastest that fits and proves a tag genuine."""
    left_out: dict[str, str]
    """The schemes that have no price on this rig, and why."""
    csv: str = field(repr=False)
    svg: str = field(repr=False)
    """A stacked bar for each scheme, which a notebook shows."""

    def _repr_svg_(self) -> str:
        return self.svg


def estimate(scheme: str, **rig: Unpack[RigOptions]) -> Cost:
    """Runs a scheme, such as `aes-tam1` or the generic `tao-aes128-8`, and prices the run."""
    return _cost(_native.cost_estimate(scheme, dict(rig)))


def compare(
    *,
    tags: int,
    window: Time,
    foreign: int = 0,
    tid: bool = True,
    schemes: Iterable[str] | None = None,
    **rig: Unpack[RigOptions],
) -> Ranking:
    """Ranks schemes, by default all, for `tags` tags that are in the field for `window`.

    `foreign` tags that are not ours stand beside them. `tid` says whether TIDs are enrolled.
    """
    field = {"tags": tags, "window": window, "foreign": foreign, "tid": tid}
    fields = _native.cost_compare({**rig, **field, "schemes": schemes})
    fields["ranked"] = [_ranked(ranked) for ranked in fields["ranked"]]
    fields["best"] = fields["best"] and _ranked(fields["best"])
    return Ranking(**fields)


def _cost(fields: dict[str, Any]) -> Cost:
    fields["terms"] = {name: Term(**term) for name, term in fields["terms"].items()}
    return Cost(**fields)


def _ranked(fields: dict[str, Any]) -> Ranked:
    fields.update(proves=Verdict(fields["proves"]), cost=_cost(fields["cost"]))
    return Ranked(**fields)
