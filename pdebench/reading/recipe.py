"""A file's problem, read again with other values for some of its names."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from pdebench.reading.builder import assemble
from pdebench.reading.declarations import Entries
from pdebench.reading.draft import Draft, read_draft
from pdebench.reading.folder import Folder
from pdebench.reading.loaded import LoadedProblem
from pdebench.symbolic.expression import Expr, bounded_work


@dataclass(frozen=True, eq=False)
class Recipe:
    entries: Entries
    parameters: Entries
    folder: Folder
    truth: Draft | None = None  # read with the values for which `exact` holds, if those are not the ones bound
    by_name: bool = False  # time is known by its name alone

    def __call__(self, bound: Mapping[str, Expr], checked: bool = True) -> LoadedProblem:
        """With these parameters bound to these formulas. Unless `checked`, only their structure is looked at."""
        with bounded_work(), np.errstate(all="ignore"):
            return assemble("", self.draft(bound), self.entries, self.truth, checked)

    def without_exact(self) -> "Recipe":
        """For a method to hold: not even the parsed text of `exact` is left in it."""
        entries = {key: entry for key, entry in self.entries.items() if key != "exact"}
        return replace(self, entries=entries, folder=replace(self.folder, trees={}))

    def draft(self, bound: Mapping[str, Expr]) -> Draft:
        return read_draft(self.entries, self.parameters, self.folder, bound, by_name=self.by_name)
