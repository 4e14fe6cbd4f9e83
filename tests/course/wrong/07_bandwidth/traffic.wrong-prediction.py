# Takes the in-place multiplication to write nothing, because it allocates nothing.
def traffic(rows, cols):
    return 4 * (7 * rows * cols + 3 * cols + rows)
