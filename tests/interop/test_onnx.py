"""ONNX's own table of types, which is newer than the header of ONNX Runtime."""

import tensorbuf as tb
from onnx import helper


def test_types_map_to_its_numbers():
    theirs = {
        helper.tensor_dtype_to_np_dtype(code).name: code for code in helper.get_all_tensor_dtypes()
    }
    theirs["string"] = theirs.pop("object")
    for dtype in tb.dtypes():
        assert dtype.to_foreign("onnx") == theirs.get(dtype), dtype
    for name, code in theirs.items():
        assert tb.DType.from_foreign(code, "onnx") == (name if name in tb.dtypes() else None)
