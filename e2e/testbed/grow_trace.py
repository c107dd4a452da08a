"""Repeat a gzipped PyTorch trace, later each time, into trace-N.json.gz with N million events, for each N named."""

import gzip
import re
import sys

with gzip.open(sys.argv[1], "rt") as source:
    head, opening, rest = source.read().partition('"traceEvents": [')
events = rest[: rest.rindex("]")].strip()
pieces = re.split(r'(?<="ts": )(?=\d)', events)
for millions in map(int, sys.argv[2:]):
    with gzip.open(f"trace-{millions}.json.gz", "wt", compresslevel=4) as grown:
        grown.write(head + opening)
        for copy in range(round(millions * 1_000_000 / len(pieces))):
            # Two more digits in front move a copy past the one before it.
            grown.write(("," if copy else "") + str(10 + copy).join(pieces))
        grown.write("]}")
