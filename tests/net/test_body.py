from larbin_py.net import body as bodies
from larbin_py.net.body import Body


def test_a_large_file_is_freed_in_steps_unless_it_is_kept_for_another_try(tmp_path, monkeypatch):
    monkeypatch.setattr(bodies, "_FREED_A_STEP", 100_000)
    (spool := tmp_path / "spool").mkdir()
    (kept := tmp_path / "partial").touch()
    spooled, partial = Body(spool), Body(spool, kept)
    for body in (spooled, partial):
        body.append(bytes(350_000))
        body.append(b"still in memory")
    assert [spooled.file.stat().st_size for _ in spooled.shrink()] == [250_000, 150_000, 50_000]
    assert not list(partial.shrink())
    assert partial.flush().stat().st_size == partial.size
