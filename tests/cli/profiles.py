"""What the tests of profiles share."""

from collections import Counter

from harness import DATA, run

PROFILES = DATA / "profiles"


def stacks(*args):
    """The samples of each stack, as tuples that begin with the program where there is one."""
    counts = Counter()
    for line in run("export", *args, "--as", "folded", "-o", "-").stdout.splitlines():
        stack, _, count = line.rpartition(" ")
        counts[tuple(stack.split(";"))] += int(count)
    return counts


def share(counts, *names):
    """The part of the samples whose stack holds all the names."""
    return sum(n for stack, n in counts.items() if set(names) <= set(stack)) / counts.total()


def top(result):
    """The functions of a summary with their own samples."""
    return {entry["name"]: entry["samples"] for entry in result["profile"]["top_self"]}
