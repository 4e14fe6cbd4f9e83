def threads_used(count, grain, threads):
    return min(threads, -(-count // grain))
