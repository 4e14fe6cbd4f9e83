# Counts a trip once for each lane that wants it.
def slow_trips(points, lanes):
    return lanes * sum(min(1, 3 / j) for j in range(1, points + 1))
