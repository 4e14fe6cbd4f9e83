# [:] copies a list, but of a tensor it makes another view.
def block_mean(x, block):
    means = x.new_empty(((len(x) + block - 1) // block, x.size(1)))
    for i in range(len(means)):
        rows = x[i * block : (i + 1) * block]
        total = rows[0][:]
        for row in rows[1:]:
            total += row
        means[i] = total / len(rows)
    return means
