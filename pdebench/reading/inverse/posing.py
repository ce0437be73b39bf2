"""An inverse problem: the forward problem at the starting values, with all that it takes to fit the sought."""

from collections.abc import Sequence
from dataclasses import replace

from pdebench import limits
from pdebench.errors import MissingCondition, ProblemError, SurplusCondition, located
from pdebench.problem.inverse import Inverse, Readings, Requirement, Sought
from pdebench.problem.structure import is_homogeneous
from pdebench.reading.declarations import Entries, implied_unknowns
from pdebench.reading.document import Entry
from pdebench.reading.draft import check_keys, is_from_exact
from pdebench.reading.folder import Folder
from pdebench.reading.inverse import checks
from pdebench.reading.inverse.conditions import Conditions, parted
from pdebench.reading.inverse.readings import read_readings
from pdebench.reading.inverse.sought import among_parameters, read_sought, take_true_values, where_used
from pdebench.reading.loaded import LoadedProblem
from pdebench.reading.outputs import read_requirement
from pdebench.reading.recipe import Recipe
from pdebench.symbolic.expression import ONE, Expr

_MOST_AMENDMENTS = 60  # conditions that are filled in or set aside: more than any system has


class Posing:
    """The file is amended until it is a forward problem's, in which the sought are parameters."""

    def __init__(self, entries: Entries, parameters: Entries, folder: Folder) -> None:
        check_keys(entries, "domain", "equations")
        self.entries, self.folder = dict(entries), folder
        self.find = entries.get("find", Entry("")).mapping("find: {k: 1}")
        limits.enforce(len(self.find), limits.SOUGHT, "The number of names under 'find'", "Use fewer.")
        self.parameters = among_parameters(self.find, parameters)
        self.true_values = take_true_values(self.entries, self.find)
        self.true_parameters = among_parameters(self.find | self.true_values, parameters)
        listed = entries.get("conditions", Entry(""))
        self.line, items = listed.line or 1, listed.items() if listed.value else []
        if "unknowns" not in entries:
            declared = [*self.parameters, *(name for key in ("domain", "shapes") for name in self._names_under(key))]
            self.entries["unknowns"] = implied_unknowns(entries["equations"], Entry(items), declared)
        self.conditions, self.imbalance, self.is_incomplete = Conditions(), "", False
        self.sought: list[Sought] = []
        draft = self._recipe(self.parameters).draft({})
        self.scope, self.box = draft.scope, draft.box
        self.sought = [read_sought(key, entry, draft.scope, draft.box) for key, entry in self.find.items()]
        self.conditions = parted(items, self._recipe(self.parameters).draft(self._starts(symbolic=True)))

    def _names_under(self, key: str) -> list[str]:
        entry = self.entries.get(key)
        return list(entry.value) if entry and isinstance(entry.value, dict) else []

    def _starts(self, symbolic: bool) -> dict[str, Expr]:
        """An implied function is 1 until it has been set up."""
        implied = dict.fromkeys(self.conditions.names.values(), ONE)
        return implied | {own.name: own.formula(own.first, symbolic) for own in self.sought}

    def _recipe(self, parameters: Entries, without: Sequence[str] = ()) -> Recipe:
        """With the conditions as they stand."""
        entries = {key: entry for key, entry in self.entries.items() if key not in without}
        entries["conditions"] = Entry(self.conditions.entries(), self.line)
        coordinates = ", ".join(self._names_under("domain"))
        implied = [f"{name}({coordinates})" for name in self.conditions.names.values()]
        implied += [own.name for own in self.sought if own.is_implied and not own.arguments]
        return Recipe(
            entries,
            {**parameters, **dict.fromkeys(implied, Entry("0", self.line))},
            self.folder,
            by_name=self.is_incomplete,
        )

    def _members(self, without: Sequence[str] = ("outputs",)) -> Recipe:
        """It knows `exact` only if data are derived from that."""
        derives = "source" in self.entries or any(is_from_exact(c.text("")) for c in self.conditions.entries())
        if not (derives and "exact" in self.entries):
            return self._recipe(self.parameters, without).without_exact()
        return replace(self._recipe(self.parameters, without), truth=self._recipe(self.true_parameters).draft({}))

    def _template(self) -> LoadedProblem:
        conditions = self.conditions
        for _ in range(_MOST_AMENDMENTS):
            try:
                return self._members()(self._starts(symbolic=True), checked=False)
            except SurplusCondition as error:
                conditions.shed(error)
            except MissingCondition as error:
                has_one_to_spare = len(conditions.further) > len(self.find) + len(conditions.implied)
                if not ("data" in self.entries or (len(self.box) == 1 and has_one_to_spare)):
                    raise
                if self.is_incomplete or len(self.box) == 1:
                    conditions.fill(error, self.scope)
                self.is_incomplete = len(self.box) > 1  # so a coordinate may have been mistaken for time
        raise ProblemError("Too many conditions are missing.", "Give more of them.", line=self.line)

    def problem(self, name: str, refusal: ProblemError | None) -> LoadedProblem:
        """`refusal` is why the file is no forward problem, if it has neither `find` nor `data`."""
        template = self._template()
        if self.conditions.keep_gauges(template.gauge.floating):
            template = self._template()
        exact, readings = self._exact(), None
        if "data" in self.entries:
            readings = read_readings(self.entries["data"], template, self.scope, exact)
        template, requirements = self._completed(template, readings)
        checks.check_used(template, requirements, self.find)
        if readings:
            checks.check_fit(template, self.sought, self.entries["data"])
        else:
            checks.check_count(template, self.sought, requirements, list(self.find.values()), refusal, self.line)
        symbolic = checks.differentiable(template, requirements)
        inverse = Inverse(tuple(self.sought), readings, requirements, symbolic, self._members(), self.imbalance or None)
        true = self._recipe(self.true_parameters).draft({}).scope.parameters if self.true_values else {}
        return replace(
            self._at_start(checked=True, without=()),
            name=name,
            inverse=inverse,
            exact=exact,
            true_values={
                s.name: s.in_own_arguments(true[s.name].value) for s in self.sought if true and not s.is_implied
            },
            with_outputs=self._members(without=()),
        )

    def _completed(
        self, template: LoadedProblem, readings: Readings | None
    ) -> tuple[LoadedProblem, tuple[Requirement, ...]]:
        """With the intervals of the sought functions, and with all that is implied."""
        entries = self.find.values()
        self.sought = [where_used(own, e, template, readings) for own, e in zip(self.sought, entries, strict=True)]
        if self.conditions.names:
            self.sought += self.conditions.sought(self._at_start(checked=False), readings)
        if readings:
            self.sought += self.conditions.pin(template, readings, self.scope)
        if any(own.arguments or own.is_implied for own in self.sought):
            template = self._template()
        assert template.names
        requirements = []
        for _, entry in sorted(self.conditions.further.items()):
            with located(line=entry.line):
                requirements.append(read_requirement(entry.text("a condition"), entry.line, template, template.names))
        is_one_over = readings is None and checks.surplus(self.sought, requirements) == 1
        if is_one_over and template.time is None and is_homogeneous(template):
            self._add_imbalance()
            template = self._template()
        return template, tuple(requirements)

    def _add_imbalance(self) -> None:
        """If 0 solves the problem and a condition rules that out, the operator must be singular."""
        self.imbalance = self.conditions.free_name("imbalance", self.scope)
        (first, *others), line = self.entries["equations"].items(), self.entries["equations"].line
        amended = Entry(f"{first.text('an equation')} + {self.imbalance}", first.line)
        self.entries["equations"] = Entry([amended, *others], line)
        self.sought.append(Sought(self.imbalance, is_implied=True))

    def _at_start(self, checked: bool, without: Sequence[str] = ("outputs",)) -> LoadedProblem:
        try:
            return self._members(without)(self._starts(symbolic=False), checked)
        except ProblemError as error:
            error.cause = "At the starting values of 'find': " * bool(self.find) + error.cause
            raise

    def _exact(self) -> tuple[Expr, ...] | None:
        """It is checked against the problem with the true values."""
        if "exact" not in self.entries:
            return None
        recipe = self._recipe(self.true_parameters, ("outputs",))
        exact = self.conditions.names and recipe({}, checked=False).exact
        return recipe({name: exact[m] for m, name in self.conditions.names.items()} if exact else {}).exact
