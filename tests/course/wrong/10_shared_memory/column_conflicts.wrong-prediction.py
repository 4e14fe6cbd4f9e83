def column_conflicts(width):
    return 31 if width % 32 == 0 else 0
