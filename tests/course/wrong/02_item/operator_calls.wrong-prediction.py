# Counts x[row][col] as one call.
def operator_calls(rows, cols):
    return (rows - 1) * (1 + 4 * cols)
