"""Usage: calls.py INPUT HEAP. Prints the seconds of a load, a what-if and a tune, as `measure.rs` would time them."""

import sys
import timeit
import warnings

import spillcast

warnings.simplefilter("ignore", spillcast.SpillcastWarning)
job, conf = spillcast.load(sys.argv[1]), {"spark.executor.memory": sys.argv[2]}
print(min(timeit.repeat(lambda: spillcast.load(sys.argv[1]), number=1, repeat=30)))
print(min(timeit.repeat(lambda: job.simulate(conf).memory_bytes_spilled, number=1, repeat=30)))
print(min(timeit.repeat(job.tune, number=1, repeat=3)))
