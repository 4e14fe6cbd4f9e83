# There are thousands of windows but only a few places in a window, so loop over the places: each
# call then adds one shifted slice to every window at once. x.unfold(0, width, 1).sum(1) does it
# with no loop at all. Differences of cumsum() suit wide windows, but lose digits as totals grow.
def moving_sum(x, width):
    count = len(x) - width + 1
    sums = x.new_zeros(count)
    for shift in range(width):
        sums += x[shift : shift + count]
    return sums
