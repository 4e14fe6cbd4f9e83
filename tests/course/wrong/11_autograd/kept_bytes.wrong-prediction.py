def kept_bytes(rows, features, steps):
    return 4 * steps * (features * features + 2 * rows * features)
