from concurrent.futures import ThreadPoolExecutor

import pytest
import tensorbuf
from devices import PythonDevice, eventually
from library import Library
from opencl import OUT_OF_ORDER, Context, OpenCLDevice, Plugin


@pytest.fixture(scope="session")
def tb():
    """The package's own copy of the library, which the plugin finds loaded."""
    return Library(tensorbuf.library_path())


@pytest.fixture(scope="session")
def plugin(tb):
    return Plugin(tb)


@pytest.fixture(scope="session")
def context():
    return Context()


@pytest.fixture(scope="session")
def kernel(context):
    return context.build_kernel()


@pytest.fixture(params=["opencl", "opencl out of order", "python", "python asynchronous"])
def device(request, tb, plugin, context, kernel):
    if "python" in request.param:
        device = PythonDevice(tb, is_asynchronous="asynchronous" in request.param)
    else:
        properties = OUT_OF_ORDER if "out of order" in request.param else 0
        device = OpenCLDevice(tb, plugin, context, kernel, properties)
    yield device
    tb.release_all()
    assert eventually(lambda: "destroy" in device.steps and tb.LiveHandleCount() == 0)
    assert device.steps[-1] == "destroy"


@pytest.fixture
def threads():
    with ThreadPoolExecutor(8) as pool:
        yield pool
