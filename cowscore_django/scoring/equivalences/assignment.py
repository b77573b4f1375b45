"""The optimal assignment, with SciPy loaded only when the rows really compete."""

from collections.abc import Mapping


def assign(weights: Mapping[tuple[int, int], float]) -> list[tuple[int, int]]:
    """The pairs with the greatest total weight that use nothing twice. Weights are positive."""
    best: dict[int, tuple[float, int]] = {}
    for (left, right), weight in weights.items():
        if left not in best or weight > best[left][0]:
            best[left] = weight, right
    if len({right for _, right in best.values()}) == len(best):
        return [(left, right) for left, (_, right) in best.items()]
    if len({right for _, right in weights}) == 1:
        return [max(weights, key=weights.__getitem__)]

    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    # The solver must place every row, so each gets a column of its own that stands for "no partner". Whole numbers,
    # because rounding errors can keep it from ending.
    height, width = max(best) + 1, max(right for _, right in weights) + 1
    entries = [(left, right, 1 + round(weight * 1e6)) for (left, right), weight in weights.items()]
    entries += [(left, width + left, 1) for left in range(height)]
    rows, columns, values = zip(*entries, strict=True)
    matrix = csr_matrix((values, (rows, columns)), shape=(height, width + height), dtype=float)
    chosen = zip(*min_weight_full_bipartite_matching(matrix, maximize=True), strict=True)
    return [(int(left), int(right)) for left, right in chosen if right < width]
