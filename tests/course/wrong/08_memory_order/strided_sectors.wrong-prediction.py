def strided_sectors(offset, stride):
    return min(max(4 * stride, 1), 32)
