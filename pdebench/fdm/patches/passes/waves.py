"""Waves, with steps that are tied to the patches.

On curved patches the operator is not quite symmetric, so modes that they do not resolve may grow, by about 1% of their
frequency. Radau's steps damp all that turn too fast for them. So a pass has one frequency Ω: every patch resolves the
waves up to it, and no step is shorter than those need. What is followed is then accurate, and all else decays.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil

import numpy as np

from pdebench.fdm.assembly.jacobian import Jacobian
from pdebench.fdm.patches import refinement
from pdebench.fdm.patches.mesh import Patches
from pdebench.fdm.patches.passes.engine import Passes
from pdebench.fdm.patches.passes.pacing import Pass
from pdebench.fdm.time.condensed import Condensed
from pdebench.numerics.marching import Breakdown
from pdebench.numerics.panels import Panel, radau_nodes
from pdebench.numerics.radau import Radau
from pdebench.symbolic.program import Array

_STAGES = 10
_TURN = 12.0  # radians of Ω in a step, which errs by 2e-3 there. At 1.5 Ω, it halves an amplitude.
_PER_NODE = 1.9  # radians of the wave Ω along a patch, for each of its nodes: 3.3 nodes to a wave
_FIRST_SHARE = 1e-4  # of the range
_DISTINCT = 1.35  # the least rise of Ω far from the goal: with kinks, a nearer pass would share most of its error
_RISE = 1.08  # of Ω, from each candidate for the next pass to the next
_CHEAPEST_DEGREE = 10  # for a given Ω: a lower one needs more nodes for each wave, and a higher one has dear blocks
_NEAR = 10  # times the goal: from here on the degree rises, so that every patch differs from the pass before
_LOCAL = 40  # times the highest mode in time: a larger tail is no wave, but a feature that stays where it is
_FACTORING = 25  # steps that take as long as their factorisations
_AIM, _QUIET = (
    0.1,
    1e-12,
)  # of the tolerance: the highest mode that a longer step aims at, and the least that is believed
_MANY_STEPS, _BOLD_STEPS = 300, 4  # past the first count, the second is tried: the waves may be too fast to be stirred
_MOST_HALVINGS = 8  # of the shortest step, where Newton's method fails in it
_DIRECTIONS = np.linspace(0, np.pi, 8, endpoint=False)  # in which speeds are taken
_SLOWEST = 0.05  # of the usual speed: where waves stand still, no patch could resolve them


class Waves(Passes):
    name = "Radau"
    _speeds: Array  # by chart

    def first(self, mesh: Patches) -> Pass:
        self._speeds = self._slowest_speeds(mesh)
        frequency = max(float(self._resolved(mesh).min()), _TURN / self.time.length)
        steps = frequency * self.time.length / _TURN
        return self._pass(mesh, frequency, _FIRST_SHARE, steps if steps < _MANY_STEPS else _BOLD_STEPS)

    def _slowest_speeds(self, mesh: Patches) -> Array:
        """In each chart at the start, from the eigenvalues -c² |k|² of the second derivatives for a wave k."""
        u, velocities, (x, y) = np.nan_to_num(mesh.tabulate(self.form.initial)), mesh.plane.velocities, mesh.plane.space
        system, full = mesh.system(self.form.governing, u), list(mesh.plane.rules.fluxes)
        start = self.form.time, np.array(self.time.end(self.form.backward))
        symbols = np.zeros((len(_DIRECTIONS), len(mesh.tiling), mesh.degree**2, len(full), len(full)))
        for p in Jacobian(system, u, start, system.equations).products:
            if p.variable.order == 2 and velocities.get(p.block.unknown) in full:
                along = np.cos(_DIRECTIONS) ** p.variable.alpha[x] * np.sin(_DIRECTIONS) ** p.variable.alpha[y]
                row, column = full.index(velocities[p.block.unknown]), full.index(p.variable.unknown)
                symbols[..., row, column] += along[:, None, None] * p.coefficient
        squares = np.linalg.eigvals(symbols) if len(full) > 1 else symbols[..., 0]
        by_patch, speeds = np.sqrt(np.abs(squares).min(axis=(0, 2, 3))), np.full(len(mesh.plane.charts), np.inf)
        np.minimum.at(speeds, mesh.tiling.chart, by_patch)
        return np.asarray(np.maximum(speeds, _SLOWEST * np.sqrt(np.abs(squares).mean()) or np.inf))

    def _resolved(self, mesh: Patches) -> Array:
        """The frequency that is, by axis and patch. A wave along a joint has the slower side's length on both."""
        speeds, joints = np.tile(self._speeds[mesh.tiling.chart], (2, 1)), mesh.tiling.joints
        for own, other in ((joints.short, joints.long), (joints.long, joints.short)):
            np.minimum.at(speeds, (own % 4 // 2, own // 4), self._speeds[mesh.tiling.chart[other // 4]])
        return np.asarray(_PER_NODE * mesh.degree * speeds / mesh.tiling.lengths())

    def _pass(self, mesh: Patches, frequency: float, share: float, steps: float) -> Pass:
        while (is_long := self._resolved(mesh) < frequency).any():
            self.goal.afford(f"A grid of {mesh.shape} nodes", 8 * _STAGES * mesh.factored_entries, 0)
            mesh = replace(mesh, tiling=mesh.tiling.halved(is_long))
        memory = _STAGES * 8 * (mesh.factored_entries + 2 * steps * self.count * mesh.nodes)
        return Pass(mesh, share, mesh.factored_entries * (steps + _FACTORING), memory, frequency, steps)

    def finer(self, tails: refinement.Tails, in_time: float) -> Iterator[Pass]:
        degree, is_near = self.present.mesh.degree, in_time < _NEAR
        mesh = self.refined(tails, max(1, _LOCAL * in_time), int(is_near))
        if not is_near or degree < _CHEAPEST_DEGREE:
            mesh = replace(mesh, degree=max(min(degree + 2, _CHEAPEST_DEGREE), mesh.degree if is_near else degree))
        # At the shortest step, the highest mode in time falls with this power of Ω, if the solution is smooth.
        wanted = _RISE * max(in_time, 1) ** (1 / (_STAGES - 2))
        rise, share = min(wanted, _DISTINCT), min(self.present.share / 2, self.negligible_share)
        while rise <= wanted:
            yield self._pass(mesh, rise * self.present.frequency, share, rise * self.record.steps)
            rise *= _RISE

    def panels(self, system: Condensed, start: float, end: float, y: Array) -> Iterator[Panel]:
        """Each step is a whole number of the shortest. It is doubled where the solution changes more slowly."""
        stepper, highest = Radau(system, _STAGES), radau_nodes(_STAGES).modes[-1]
        count = ceil(abs(end - start) * self.present.frequency / _TURN)
        stride = max(1, int(self.time.length * self.present.frequency / _TURN / self.present.steps))
        done, most, before = 0, count * 2**_MOST_HALVINGS, None
        unknowns = slice(self.count * self.present.mesh.nodes)
        while done < count:
            self.goal.check_time()
            unit, stride, allowed = (end - start) / count, min(stride, count - done), self.allowed(system)
            t = start + done * unit
            states = stepper.attempt(t, y, stride * unit, lambda states: self.allowed(system), before)
            excess = np.nan if states is None else np.abs(highest @ (states - y) / allowed)[unknowns].max()
            if stride > 1 and not excess <= 1:
                stride = max(1, stride // 4)
            elif not np.isfinite(excess):
                if count == most:
                    raise Breakdown(t)
                count, done = 2 * count, 2 * done
            else:
                done, y = done + stride, states[-1]
                before = Panel(t, end if done == count else start + done * unit, states, max(excess, _QUIET))
                yield before
                stride <<= max(0, int(-np.log2(before.excess / _AIM) / _STAGES))
