"""Programs that use the library, built without `latent cc` in the ways that can lose a table."""

from pathlib import Path

from harness import BUILD, CLANG, ROOT, SPLIT_LIBC, SUPPORT, cxx, have, links_with

SHARED = [f"-L{BUILD}", "-llatent", f"-Wl,-rpath,{BUILD}"]
STATIC = [str(BUILD / "liblatent.a")]
COLLECT = ["-ffunction-sections", "-Wl,--gc-sections"]


def variants():
    """Pairs of a compiler command and the libraries to link."""
    yield ["gcc", "-O0"], SHARED
    yield ["gcc", "-O3", "-flto", "-no-pie", "-fno-pie", *COLLECT], STATIC
    if links_with("g++", "mold"):
        yield ["g++", "-xc++", "-O2", "-fuse-ld=mold", *COLLECT], SHARED
    if CLANG:
        yield [cxx(CLANG), "-xc++", "-O0"], SHARED
        if have(CLANG.replace("clang", "ld.lld")):
            yield [CLANG, "-O2", "-flto", "-fuse-ld=lld", *COLLECT], STATIC
            yield [cxx(CLANG), "-xc++", "-O2", "-fuse-ld=lld", *COLLECT], SHARED


def link(case, command, sources, libraries=SHARED, out="prog"):
    """Builds in the folder of the test `case`, and returns the file's path."""
    case.call(*command, "-Wall", "-Wextra", "-Werror", "-pthread", "-D_GNU_SOURCE",
              f"-I{ROOT / 'include'}", f"-I{SUPPORT}", *sources, *libraries, *SPLIT_LIBC,
              "-o", out)
    return Path(case.dir, out)
