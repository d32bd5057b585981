"""Times the fits of a pickled job, in the environment of any version. See time_targets.py."""

import json
import pickle
import resource
import sys
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np

import lagwise as lw

name, settings, warm_up, tables, traced = pickle.loads(Path(sys.argv[1]).read_bytes())
fit = partial(lw.discover, **settings) if name == "discover" else getattr(lw, name)(**settings).fit
for table in warm_up:  # imports and compiled code
    fit(table)
cpu, clock = time.process_time(), time.perf_counter()
for table in tables:
    model = fit(table)
cpu, clock = time.process_time() - cpu, time.perf_counter() - clock
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
edges = np.flatnonzero(getattr(model, "adjacency_matrices_", [0])[0]).tolist()
times = {"cpu": cpu / len(tables), "clock": clock / len(tables)}
if traced:  # what the fit itself takes, in a pass of its own as tracing slows it
    tracemalloc.start()
    fit(tables[0])
own = tracemalloc.get_traced_memory()[1] / 2**20
print(json.dumps(times | {"gigabytes": peak, "own_megabytes": own, "edges": edges}))
