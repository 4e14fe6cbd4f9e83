# mean(0) makes one row. The subtraction and square() each make a tensor as large as x. view()
# makes nothing, and sum(1) makes half of x. Fused, only the mean and the result would be left.
def temporary_bytes(rows, cols):
    elements = cols + 2 * rows * cols + rows // 2 * cols
    return 4 * elements
