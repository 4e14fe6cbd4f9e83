# The ABI tag says how to read the Python tag: as the oldest version with abi3, as the only one with
# a versioned ABI, and as any Python 3 when nothing is compiled.
def accepting_pythons(wheel, minors):
    python, abi, _ = wheel.split("-")[-3:]
    if abi == "none":
        return len(minors)
    named = int(python.removeprefix("cp3"))
    return sum(minor >= named if abi == "abi3" else minor == named for minor in minors)
