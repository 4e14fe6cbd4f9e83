# Each [] is a select and each item() an item. The subtraction, abs() and += work on Python floats
# and call nothing. So the inner line makes five calls, and each row after the first one more.
def operator_calls(rows, cols):
    return (rows - 1) * (1 + 5 * cols)
