# Forgets that t() swaps the strides.
def storage_position(rows, cols, i, j):
    return cols + 2 + i * cols + j * 3
