# Counts the view as a copy.
def temporary_bytes(rows, cols):
    return 4 * (cols + 3 * rows * cols + rows // 2 * cols)
