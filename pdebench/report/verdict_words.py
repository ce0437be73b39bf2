"""Decisions in words: a sentence for a contest, and a cell for one target."""

from collections.abc import Sequence

from pdebench.bench.kinds import KINDS, SPECTRAL
from pdebench.bench.manifest import Case
from pdebench.bench.standings import Standing
from pdebench.bench.targets import Targets, power
from pdebench.bench.verdicts import Decision, times

NO_WINNER = {
    "tie": "too close",
    "lift": "lift alone",
    "unreached": "not reached",
    "unmeasured": "no reference",
    "lost": "task lost",
    "unopposed": "no rival",
}
MARKS = {
    "†": "The budget decided: one side ran out of time. A figure with > is a lower bound.",
    "‡": "Memory decided: a contender of the other side ran out of it. --memory allows more.",
}


def kind_name(kind: str) -> str:
    return "spectral methods" if kind == SPECTRAL else kind


def pairing_name(pair: tuple[str, str]) -> str:
    """A plug-in's name keeps its case."""
    first, second = map(kind_name, pair)
    return f"{first.capitalize() if pair[0] in KINDS else first} against {second}"


def leader_name(standing: Standing) -> str:
    return standing.label if standing.is_plugin else f"{kind_name(standing.kind)} ({standing.label})"


def listed(words: Sequence[str], joint: str = "and") -> str:
    return f" {joint} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def cell(decision: Decision) -> str:
    """Such as: stencils 2.5x."""
    if decision.outcome in NO_WINNER:
        return NO_WINNER[decision.outcome]
    assert decision.leader
    return f"{decision.leader.kind} {_margin(decision) or 'only'}{_mark(decision)}"


def fit_cell(decision: Decision) -> str:
    """Such as: spectral 30x closer."""
    words = cell(decision) + {"closer": " closer", "won": " faster"}.get(decision.outcome, "")
    is_cut_off = decision.outcome in ("closer", "alone") and decision.rival and decision.rival.ending == "budget"
    return words + " †" * bool(is_cut_off)


def duel_cell(decision: Decision, own: Standing) -> str:
    """As one of two contenders sees it, such as: 2.5x slower."""
    if decision.outcome in NO_WINNER:
        return NO_WINNER[decision.outcome]
    has_won = decision.leader is own
    if margin := _margin(decision):
        return f"{margin} {'faster' if has_won else 'slower'}{_mark(decision)}"
    return ("won" if has_won else "lost") + _mark(decision)


def _margin(decision: Decision) -> str:
    return ">" * (decision.outcome == "budget") + times(decision.ratio[0]) if decision.ratio else ""


def _mark(decision: Decision) -> str:
    return {"budget": " †", "memory": " ‡"}.get(decision.outcome, "")


def no_verdict(case: Case, field: Sequence[Standing], decisions: Sequence[Decision], budget: float) -> str | None:
    """Why there is none at any target."""
    targets = Targets(case.truth)
    if not targets.measurable:
        cause = case.truth.description if case.truth.kind == "none" else "The reference is too coarse, or zero."
        remedy = " A larger --budget also gives the reference more time." * (case.truth.kind == "refinement")
        return f"No verdict. {cause}{remedy}"
    if any(d.outcome == "lost" for d in decisions):
        return "No verdict: a contender's task was lost. Repeat the command with --resume."
    if any(d.leader or d.outcome == "lift" for d in decisions):
        return None
    if case.truth.kind == "data" and case.truth.remark:
        return "No verdict: the data contradict audited solutions."
    endings = {standing.ending for standing in field}
    remedies = [f"a larger --{limit}" for limit in ("budget", "memory") if limit in endings] + ["looser --targets"]
    missed = f"no contender reached {power(targets.values[0])} in {budget:g} s"
    scored = sorted((s.share(s.typical), s.label) for s in field if s.typical.is_scored)
    nearest = "".join(f" The nearest was {label}, at {error:.1e}." for error, label in scored[:1])
    return f"No verdict: {missed}.{nearest} Try {listed(remedies, 'or')}."


def sentence(case: Case, decisions: Sequence[Decision], budget: float) -> str:
    """About the tightest target that anyone reached, and the looser ones that another kind won."""
    last = next((d for d in decisions[::-1] if d.leader or d.outcome == "lift"), None)
    if last is None:
        return f"Neither reached {power(decisions[0].target)} in {budget:g} s."
    others: dict[str, list[str]] = {}
    for d in decisions:
        if d.winner and not (last.winner and d.winner.kind == last.winner.kind):
            others.setdefault(kind_name(d.winner.kind), []).append(power(d.target))
    but = [f"At {listed(targets)}, {kind} won." for kind, targets in others.items()]
    return " ".join([f"At {power(last.target)} of {Targets(case.truth).scale_name}, {_result(last, budget)}.", *but])


def _result(d: Decision, budget: float) -> str:
    if d.leader is None:
        return "the lift alone is enough, so there is no winner"
    leader = leader_name(d.leader)
    if d.rival is None:
        return f"{leader} came first, with no other kind of method in the race"
    if d.outcome == "tie":
        return f"it is too close to call between {d.leader.label} and {d.rival.label}"
    if d.outcome == "memory":
        return f"{leader} won: no rival got there, and memory ended a climb, so --memory may change this verdict"
    if d.ratio is None:
        return f"{leader} won: every rival stalled or failed before it"
    if d.outcome == "budget":
        cause = f"no rival got there in {budget:g} s, so the budget decided this verdict"
        return f"{leader} won by more than {times(d.ratio[0])}: {cause}"
    return f"{leader} won by {times(d.ratio[0])} ({times(d.ratio[1])} to {times(d.ratio[2])}) over {d.rival.label}"
