"""The paper's formulas as printed, on whole matrices and in extended precision."""

import numpy as np


def compute_angles(x, kernel="linear", gamma=None):
    rows = np.asarray(x, np.longdouble).reshape(len(x), -1)
    if kernel == "linear":
        augmented = np.column_stack([np.ones(len(rows)), rows])
        unit_vectors = augmented / np.sqrt((augmented**2).sum(axis=1, keepdims=True))
        cosines = unit_vectors @ unit_vectors.T
    else:
        cosines = (1 + evaluate_kernel(compute_squared_distances(rows), kernel, gamma)) / 2
    is_equal = np.equal.outer(*[np.unique(rows, axis=0, return_inverse=True)[1].ravel()] * 2)
    return np.where(is_equal, 0, np.arccos(np.clip(cosines, -1, 1))).astype(float)


def compute_squared_distances(rows):
    return sum(np.subtract.outer(column, column) ** 2 for column in rows.T)


def evaluate_kernel(squares, kernel, gamma):
    if kernel == "imq":
        return (1 + gamma * squares) ** -0.5
    return np.exp(-gamma * (squares if kernel == "gaussian" else np.sqrt(squares)))


def compute_within_means(d, labels):
    is_within = np.equal.outer(labels, labels)
    return (d * is_within).sum(axis=1) / (is_within.sum(axis=1) - 1)


def compute_overall(d):
    return d.sum() / (len(d) * (len(d) - 1))


def compute_difference(d, labels):
    return compute_overall(d) - compute_within_means(d, labels).mean()


def compute_statistic(d, labels):
    return compute_difference(d, labels) / compute_overall(d)


def center_angles(d):
    n, sums = len(d), d.sum(axis=1)
    matrix = d - np.add.outer(sums, sums) / (n - 2) + sums.sum() / ((n - 1) * (n - 2))
    np.fill_diagonal(matrix, 0)
    return matrix


def compute_sigma(d):
    return np.sqrt((center_angles(d) ** 2).sum() / (len(d) * (len(d) - 3)))


def compute_normalized(d, labels):
    sizes = np.bincount(labels)
    variance = 2 * np.sum(sizes / (len(d) ** 2 * (sizes - 1)))
    return compute_difference(d, labels) / (compute_sigma(d) * np.sqrt(variance))


def build_weight_matrix(labels):
    """Return W, where T₁ − T₂ = −Σ W_ij A_ij."""
    n, sizes = len(labels), np.bincount(labels)
    matrix = np.equal.outer(labels, labels) / (n * (sizes[labels] - 1)) - 1 / (n * (n - 1))
    np.fill_diagonal(matrix, 0)
    return matrix


def compute_permuted_differences(d, labels, permutations):
    permuted = labels[np.asarray(permutations)]
    is_within = permuted[:, :, None] == permuted[:, None, :]
    within = (is_within * d).sum(axis=2) / (np.bincount(labels)[permuted] - 1)
    return compute_overall(d) - within.mean(axis=1)


def compute_concentration(matrix):
    """Return the effective rows and the kurtosis."""
    n, squares = len(matrix), matrix**2
    effective_rows = squares.sum() ** 2 / (squares.sum(axis=1) ** 2).sum()
    return effective_rows, n * (n - 1) * (squares**2).sum() / squares.sum() ** 2
