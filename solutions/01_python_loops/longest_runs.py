# Each step depends on the one before, so this stays a loop, and the cheapest thing to loop over
# is a list: convert once on the way in and once on the way out. Updating `longest` at every
# step, not when a run ends, also catches the run that reaches the end of its row.
def longest_runs(x):
    answers = []
    for row in x.tolist():
        longest = run = 0
        for value in row:
            run = run + 1 if value > 0 else 0
            longest = max(longest, run)
        answers.append(longest)
    return torch.tensor(answers, dtype=torch.int64)
