# parallel_for plans a chunk for each grain, but no more than there are threads. It rounds the
# length of a chunk up, so fewer chunks than it planned may already cover the range.
from math import ceil


def threads_used(count, grain, threads):
    if count == 0:
        return 0
    planned = min(threads, ceil(count / grain))
    length = ceil(count / planned)
    return ceil(count / length)
