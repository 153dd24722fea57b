import numpy as np
import pytest

from geostyle.errors import GeoStyleError
from resources.storage.atomic import replacing
from resources.storage.table_store import FORMAT, Store


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "format.json").write_text(f'{{"format": {FORMAT + 1}}}')
    with pytest.raises(GeoStyleError, match="newer GeoStyle"):
        Store(tmp_path)


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(OSError, match="full"), replacing(tmp_path / "a") as draft:
        draft.write_text("half")
        raise OSError("full")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "old")]


def test_the_cache_keeps_what_came_before_a_fault(tmp_path):
    def results():
        yield from [(-(2**63), np.float16([1, 2]).tobytes()), (5, "unreadable")]
        raise RuntimeError

    cache, keys = Store(tmp_path).cache("test"), np.array([-(2**63), 5, 2**63 - 1])
    with pytest.raises(RuntimeError):
        cache.save(results())
    assert cache.missing(keys).tolist() == [2**63 - 1]
    assert cache.reasons(keys) == {5: "unreadable"}
    assert cache.vectors(keys[[0, 0]]).tolist() == [[1, 2], [1, 2]]
    assert cache.keep(keys[:1]) == 1
    assert cache.missing(keys).tolist() == [5, 2**63 - 1]
