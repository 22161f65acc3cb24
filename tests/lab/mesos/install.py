"""Installs a Mesos master.

The Mesos project's Python package `mesos.scheduler` holds a shared object with the whole master
inside. It names libraries that are long gone and that a plain-HTTP master never needs, so stubs
are generated in their place.
"""

import hashlib
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import urllib.request
from pathlib import Path

from harness.install import cached
from harness.process import run

SHA256 = {
    "1.4.3": "2f1893a2a0c26ce31208c843c3815ce6821eb83f0808c57287938fe1eccea51c",
    "1.11.0": "1d376f20bca6d05ee8b90c1c123a452b28753497ccc2f1c80ea3ac94c12e8f6e",
}
STUBBED = (
    "libssl.",
    "libcrypto.",
    "libcurl.",
    "libsasl2.",
    "libsvn_",
    "libapr-",
    "libevent_openssl",
)
# These are called during start-up and return 0. Any other stub aborts and says its name.
NO_OPS = {
    "curl_global_init",
    "apr_initialize",
    "apr_terminate",
    "sasl_server_init",
    "sasl_auxprop_add_plugin",
}
NEWER_LIBEVENT = {
    "libevent-2.0.so.5": "libevent-2.1.so.7",
    "libevent_pthreads-2.0.so.5": "libevent_pthreads-2.1.so.7",
}
UNVERSIONED = re.compile("_?Py|apr_|svn_|bufferevent_openssl|bufferevent_get_openssl")

SymbolsByVersion = dict[str, list[str]]


def mesos_home(version: str) -> Path:
    """Returns a directory with `mesos.so` and the `stubs/` to load before it."""

    def build(home: Path) -> None:
        (home / "stubs").mkdir(parents=True)
        with tempfile.TemporaryDirectory() as scratch:
            _extract_master(_download(version, Path(scratch)), home / "mesos.so")
            for library, symbols in _missing_symbols(home / "mesos.so").items():
                _compile_stub(home / "stubs" / library, symbols, Path(scratch))

    return cached(f"mesos-{version}", build)


def _download(version: str, scratch: Path) -> Path:
    # The archive is a binary dump that pip cannot install, so pip is only asked where it is.
    pip = [sys.executable, "-m", "pip", "download", "-vv", "--no-deps", "mesos.scheduler==0"]
    listing = subprocess.run(pip, capture_output=True, text=True, cwd=scratch, check=False)
    name = f"mesos.scheduler-{version}.linux-x86_64.tar.gz"
    link = re.search(r"\w+://\S+/" + re.escape(name), listing.stdout + listing.stderr)
    if not link:
        raise RuntimeError(f"pip lists no {name}:\n{listing.stderr[-600:]}")
    archive = scratch / name
    urllib.request.urlretrieve(link[0], archive)
    if hashlib.sha256(archive.read_bytes()).hexdigest() != SHA256[version]:
        raise RuntimeError(f"{name} does not have the pinned checksum")
    return archive


def _extract_master(archive: Path, target: Path) -> None:
    with tarfile.open(archive, "r|gz") as tar, target.open("wb") as output:
        content = tar.extractfile(next(m for m in tar if m.name.endswith("/_scheduler.so")))
        assert content is not None
        shutil.copyfileobj(content, output)


def _missing_symbols(master: Path) -> dict[str, SymbolsByVersion]:
    needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", master))
    stubs: dict[str, SymbolsByVersion] = {
        library: {}
        for library in needed
        if library.startswith(STUBBED) or library in NEWER_LIBEVENT
    }
    owners = _libraries_by_version_index(master)
    undefined = r"GLOBAL DEFAULT +UND (\w+)(?:@(\S+) \((\d+)\))?"
    for symbol, version, index in re.findall(undefined, run("readelf", "-W", "--dyn-syms", master)):
        if owners.get(index) in stubs:
            stubs[owners[index]].setdefault(version, []).append(symbol)
        elif not version and UNVERSIONED.match(symbol):
            stubs["libapr-1.so.0"].setdefault("", []).append(symbol)
    return stubs


def _libraries_by_version_index(master: Path) -> dict[str, str]:
    owners, library = {}, ""
    for line in run("readelf", "-V", master).split("Version needs")[1].splitlines():
        if file := re.search(r"File: (\S+)", line):
            library = file[1]
        elif version := re.search(r"Name: \S+.*Version: (\d+)", line):
            owners[version[1]] = library
    return owners


def _compile_stub(target: Path, symbols: SymbolsByVersion, scratch: Path) -> None:
    source, version_script = scratch / "stub.c", scratch / "stub.map"
    functions = [_stub_function(name) for names in symbols.values() for name in names]
    source.write_text("\n".join(["#include <stdio.h>", "#include <stdlib.h>", *functions, ""]))
    flags = ["-shared", "-fPIC", f"-Wl,-soname,{target.name}"]
    if target.name in NEWER_LIBEVENT:
        flags += ["-Wl,--no-as-needed", "-l:" + NEWER_LIBEVENT[target.name]]
    elif versioned := {version: names for version, names in symbols.items() if version}:
        nodes = [f"{v} {{ global: {'; '.join(names)}; }};\n" for v, names in versioned.items()]
        version_script.write_text("".join(nodes))
        flags.append(f"-Wl,--version-script={version_script}")
    run("cc", "-o", target, source, *flags)


def _stub_function(name: str) -> str:
    body = "" if name in NO_OPS else f'fputs("stub called: {name}\\n", stderr); abort();'
    return f"long {name}(void) {{ {body} return 0; }}"
