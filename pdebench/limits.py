"""The stated limits on input, each well above real use."""

from pdebench.errors import ProblemError

FILE_BYTES = 100_000
YAML_ENTRIES = 20_000  # after aliases are expanded
NESTING = 60  # of YAML, and of a formula
FORMULA_SIZE = 50_000  # operations, with parameters written out
SYMBOLIC_WORK = 300_000  # operands created while one problem is read and differentiated
EXPONENT = 1000
DERIVATIVE_ORDER = 4
AXES = 10
UNKNOWNS = 20
SOUGHT = 50  # names under `find`
SOUGHT_ARGUMENTS = 3
READINGS = 2_000_000  # that are made from `exact`
BREAKPOINTS = 200  # on one axis
LEVELS = 300  # inequalities in the shapes of one problem; each edge of a polygon is one
SWEEP_PROBLEMS = 500
SWEEP_ROWS = 10_000
GRID_NODES = 250_000_000  # about 16 GB
NETWORK_POINTS = 10_000_000
NETWORK_WEIGHTS = 50_000
REFERENCE_BYTES = 200_000_000


def enforce(value: float, limit: int, what: str, remedy: str) -> None:
    if not value <= limit:
        raise refusal(limit, what, remedy)


def refusal(limit: int, what: str, remedy: str) -> ProblemError:
    return ProblemError(f"{what} is over the limit of {limit:,}.", remedy)
