"""Hashes that are the same in every process and release, for keys and fingerprints."""

import hashlib
import json

import numpy as np

from geostyle.core.arrays import IntArray


def digest(*parts: object) -> str:
    """A hash of plain data: whatever JSON can hold, and anything else by its `str`."""
    return bytes_digest(json.dumps(parts, sort_keys=True, default=str).encode())


def bytes_digest(data: bytes | memoryview) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def bytes_key(data: bytes) -> int:
    """A signed 64-bit hash."""
    return int.from_bytes(hashlib.sha256(data).digest()[:8], "little", signed=True)


def row_keys(rows: IntArray) -> IntArray:
    """A signed 64-bit hash of each row of integers, by rounds of SplitMix64."""
    state = np.zeros(len(rows), np.uint64)
    for column in rows.astype(np.int64).view(np.uint64).T:
        state = (state ^ column) + np.uint64(0x9E3779B97F4A7C15)
        state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        state ^= state >> np.uint64(31)
    return state.view(np.int64)
