"""Records itself into the file that it is given, with the program that pip installed."""

import sys

import runchart

with runchart.ResourceTracker(path=sys.argv[1]), runchart.phase("consuming"):
    print(runchart.__file__)
