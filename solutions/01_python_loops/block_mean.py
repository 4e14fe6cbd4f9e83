# rows[0] is a view, so `total += row` was adding into the caller's x. The means were right, and
# only a second use of x would have shown the damage. clone() gives the total its own memory.
def block_mean(x, block):
    means = x.new_empty(((len(x) + block - 1) // block, x.size(1)))
    for i in range(len(means)):
        rows = x[i * block : (i + 1) * block]
        total = rows[0].clone()
        for row in rows[1:]:
            total += row
        means[i] = total / len(rows)
    return means
