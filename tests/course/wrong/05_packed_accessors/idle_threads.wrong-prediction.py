def idle_threads(rows, cols, block):
    return -(rows // block * cols) % 64
