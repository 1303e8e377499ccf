"""The count of queries keeps its size and its work bounded."""

from collections import Counter

from larbin_py.scope import query_traps


def test_many_busy_paths_are_not_sorted_again_for_each_link(monkeypatch):
    monkeypatch.setattr(query_traps, "COUNTED_PATHS", 200)
    sorts, most_common = [], Counter.most_common
    monkeypatch.setattr(
        Counter, "most_common", lambda counts: sorts.append(len(counts)) or most_common(counts)
    )
    traps = query_traps.QueryTraps(999)
    refused = []
    for path in range(1000):
        assert not any(traps.refuses(f"http://a.test/{path}?{query}", "", 1) for query in range(101))
        refused += [traps.refuses(f"http://a.test/busy?{path}-{query}", "", 1) for query in range(5)]
    assert refused == [False] * 999 + [True] * 4001
    assert 0 < len(sorts) <= 10
    assert max(sorts) == 200
