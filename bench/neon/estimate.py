"""Estimate the speed of the NEON inner loops with llvm-mca. These are a model's figures, not timings.

    python3 bench/neon/estimate.py     from the project's root, with llvm-mca and llvm-objdump 19 or later

LLVM describes every Apple core by its model of the A7, which has two multiply-add units where an M1 has four.
Exits 1 when a target is missed.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile

CORES = ("neoverse-v2", "apple-m1")
SHARE_OF_PEAK, EXP_SPEEDUP = 0.85, 3
ITERATIONS = 300
Listing = list[tuple[int, str]]


def llvm(tool: str, *arguments: str, text: str = "") -> str:
    program = shutil.which(f"llvm-{tool}-19") or f"llvm-{tool}"
    return subprocess.run([program, *arguments], input=text, capture_output=True, text=True, check=True).stdout


def disassemble(package: str, function: str) -> Listing:
    """Disassemble a function that the tests of the package call."""
    with tempfile.TemporaryDirectory() as folder:
        binary, arm64 = f"{folder}/test", os.environ | {"GOOS": "linux", "GOARCH": "arm64"}
        subprocess.run(["go", "test", "-c", "-o", binary, f"./internal/{package}"], env=arm64, check=True)
        text = llvm("objdump", "--no-show-raw-insn", f"--disassemble-symbols={function}.abi0", binary)
    lines = re.findall(r"^ +(\w+):\s+(.*?)\s*(?:<.*|//.*)?$", text, re.MULTILINE)
    return [(int(address, 16), line) for address, line in lines]


def target(line: str) -> int | None:
    branch = re.fullmatch(r"(?:b|b\.\w+|tbn?z|cbn?z)\s.*?0x(\w+)", line)
    return int(branch[1], 16) if branch else None


def walk(listing: Listing, start: int) -> list[str]:
    """Follow the usual path, which skips the rare cases, as far as a return or a backward branch."""
    path, resume, end = [], start, next(address for address, line in listing if line == "ret")
    for address, line in listing:
        if resume <= address < end:
            to = target(line)
            path.append(re.sub(r"0x\w+$", "0", line) if to or line.startswith("adrp") else line)
            if to and to <= address:
                break
            if to and to < end:
                resume = to
    return path


def count(path: list[str], opcode: str) -> int:
    return sum(line.split()[0] == opcode for line in path)


def main_loop(listing: Listing) -> list[str]:
    """Return the first of the innermost loops with the most multiply-adds."""
    loops = [(top, address) for address, line in listing if (top := target(line)) and top <= address]
    innermost = [top for top, end in loops if not any(top <= other < end for _, other in loops)]
    return max((walk(listing, top) for top in innermost), key=lambda path: count(path, "fmla"))


def cycles(path: list[str], core: str) -> float:
    report = llvm("mca", "-mtriple=aarch64", f"-mcpu={core}", f"-iterations={ITERATIONS}", text="\n".join(path))
    return int(re.findall(r"Total Cycles:\s+(\d+)", report)[0]) / ITERATIONS


def per_number(loop: list[str], core: str) -> float:
    return cycles(loop, core) / (4 * count(loop, "stp"))


simd = subprocess.check_output(["go", "list", "./internal/simd"], text=True).strip()
product = main_loop(disassemble("linalg", f"{simd}.multiplyNEON"))
exp = main_loop(disassemble("simd", f"{simd}.expNEON"))
scalar = walk(disassemble("simd", "math.archExp"), 0)
independent = [f"fmla v{i}.2d, v30.2d, v31.d[0]" for i in range(count(product, "fmla"))]
print(
    "| core | matrix kernel, share of peak | exp, cycles a number | math.Exp, cycles | ratio |\n|---|---|---|---|---|"
)
missed = False
for core in CORES:
    share = cycles(independent, core) / cycles(product, core)
    ours, theirs = per_number(exp, core), cycles(scalar, core)
    print(f"| {core} | {share:.0%} | {ours:.1f} | {theirs:.1f} | {theirs / ours:.1f} |")
    missed |= share < SHARE_OF_PEAK or theirs / ours < EXP_SPEEDUP
sys.exit(missed)
