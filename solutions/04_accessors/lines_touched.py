# A line holds 16 floats. Up to a step of 16 every line has a wanted element, so skipping elements
# saves no memory traffic at all. Past that, each element has a line to itself.
def lines_touched(rows, cols, step):
    return rows * cols // max(step, 16)
