# The matrix has strides (cols, 1). Slicing moves the start to row 1, column 2, and triples the
# second stride. t() swaps the strides and leaves the offset alone.
def storage_position(rows, cols, i, j):
    offset, strides = cols + 2, (3, cols)
    return offset + i * strides[0] + j * strides[1]
