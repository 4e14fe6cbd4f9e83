# A product keeps both operands, and relu keeps its output. That output is also the next product's
# operand, and w is the same every time, so what is kept is w, the first h, and one h for each step.
def kept_bytes(rows, features, steps):
    return 4 * (features * features + (steps + 1) * rows * features)
