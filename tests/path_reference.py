"""The decision-path paper, one patient and one condition at a time. A case is a (row, label) pair."""

from math import lgamma, log2

TIE = 1e-12


def class_counts(cases, classes):
    labels = [label for _, label in cases]
    return [labels.count(label) for label in classes]


def matching(cases, column, value):
    return [(row, label) for row, label in cases if row[column] == value]


def score(cases, classes, criterion):
    counts = class_counts(cases, classes)
    size = len(cases)
    if criterion == "bayes":
        return (lgamma(len(classes)) - lgamma(size + len(classes)) + sum(lgamma(count + 1) for count in counts)) / size
    return sum(count * log2(count / size) for count in counts if count) / size


def estimate(cases, classes, criterion):
    prior = 1 if criterion == "bayes" else 0
    return [(prior + count) / (prior * len(classes) + len(cases)) for count in class_counts(cases, classes)]


def first_best(scores, to_beat):
    """The first of the columns with the highest score, or None if that is no improvement."""
    chosen = None
    for column, column_score in scores.items():
        if column_score > to_beat + TIE:
            to_beat = column_score
            chosen = column
    return chosen


def path(rows, labels, patient, criterion):
    """The columns of the patient's path, and its probabilities."""
    classes = sorted(set(labels))
    cases = list(zip(rows, labels, strict=True))
    columns = []
    while len({label for _, label in cases}) > 1:
        subsets = {column: matching(cases, column, value) for column, value in enumerate(patient)}
        scores = {
            column: score(subset, classes, criterion)
            for column, subset in subsets.items()
            if subset and column not in columns
        }
        chosen = first_best(scores, score(cases, classes, criterion))
        if chosen is None:
            break
        columns.append(chosen)
        cases = subsets[chosen]
    return columns, estimate(cases, classes, criterion)


def split_score(cases, classes, column):
    branches = [matching(cases, column, value) for value in {row[column] for row, _ in cases}]
    return sum(len(branch) * score(branch, classes, "entropy") for branch in branches) / len(cases)


def tree_path(rows, labels, patient):
    """The columns on the patient's way down the entropy tree, and the probabilities where it ends."""
    classes = sorted(set(labels))
    cases = list(zip(rows, labels, strict=True))
    columns = []
    while True:
        scores = {column: split_score(cases, classes, column) for column in range(len(patient))}
        chosen = first_best(scores, score(cases, classes, "entropy"))
        branch = [] if chosen is None else matching(cases, chosen, patient[chosen])
        if not branch:
            return columns, estimate(cases, classes, "entropy")
        columns.append(chosen)
        cases = branch
