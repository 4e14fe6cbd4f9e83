# Counts the view's own bytes, as if they were packed together.
def lines_touched(rows, cols, step):
    return rows * cols // step // 16
