"""Reading and verifying tags, as iterators."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, Literal, Self, TypeVar, Unpack

from . import _native
from ._events import Verification, Visit, to_verification, to_visit
from ._lifetime import close_when_dropped
from ._native import TagRead
from ._options import Path, RunOptions, Time

if TYPE_CHECKING:
    from ._bell import Bell

_Event = TypeVar("_Event", covariant=True)
_log = logging.getLogger("tagvouch").log


def inventory(
    *readers: str,
    measurements: bool = False,
    rospec: Path | None = None,
    **options: Unpack[RunOptions],
) -> "Stream[TagRead]":
    """Yields each tag report of these readers, and reconnects to any that is lost.

    `measurements` asks Impinj and Zebra readers for TID, phase and Doppler. `rospec` is an XML or
    JSON file with a ROSpec to use in place of the radio options.
    """
    own = {"readers": readers or None, "measurements": measurements or None, "rospec": rospec}
    return Stream("inventory", {**options, **own}, None)


def visits(
    *readers: str,
    visit_gap: Time = 10,
    rospec: Path | None = None,
    **options: Unpack[RunOptions],
) -> "Stream[Visit]":
    """Yields each tag's arrival, and its departure once it has gone unseen for `visit_gap`."""
    own = {"readers": readers or None, "visit_gap": visit_gap, "rospec": rospec}
    return Stream("visits", {**options, **own}, to_visit)


def verify(
    *readers: str,
    carrier: Literal["auto", "authenticate", "zebra", "llrp2", "mailbox"] = "auto",
    retries: int = 3,
    visit_gap: Time = 10,
    challenge_lifetime: Time = 1,
    cost_profile: Path | None = None,
    sink: Path | Iterable[Path] | None = None,
    **options: Unpack[RunOptions],
) -> "Stream[Verification]":
    """Challenges the tags that these readers see, and yields a verdict on each, once a visit.

    A silent tag gets at least `retries` more tries before it is inconclusive. Each challenge lives
    for at least `challenge_lifetime`, which a slow link needs raised. With `cost_profile`, such as
    `gen2-dense`, each verdict has its cost on that rig. `sink` also delivers the verdicts to files or
    servers, as `--sink` does.
    """
    own = {"carrier": carrier, "retries": retries, "visit_gap": visit_gap}
    own["challenge_lifetime"] = challenge_lifetime
    arguments = {**options, **own, "readers": readers or None, "cost_profile": cost_profile}
    arguments["sink"] = sink
    return Stream("verify", arguments, to_verification)


class Stream(Generic[_Event]):
    """The events of a run that has started, for `for` or `async for`.

    Like a file, it keeps its place between loops, and is closed by `with`, by `close`, or when the
    last reference to it goes. If a reader never started or could not go on, the last step raises
    `ReaderError`.
    """

    def __init__(
        self, job: str, options: Mapping[str, Any], convert: Callable[[Any], _Event] | None
    ) -> None:
        """Not public: `inventory`, `visits` and `verify` make streams."""
        self._native = _native.Stream(job, dict(options))
        self._convert = convert
        self._ready: deque[Any] = deque()
        self._bell: Bell | None = None
        close_when_dropped(self, partial(_finish, self._native))

    @property
    def listening(self) -> str | None:
        """With `listen`, the address on which readers may dial in, with its real port."""
        return self._native.listening

    def stop(self) -> None:
        """Asks the readers to stop, from any thread. The loop ends after their last events."""
        self._native.stop()

    def close(self) -> None:
        """Stops, discards the remaining events, and returns when the readers are cleaned up."""
        _finish(self._native)
        self._ready.clear()

    async def aclose(self) -> None:
        """As `close`, without blocking the event loop."""
        self._ready.clear()
        if self._native.abandon():
            await self._fill_async()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> _Event:
        while True:
            try:
                event = self._ready.popleft()
            except IndexError:
                pass
            else:
                return event if self._convert is None else self._convert(event)
            filled = self._native.fill(self._ready, _log)
            if filled is None:
                raise StopIteration
            if not filled:
                self._native.wait()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> _Event:
        # An event is taken only after the last `await`, so a cancellation loses none.
        while not self._ready:
            if not await self._fill_async():
                raise StopAsyncIteration
        # Not through `__next__`: a second call for each event shows in a flood.
        event = self._ready.popleft()
        return event if self._convert is None else self._convert(event)

    async def _fill_async(self) -> bool:
        """Waits for events, and says whether there are any."""
        if self._bell is None:
            # Importing asyncio takes longer than the rest of the package together.
            from ._bell import Bell

            self._bell = Bell(self._native)
        async with self._bell.turn():
            while not self._ready and self._native.fill(self._ready, _log) is not None:
                if not self._ready:
                    await self._bell.rung()
        return bool(self._ready)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()


def _finish(stream: _native.Stream) -> None:
    if stream.abandon():
        stream.wait()
