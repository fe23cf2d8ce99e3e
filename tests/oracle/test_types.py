"""What the library says of each element type, against NumPy and ml_dtypes."""

import itertools

from library import constant
from reference import BOOL, COMPLEX, FLOATS, INTEGERS


def test_each_type_has_its_family(tb):
    signed = [dtype for dtype in INTEGERS if dtype.name.startswith("int")]
    members = {"BOOL": [BOOL], "UNSIGNED": INTEGERS, "SIGNED": signed}
    members |= {"FLOAT": FLOATS, "COMPLEX": COMPLEX}
    families = {dtype.name: family for family, dtypes in members.items() for dtype in dtypes}
    families |= {"string": "STRING", "resource": "OPAQUE", "variant": "OPAQUE"}
    for dtype in itertools.takewhile(lambda dtype: dtype > 0, map(tb.TypeAt, itertools.count())):
        name = tb.TypeName(dtype).decode()
        family = "BLOCK" if name.startswith("ggml_") else families.pop(name)
        assert tb.TypeFamily(dtype) == constant(f"FAMILY_{family}"), name
    assert not families
