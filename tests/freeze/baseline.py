"""Today's ABI as libabigail describes it, whole or as a program of some release sees it."""

from xml.etree import ElementTree

from support import BUILD, run

LIBRARIES = ["libtensorbuf", "libtensorbuf_opencl"]
OPTIONS = """--exported-interfaces-only --drop-undefined-syms --no-architecture --no-corpus-path
    --no-comp-dir-path --no-elf-needed --no-parameter-names --no-show-locs --no-write-default-sizes
    --type-id-style hash""".split()  # noqa: SIM905


def today(library="libtensorbuf"):
    """Only what the public headers show, and nothing of which file defines what."""
    with_dwarf = BUILD / f"tests/freeze/{library}_with_dwarf.so"
    corpus = ElementTree.fromstring(run("abidw", *OPTIONS, with_dwarf))
    del corpus.attrib["soname"]
    first, *others = corpus.findall("abi-instr")
    del first.attrib["path"]
    for unit in others:
        first.extend(unit)
        corpus.remove(unit)
    for struct in first.findall("class-decl"):
        if not struct.get("name").startswith("TB_"):
            del struct[:]
            struct.attrib.pop("size-in-bits", None)
            struct.set("is-declaration-only", "yes")
    first[:] = _reached_from_functions(first)
    described = {function.get("name") for function in first.findall("function-decl")}
    assert described == functions(corpus), "the debug information lacks some functions"
    return corpus


def _reached_from_functions(unit):
    types = {}
    for element in unit:
        if element.get("id") not in types or len(element):
            types[element.get("id")] = element
    types.pop(None)
    reached = unit.findall("function-decl[@elf-symbol-id]")
    for element in reached:
        wanted = (part.get("type-id") for part in element.iter())
        reached += [types.pop(type_id) for type_id in wanted if type_id in types]
    return sorted(reached, key=lambda e: (e.tag, e.get("name", ""), e.get("id", "")))


def of(release, library="libtensorbuf"):
    return ElementTree.parse(release / f"{library}.abi").getroot()


def write(corpus, path):
    ElementTree.indent(corpus, " ")
    # libabigail tells this format from the first bytes, and wants no XML declaration there.
    path.write_text(ElementTree.tostring(corpus, encoding="unicode") + "\n")


def functions(corpus):
    return {symbol.get("name") for symbol in corpus.iter("elf-symbol")}


def growable_sizes(corpus):
    """The bits in each struct that starts with `struct_size`."""
    return {
        struct.get("name"): int(struct.get("size-in-bits"))
        for struct in corpus.iter("class-decl")
        if struct.find("data-member[1]/var-decl[@name='struct_size']") is not None
    }


def drop_allowed_additions(corpus, released):
    """Takes out the functions of newer version nodes, and the fields past the old end of a struct
    that may grow. What is left must equal `released`. A suppression for appended fields would not
    do: it hides every other change to such a struct too."""
    nodes = {symbol.get("version") for symbol in released.iter("elf-symbol")}
    symbols, unit = corpus.find("elf-function-symbols"), corpus.find("abi-instr")
    symbols[:] = [symbol for symbol in symbols if symbol.get("version") in nodes]
    for function in unit.findall("function-decl"):
        if function.get("elf-symbol-id").rpartition("@")[2] not in nodes:
            unit.remove(function)
    old_sizes = growable_sizes(released)
    for struct in unit.findall("class-decl"):
        end = old_sizes.get(struct.get("name"))
        if end and int(struct.get("size-in-bits")) > end:
            struct[:] = [f for f in struct if int(f.get("layout-offset-in-bits")) < end]
            struct.set("size-in-bits", str(end))
    return corpus
