"""A second process for a command, which gets ready for one job while the first does other work.

It writes no result, and all that it does can be done without it.
"""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from itertools import islice
from multiprocessing.connection import Connection
from pickle import PicklingError
from typing import Any, TypeVar

from lagwise.core.interrupts import STOPPING_SIGNALS

Result = TypeVar("Result")

_waiting: ContextVar[Connection | None] = ContextVar("waiting", default=None)


@contextmanager
def second_process(get_ready: Callable[[], object]) -> Iterator[None]:
    """A copy of this process calls `get_ready`, and takes the first job that is begun `beside`.

    It inherits open files, so it must come before any lock is taken. There is none on one core,
    or outside Linux, where system libraries do not bear a fork.
    """
    with ExitStack() as ending:
        if sys.platform == "linux" and len(os.sched_getaffinity(0)) > 1:
            with suppress(OSError):  # as at a limit on processes
                ending.callback(_waiting.reset, _waiting.set(_start(get_ready, ending)))
        yield


def _start(get_ready: Callable[[], object], ending: ExitStack) -> Connection:
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    ending.enter_context(ours)
    process = context.Process(target=_serve, args=(get_ready, theirs, ours), daemon=True)
    # The copy keeps them blocked: only the command may clean up and say that it was stopped.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOPPING_SIGNALS)
    try:
        with theirs:
            process.start()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    ending.callback(process.join)
    ending.callback(process.kill)
    return ours


def _serve(get_ready: Callable[[], object], link: Connection, other_end: Connection) -> None:
    other_end.close()  # or the link would outlive a command that is killed
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
    with suppress(Exception):  # the command meets the same error when it does the job itself
        get_ready()
        job, arguments = link.recv()
        for result in job(*arguments):
            link.send([result])
        link.send([])


def beside(job: Callable[..., Iterator[Result]], *arguments: Any) -> Iterator[Result]:
    """`job(*arguments)`, which begins at once if there is a `second_process`."""
    if (link := _waiting.get()) is None:
        return job(*arguments)
    _waiting.set(None)
    try:
        link.send((job, arguments))
    except (OSError, PicklingError, AttributeError, TypeError):  # pickle raises all but the first
        return job(*arguments)

    def results() -> Iterator[Result]:
        n_received = 0
        with suppress(EOFError, OSError):
            while result := link.recv():
                yield from result
                n_received += 1
            return
        yield from islice(job(*arguments), n_received, None)

    return results()
