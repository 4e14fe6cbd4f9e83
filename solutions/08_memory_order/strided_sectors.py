# A sector holds 8 floats, so position p lies in sector p // 8. A request moves each distinct
# sector once, however many lanes want it.
def strided_sectors(offset, stride):
    return len({(offset + lane * stride) // 8 for lane in range(32)})
