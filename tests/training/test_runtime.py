import os

from dinflow.training import runtime


def test_the_compile_cache_is_one_processors_own_and_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(runtime, "CPU_INFO", tmp_path / "cpuinfo")
    monkeypatch.setattr(runtime, "CACHE_BYTES", 25)
    caches = []
    for step, (flags, speed) in enumerate([("avx2", 1), ("avx2", 2), ("avx2 avx512f", 2), ("avx2", 3)]):
        monkeypatch.setattr(os, "environ", {})
        runtime.CPU_INFO.write_text(f"flags : {flags}\ncpu MHz : {speed}\n")
        runtime.start_tensorflow(tmp_path)
        caches.append(os.environ["TF_XLA_FLAGS"].split('"')[1])
        (file := tmp_path / caches[-1] / str(step)).write_bytes(bytes(10))
        os.utime(file, (step, step))
    assert caches[0] == caches[1] == caches[3] != caches[2]
    assert sorted(file.name for file in tmp_path.glob("compiled/*/*")) == ["1", "2", "3"]
