# Misses a run that reaches the end of its row.
def longest_runs(x):
    answers = []
    for row in x.tolist():
        longest = run = 0
        for value in row:
            if value > 0:
                run += 1
            else:
                longest, run = max(longest, run), 0
        answers.append(longest)
    return torch.tensor(answers, dtype=torch.int64)
