"""Where things are, and running the tools."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from generate import model

HERE = Path(__file__).resolve().parent
BUILD = model.ROOT / "build"
INCLUDE = model.ROOT / "include"
RELEASES = sorted(HERE.glob("releases/[0-9]*"), key=lambda each: model.version_order(each.name))
VERSION = model.load().version


def run(*command, **options):
    """Gives what the command printed. It must succeed."""
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    if done.returncode != 0:
        line = " ".join(map(str, command))
        raise AssertionError(f"status {done.returncode} from {line}\n{done.stdout}{done.stderr}")
    return done.stdout


def on_all_cores(function, items):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(function, items))


def build(source, include, folder):
    """Builds one of a release's sources in `folder`. Only what the language forbids is an error,
    since a later compiler may warn of anything."""
    compiler = ["g++", "-std=c++17"] if source.suffix == ".cc" else ["gcc", "-std=c11"]
    is_plugin = source.stem.endswith("plugin")
    built = folder / (f"{source.stem}.so" if is_plugin else source.stem)
    kind = ["-shared", "-fPIC", "-Wl,-z,defs"] if is_plugin else []
    libraries = [f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-ltensorbuf", "-ldl"]
    run(*compiler, "-pedantic-errors", *kind, f"-I{include}", source, *libraries, "-o", built)
    return built
