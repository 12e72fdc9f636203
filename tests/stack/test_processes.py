import os
import signal
import time

import psutil
import pytest

from dinflow.core.errors import DinflowError
from dinflow.stack.processes import supervised

LEAVES_AN_ORPHAN = """
import subprocess
print(subprocess.Popen(["sleep", "60"], process_group=0, stdout=subprocess.DEVNULL).pid)
raise SystemExit(3)
"""


def test_a_server_that_dies_is_reported_and_its_orphans_are_stopped(tmp_path):
    (tmp_path / "crashing.py").write_text(LEAVES_AN_ORPHAN)
    with supervised(tmp_path) as processes:
        server = processes.start("server", ["crashing"], os.environ | {"PYTHONPATH": str(tmp_path)}, pipe=True)
        orphan = psutil.Process(int(server.communicate()[0]))
        with pytest.raises(DinflowError, match=r"server stopped with status 3\. See .*server\.log"):
            processes.check()
        assert orphan.status() != psutil.STATUS_ZOMBIE
    try:
        assert orphan.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        assert not orphan.is_running()


@pytest.mark.parametrize("request_to_stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_block_and_its_processes(tmp_path, request_to_stop):
    (tmp_path / "sleeping.py").write_text("import time; time.sleep(60)")
    handler = signal.getsignal(request_to_stop)
    with pytest.raises(KeyboardInterrupt), supervised(tmp_path) as processes:
        server = processes.start("server", ["sleeping"], os.environ | {"PYTHONPATH": str(tmp_path)})
        signal.raise_signal(request_to_stop)
        time.sleep(5)
    assert server.returncode == -signal.SIGTERM
    assert signal.getsignal(request_to_stop) == handler
