"""Recognizing other libraries' objects without importing those libraries."""

import sys


def is_instance(value: object, module: str, class_name: str) -> bool:
    loaded = sys.modules.get(module)
    # The class may be missing while another thread is importing the module.
    return loaded is not None and isinstance(value, getattr(loaded, class_name, ()))
