"""Mapping a function in threads, with a bounded number of results in memory."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

_MAX_THREADS = 16


def map_with_prefetch[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    buffer_size: int,
    thread_count: int | None = None,
) -> Iterator[Result]:
    """Yield `function(item)` in order, at most `buffer_size` items ahead of the consumer."""
    with ThreadPoolExecutor(thread_count or min(os.cpu_count() or 1, _MAX_THREADS)) as pool:
        yield from pool.map(function, items, buffersize=buffer_size)
