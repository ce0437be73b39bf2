"""The charts and tilings of patches, against areas and against their own inverses."""

import numpy as np
import pytest

from pdebench.fdm.patches.charts import Charts
from pdebench.fdm.patches.segments import Curve, cross
from pdebench.fdm.patches.square import square
from pdebench.fdm.patches.tiling import Tiling
from pdebench.fdm.patches.triangulation import TooThin


def polygon(*z):
    return [Curve(lambda s, a=a, b=b: a + (b - a) * s + 0j) for a, b in zip(z, [*z[1:], z[0]], strict=True)]


def arc(centre, radius, start, angle, is_interface=False):
    return Curve(lambda s: centre + radius * np.exp(1j * (start + angle * s)), is_interface)


def hole(centre, radius, start=0.3):
    return arc(centre, radius, start, -2 * np.pi)


SQUARE = polygon(0, 1, 1 + 1j, 1j)
REGIONS = {
    "L": (polygon(0, 2, 2 + 1j, 1 + 1j, 1 + 2j, 2j), 3),
    "holes 1e-5 apart": ([*SQUARE, hole(0.3 + 0.5j, 0.2), hole(0.65001 + 0.5j, 0.15)], 1 - 0.0625 * np.pi),
    "tangent face": ([*polygon(0, 0.4, 1, 1 + 1j, 1j), hole(0.4 + 0.3j, 0.3, -np.pi / 2)], 1 - 0.09 * np.pi),
    "crescent": ([arc(0, 1, 0, 2 * np.pi), hole(0.4, 0.6, 0)], 0.64 * np.pi),
    "lens": ([arc(-1j, 2**0.5, np.pi / 4, np.pi / 2), arc(1j, 2**0.5, -3 * np.pi / 4, np.pi / 2)], np.pi - 2),
    "sharp corner": (polygon(0, 1, 0.7 + 0.03j), 0.015),
    "pinhole": ([*SQUARE, hole(0.3 + 0.4j, 1e-4)], 1 - 1e-8 * np.pi),
    "millimetres": ([*polygon(0, 1e-3, 1e-3 + 1e-3j, 1e-3j), hole(5e-4 + 4e-4j, 2e-4)], 1e-6 - 4e-8 * np.pi),
    "star": ([Curve(lambda s: (1 + 0.3 * np.cos(10 * np.pi * s)) * np.exp(2j * np.pi * s))], 1.045 * np.pi),
    "interface": ([*SQUARE, arc(0.37 + 0.61j, 0.03, 0, 2 * np.pi, is_interface=True)], 1),
}


def refined(name):
    rng, tiling = np.random.default_rng(0), Tiling.of(Charts(REGIONS[name][0], {}))
    for _ in range(2):
        tiling = tiling.halved(rng.random((2, len(tiling))) < 0.15).graded(
            rng.integers(3, size=tiling.charts.junctions)
        )
    return tiling


@pytest.mark.parametrize("name", REGIONS)
def test_patches_cover_the_region_once_without_a_fold(name):
    tiling, nodes = refined(name), square(12)
    _, along, across = tiling.map(nodes.grid[nodes.on_grid[: nodes.inner]])
    jacobians = cross(along, across)
    assert jacobians.min() > 0
    assert (jacobians @ np.outer(nodes.weights, nodes.weights).ravel()).sum() == pytest.approx(REGIONS[name][1], 1e-11)


@pytest.mark.parametrize("name", REGIONS)
def test_points_are_found_where_they_were_put(name):
    tiling, local = refined(name), np.array([0.02 + 0.97j, 0.6 + 0.3j])
    patches, found = tiling.locate(*tiling.charts.locate(tiling.map(local)[0].ravel()))
    assert (patches == np.arange(len(tiling)).repeat(2)).all()
    assert np.abs(found - np.tile(local, len(tiling))).max() < 1e-6


@pytest.mark.parametrize("name", ["L", "crescent", "interface"])
def test_the_two_sides_of_each_joint_coincide(name):
    tiling, s = refined(name), np.linspace(0, 1, 17)  # of which every short side's ends are some, or nearly
    sides = tiling.map(np.concatenate([s, s + 1j, 1j * s, 1 + 1j * s]))[0].reshape(-1, len(s))
    short, long, spans, free = tiling.joints
    on_samples = (spans * 16 % 1 == 0).all(axis=1)
    ends = np.take_along_axis(sides[long], (spans * 16).astype(int), axis=1)
    assert on_samples.mean() > 0.9
    assert np.abs(sides[short][:, [0, -1]] - ends)[on_samples].max() < 1e-13
    assert np.bincount(long, np.diff(spans)[:, 0])[long] == pytest.approx(1)
    assert (tiling.curves(free) >= 0).all()


def test_a_shape_too_thin_to_mesh_is_refused_with_its_position():
    with pytest.raises(TooThin, match=r"too thin .* near \(0\.5, 0\.5\)"):
        Charts([*SQUARE, hole(0.5 + 0.5j, 3e-7), hole(0.5000004 + 0.5000004j, 2e-7)], {})
