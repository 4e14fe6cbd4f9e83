# Lane k reads word k * width, which is in bank k * width % 32. The banks repeat after 32 /
# gcd(width, 32) lanes, so each bank in use has gcd(width, 32) different words to supply. The
# first pass is not a conflict. Any odd width has none.
import math


def column_conflicts(width):
    return math.gcd(width, 32) - 1
