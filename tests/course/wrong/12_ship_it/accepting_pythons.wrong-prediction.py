def accepting_pythons(wheel, minors):
    python, abi, _ = wheel.split("-")[-3:]
    if abi == "none":
        return len(minors)
    named = int(python.removeprefix("cp3"))
    return sum(abi == "abi3" or minor == named for minor in minors)
