import gc
import importlib.util

import pytest
import tensorbuf as tb

pytest.register_assert_rewrite("support")


def pytest_configure():
    if importlib.util.find_spec("openvino_telemetry"):
        raise pytest.UsageError("uninstall openvino-telemetry: it would report these tests' runs")


def pytest_collection_finish():
    # The runtimes' imports leave so many objects that each collection below would be slow.
    gc.freeze()


@pytest.fixture(autouse=True)
def nothing_is_left_live():
    before = tb.memory_stats()
    yield
    gc.collect()
    after = tb.memory_stats()
    # The counts fall when pytest lets go of an earlier failure's frames.
    assert after.live_handles <= before.live_handles, tb.live_handles()
    assert after.live_storages <= before.live_storages
