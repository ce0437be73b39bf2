import numpy as np
import pytest

import pdebench
from pdebench import ProblemError
from tests.helpers import text


def reference(path):
    file = path.with_name("p.yaml")
    file.write_text(text("{x: [0, 1]}", "θ'' = 2", ["θ(0) = 0", "θ(1) = 0"], reference=path.name), encoding="utf-8")
    return pdebench.load(file).reference


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_damaged_npz_is_refused_or_read_right(save, tmp_path):
    path, x = tmp_path / "d.npz", np.linspace(0, 1, 9)
    save(path, x=x, θ=x * (x - 1))
    whole, rng = path.read_bytes(), np.random.default_rng(0)
    refused = 0
    for at in range(0, len(whole), 3):
        damaged = whole[:at] + bytes([whole[at] ^ 1 << rng.integers(8)]) + whole[at + 1 :]
        path.write_bytes(whole[:at] if at % 10 == 0 else damaged)
        try:
            assert reference(path).values[:, 0].tolist() == (x * (x - 1)).tolist()
        except ProblemError as error:
            refused += error.file == str(path)
    assert refused > len(whole) / 9


def test_complex_data_for_a_real_unknown_are_refused(tmp_path):
    np.savez(tmp_path / "d.npz", x=[0.5], θ=[1j])
    with pytest.raises(ProblemError, match="complex, but it is real"):
        reference(tmp_path / "d.npz")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_text_beyond_ascii_survives_each_encoding(encoding, tmp_path):
    mark = "\ufeff" * encoding.endswith("be")
    (tmp_path / "d.csv").write_bytes(f"{mark}x,θ\r\n0.5,−0.25\r\n".encode(encoding))
    assert reference(tmp_path / "d.csv").values.tolist() == [[-0.25]]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_ascii_survives_wide_encodings_without_a_mark(encoding, tmp_path):
    (tmp_path / "d.csv").write_bytes("x,u\r\n0.5,-0.25\r\n".encode(encoding))
    (tmp_path / "p.yaml").write_text(text("{x: [0, 1]}", "u' = 2", ["u(0) = 0"], reference="d.csv"))
    assert pdebench.load(tmp_path / "p.yaml").reference.values.tolist() == [[-0.25]]
