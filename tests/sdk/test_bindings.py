"""The C interface under misuse, and the C# wrapper against its header."""

import re

from dev_cluster import ROOT
from programs import BUILT, VALGRIND, run

HEADER = (ROOT / "sdk/c/include/throng.h").read_text()
# Input, pose, event, stats, object, platform, bounds, body and instance, from their fields.
# A change breaks built programs.
SIZES = "sizes 48 88 48 56 64 32 48 88 72"


def test_c_gets_a_code_and_a_message_for_every_misuse(level, ticket):
    assert SIZES in run(*VALGRIND, BUILT / "c-misuse", level, ticket)


def test_csharp_mirrors_the_header_refuses_misuse_and_makes_no_garbage(level, ticket):
    output = run("dotnet", BUILT / "Checks.dll", level, ticket)
    enums = re.findall(r"^  THRONG_(\w+) = (\d+),", HEADER, re.MULTILINE)
    assert re.findall(r"^enum (\w+) (\d+)", output.lower(), re.MULTILINE) == [
        (name.replace("_", "").lower(), value) for name, value in enums
    ]
    functions = re.findall(r"^\w.*\b(throng_\w+)\(([^)]*)\);", HEADER, re.MULTILINE)
    assert dict(re.findall(r"^imports (\w+) (\d+)", output, re.MULTILINE)) == {
        name: str(0 if parameters == "void" else parameters.count(",") + 1) for name, parameters in functions
    }
    refusals = ["BadLevel", "BadTicket", "InvalidArgument", "NullPointer", *["ObjectDisposedException"] * 2]
    assert re.findall(r"^refuses (\w+)", output, re.MULTILINE) == refusals
    axes = "axes <-1, 2, 3> -1.000 2.000 3.000 -90 -3.142"
    # A quarter turn about +Y takes +X to -Z, and one about +Z takes it to +Y. Unity sees both in a mirror.
    assert "turns True True" in output
    assert {SIZES, axes, "level 36 1 4 None True", "far away 0", "goes on False"} <= set(output.splitlines())
    assert re.search(r"^0 bytes of garbage, 3 platforms, [1-9]\d* events, same level True$", output, re.MULTILINE)
