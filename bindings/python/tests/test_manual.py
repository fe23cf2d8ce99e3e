"""The examples in docs/python.md."""

import doctest
import re
from pathlib import Path

MANUAL = Path(__file__).parents[3] / "docs/python.md"


def test_the_examples_print_what_the_manual_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = "\n".join(re.findall(r"^```pycon\n(.*?)^```", MANUAL.read_text(), re.S | re.M))
    test = doctest.DocTestParser().get_doctest(examples, {}, MANUAL.name, str(MANUAL), 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
    assert attempted > 0 and failed == 0
