"""Whether the readings, or the conditions, fix each of the sought."""

from collections.abc import Iterator

import numpy as np

from pdebench.solving.inverse.linearised import Linearised

_CORRELATED = 30  # times the standard error that a constant would have if the others were known
_UNDETERMINED = 10  # times its size: a standard error that says nothing
_FIRST_BEND = 500  # ∫ (f'')² for the lowest mode of a free beam of length 1, with ∫ f² = 1
_OPEN = 0.5  # of its size: a function's typical standard error
_INVOLVED = 0.1  # of the largest entry of a null vector


def undetermined(linearised: Linearised, deviation: float, precision: float) -> tuple[str | None, bool]:
    """Why some constants are not fixed, and whether that may be due only to the slopes' relative `precision`."""
    expansion = linearised.expansion
    named = [j for j, own in enumerate(expansion.sought) if not own.is_implied]
    loose = list(_loose_functions(linearised, named, deviation))
    constants = [j for j in named if not expansion.sought[j].arguments]
    columns, is_doubtful = [expansion.slices[j].start for j in constants], False
    if constants:
        singular, vectors = linearised.dependence(columns)
        null = np.abs(vectors[singular < 3 * precision])
        is_tied = (null > _INVOLVED * null.max(axis=1, keepdims=True)).any(axis=0)
        errors = deviation * np.linalg.norm(linearised.spread[:, columns], axis=0)
        sizes = np.maximum(np.abs(linearised.y[columns]), [abs(expansion.sought[j].start) or 1 for j in constants])
        is_correlated = errors * linearised.scales[columns] > _CORRELATED * deviation
        is_vague = errors > sizes * np.where(is_correlated, 1, _UNDETERMINED)
        loose += [j for j, flag in zip(constants, is_tied | is_vague, strict=True) if flag]
        is_doubtful = bool(is_tied.any() and singular.min() > precision**2)
    if not loose:
        return None, False
    names = [expansion.sought[j].name for j in sorted(loose)]
    evidence = "The readings" if linearised.reduced.count else "The conditions"
    functions = [expansion.sought[j].name for j in named if expansion.sought[j].arguments and j not in loose]
    if len(names := names + functions * bool(constants)) == 1:
        return f"{evidence} do not fix {names[0]}. Give a value of it, or add readings that depend on it.", is_doubtful
    listed = f"{', '.join(names[:-1])} and {names[-1]}"
    return f"{evidence} cannot tell {listed} apart. Fix one of them, or add readings of another kind.", is_doubtful


def _loose_functions(linearised: Linearised, named: list[int], deviation: float) -> Iterator[int]:
    """Those that the readings leave open, even if they bend by no more than their own size. So it is with k in
    (k u')' = f, if neither it nor the flux is given anywhere: smoothing alone would then pick the answer."""
    expansion = linearised.expansion
    sizes = expansion.sizes(linearised.y, 0)
    for j in (j for j in named if j in expansion.functions):
        weights = list(linearised.weights)
        weights[expansion.functions.index(j)] = (deviation / sizes[j]) ** 2 / _FIRST_BEND
        spread = linearised.spread_under(weights)[:, expansion.slices[j]]
        if np.median(deviation * np.linalg.norm(spread @ expansion.tables[j].T, axis=0)) > _OPEN * sizes[j]:
            yield j
