"""The decision-path paper, one patient and one condition at a time."""

from math import lgamma, log2


def score(labels, classes, criterion):
    counts, size, r = [labels.count(each) for each in classes], len(labels), len(classes)
    if criterion == "bayes":
        return (lgamma(r) - lgamma(size + r) + sum(lgamma(count + 1) for count in counts)) / size
    return sum(count * log2(count / size) for count in counts if count) / size


def estimate(labels, classes, criterion):
    prior = criterion == "bayes"
    return [(prior + labels.count(each)) / (prior * len(classes) + len(labels)) for each in classes]


def path(rows, labels, patient, criterion):
    """The columns of the patient's path, and its probabilities."""
    classes, cases, columns = sorted(set(labels)), list(zip(rows, labels, strict=True)), []
    while len({label for _, label in cases}) > 1:
        best, chosen = score([label for _, label in cases], classes, criterion), None
        for column, value in enumerate(patient):
            matching = [label for row, label in cases if row[column] == value]
            if column not in columns and matching and score(matching, classes, criterion) > best + 1e-12:
                best, chosen = score(matching, classes, criterion), column
        if chosen is None:
            break
        columns.append(chosen)
        cases = [(row, label) for row, label in cases if row[chosen] == patient[chosen]]
    return columns, estimate([label for _, label in cases], classes, criterion)


def tree_path(rows, labels, patient):
    classes, cases, columns = sorted(set(labels)), list(zip(rows, labels, strict=True)), []
    while True:
        best, chosen = score([label for _, label in cases], classes, "entropy"), None
        for column in range(len(patient)):
            branches = [
                [label for row, label in cases if row[column] == value] for value in {row[column] for row, _ in cases}
            ]
            split = sum(len(each) * score(each, classes, "entropy") for each in branches) / len(cases)
            if split > best + 1e-12:
                best, chosen = split, column
        matching = [(row, label) for row, label in cases if chosen is not None and row[chosen] == patient[chosen]]
        if not matching:
            return columns, estimate([label for _, label in cases], classes, "entropy")
        columns, cases = [*columns, chosen], matching
