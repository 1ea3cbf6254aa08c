"""Runs of real programs with a known cause, for bench/name_causes.py. Importing lists them."""

from causes import healthy, held_out, python, unused_cores, waiting, wasted

__all__ = ["healthy", "held_out", "python", "unused_cores", "waiting", "wasted"]
