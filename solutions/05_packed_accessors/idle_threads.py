# There is a thread for each sum, and a short last block of rows still has sums. The grid rounds
# that up to a multiple of 64, and the idle threads are what the rounding added.
def idle_threads(rows, cols, block):
    sums = (rows + block - 1) // block * cols
    return -sums % 64
