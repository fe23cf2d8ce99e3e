"""Opening file objects, which are asked only for the header and the tensors that are wanted."""

import gc
import http.client
import http.server
import io
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorbuf as tb

ARRAYS = {f"layer.{n}": np.full((256, 256), n, "float32") for n in range(40)}
TENSOR_BYTES = 256 * 256 * 4


class Server(http.server.ThreadingHTTPServer):
    data = b""
    sent = requests = 0


class Ranges(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        body = self.server.data[first : last + 1]
        self.server.sent += len(body)
        self.server.requests += 1
        self.send_response(206)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Remote:
    """Only what `open` needs, as fsspec's files have it with no cache."""

    def __init__(self, server):
        self.server, self.position = server, 0

    def seek(self, offset, whence=0):
        self.position = offset + (len(self.server.data) if whence else 0)

    def tell(self):
        return self.position

    def read(self, size):
        connection = http.client.HTTPConnection(*self.server.server_address)
        connection.request(
            "GET", "/", headers={"Range": f"bytes={self.position}-{self.position + size - 1}"}
        )
        body = connection.getresponse().read()
        connection.close()
        self.position += len(body)
        return body


@pytest.fixture
def server():
    with Server(("127.0.0.1", 0), Ranges) as serving:
        thread = threading.Thread(target=serving.serve_forever, args=(0.01,))
        thread.start()
        yield serving
        serving.shutdown()
        thread.join()


@pytest.fixture
def contents(tmp_path, pytorch_files, models):
    def make(format):
        if format == "pt":
            return pytorch_files.archive(ARRAYS)
        if format == "old.pt":
            return pytorch_files.legacy(ARRAYS)
        if format == "tflite":
            return models.of_tensors(
                *(
                    {
                        "name": name,
                        "shape": [256, 256],
                        "type": models.FLOAT32,
                        "data": array.tobytes(),
                    }
                    for name, array in ARRAYS.items()
                )
            )
        tb.save(tmp_path / f"a.{format}", ARRAYS)
        return (tmp_path / f"a.{format}").read_bytes()

    return make


# In the last three, something of the header lies before each tensor.
@pytest.mark.parametrize(
    ("format", "header_bytes"),
    [
        ("safetensors", 16384),
        ("gguf", 16384),
        ("pt", 131072),
        ("npz", 524288),
        ("old.pt", 524288),
        ("tflite", 524288),
    ],
)
def test_only_what_is_asked_for_is_fetched(server, contents, format, header_bytes):
    server.data = contents(format)
    with tb.open(Remote(server)) as file:
        assert {name: file.info(name).shape for name in file} == dict.fromkeys(ARRAYS, (256, 256))
        assert server.sent <= header_bytes
        server.sent = server.requests = 0
        assert np.array_equal(file["layer.7"], ARRAYS["layer.7"])
        assert TENSOR_BYTES <= server.sent < TENSOR_BYTES + 1024
        assert server.requests <= 2
        assert file["layer.8"].address % 64 == 0


def test_threads_share_one_file_that_gives_a_little_at_a_time(contents):
    class Trickle(io.BytesIO):
        def read(self, size):
            return super().read(min(size, 10_000))

    with tb.open(Trickle(contents("safetensors"))) as file, ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda name: np.array_equal(file[name], ARRAYS[name]), ARRAYS))


def test_the_file_object_is_kept_only_as_long_as_the_file(contents):
    stream = io.BytesIO(contents("pt"))
    alive = weakref.ref(stream)
    file = tb.open(stream)
    del stream
    tensor = file["layer.1"]
    assert alive() is not None
    file.close()
    gc.collect()
    assert alive() is None
    assert np.array_equal(tensor, ARRAYS["layer.1"])


def test_in_memory_needs_the_file_object_no_longer(contents):
    with io.BytesIO(contents("pt")) as stream:
        file = tb.open(stream, in_memory=True)
    assert np.array_equal(file["layer.3"], ARRAYS["layer.3"])


def test_failures_name_the_file_and_the_cause(tmp_path, contents):
    data = contents("safetensors")
    with (tmp_path / "a.safetensors").open("rb") as stream:
        file = tb.open(stream)
    with pytest.raises(OSError, match=r"a\.safetensors.*layer\.1.*closed file"):
        file["layer.1"]
    stream = io.BytesIO(data)
    file = tb.open(stream)
    stream.truncate(10_000)
    with pytest.raises(OSError, match="bytes early"):
        file["layer.9"]
    with pytest.raises(ValueError, match="cut off"):
        tb.open(io.BytesIO(data[:-1]))
    with pytest.raises(ValueError, match="empty"):
        tb.open(io.BytesIO())
    with pytest.raises(TypeError, match="'rb'"):
        tb.open(io.StringIO("x"))
    with pytest.raises(ValueError, match="cannot be mapped"):
        tb.open(io.BytesIO(data), copy_on_write=True)
