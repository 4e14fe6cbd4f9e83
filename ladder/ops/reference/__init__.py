"""Plain-torch definitions of the operators, written to be obviously right rather than fast."""
