"""Problems on which rungs can share a mistake. Their truths come from outside the solvers, and are in no file."""

from collections.abc import Callable

from benchmarks.traps import fronts, instabilities, interfaces, scales, unseen
from benchmarks.traps.sketch import Trap

TRAPS: dict[str, Callable[[int], Trap]] = {
    "aliased source": unseen.aliased_source,
    "aliased start": unseen.aliased_start,
    "aliased 2D": unseen.aliased_plane,
    "round source": unseen.round_source,
    "thin source": unseen.thin_source,
    "slanted strip": unseen.slanted_strip,
    "short pulse": unseen.short_pulse,
    "pulse train": unseen.pulse_train,
    "traffic": fronts.traffic,
    "shock": fronts.shock,
    "breaking wave": fronts.breaking_wave,
    "dam break": fronts.dam_break,
    "Hamilton-Jacobi": fronts.hamilton_jacobi,
    "porous medium": fronts.porous_medium,
    "growing mode": instabilities.growing_mode,
    "growing ODE": instabilities.growing_ode,
    "resonance": instabilities.resonance,
    "fixed resonance": instabilities.fixed_resonance,
    "fixed Stokes": instabilities.fixed_stokes,
    "two scales": scales.two_scales,
    "offset": scales.offset,
    "hot patch": interfaces.hot_patch,
    "boundary pulse": interfaces.boundary_pulse,
    "jump in mass": interfaces.jump_in_mass,
}
