# Each operator reads its inputs and writes its result, whether or not that result is new. In all
# that is eight passes over a tensor the size of x, where a fused kernel would need two: one for the
# means and one for the rest.
def traffic(rows, cols):
    n = rows * cols
    mean = n + cols
    subtract = n + cols + n
    multiply = n + cols + n
    square = n + n
    total = n + rows
    return 4 * (mean + subtract + multiply + square + total)
