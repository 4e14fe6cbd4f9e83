# The j-th point is equally likely to take any rank among the first j, so it enters one lane's
# best three with chance 3 / j, or for certain while j <= 3. The `continue` needs every lane to
# turn it down, and independent chances multiply.
def slow_trips(points, lanes):
    return sum(1 - (1 - min(1, 3 / j)) ** lanes for j in range(1, points + 1))
