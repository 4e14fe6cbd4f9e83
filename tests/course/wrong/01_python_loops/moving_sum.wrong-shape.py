# Loses the first window.
def moving_sum(x, width):
    totals = x.cumsum(0)
    return totals[width:] - totals[:-width]
