import io
import json
import zipfile
from pathlib import Path

import dense
import h5py
import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from scipy.io import loadmat, savemat

import sysid_core as sysid
from sysid_core.cli import main
from sysid_core.experiments.example_files import simulated_files
from sysid_core.files.access import File, most_values
from sysid_core.files.model_file import model_settings
from sysid_core.files.positions import read_positions
from sysid_core.models.neighbourhoods import cluster_members

H = (np.random.default_rng(5).normal(size=(12, 80)) * 0.85 ** np.arange(80)).astype(np.float32)
POINTS = np.column_stack([np.arange(12) / 10, np.ones(12), np.zeros(12)])


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def folder():
    Path("set").mkdir()
    for index, h in enumerate(H):
        soundfile.write(f"set/ir{index}.wav", h, 8000, "FLOAT")
    Path("set/._ir0.wav").write_text("not audio")
    return "set"


def archive():
    with zipfile.ZipFile("set.zip", "w", zipfile.ZIP_DEFLATED) as file:
        for path in Path(folder()).iterdir():
            file.write(path)
    return "set.zip"


def mat73():
    with h5py.File("a.mat", "w", userblock_size=512) as file:
        file["data/ir"], file["data/Fs"] = H, [[8000.0]]
    with Path("a.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    return "a.mat"


def sofa(moving="SourcePosition", values=POINTS, kind="cartesian", delay=0):
    with h5py.File("a.sofa", "w") as file:
        file["Data.IR"], file["Data.SamplingRate"] = np.stack([H, -H], 1), [8000]
        file["Data.Delay"] = [[delay, delay]]
        for name in ("SourcePosition", "ListenerPosition"):
            file[name] = values if name == moving else [[0, 0, 0]]
        file[moving].attrs["Type"] = kind
    return "a.sofa"


WRITERS = {
    "folder": folder,
    "zip": archive,
    "many channels": lambda: soundfile.write("a.wav", H.T, 8000, "FLOAT") or "a.wav",
    "mat, time first": lambda: (
        savemat("a.mat", {"s": {"ir": H.T, "fs": 8000}}, do_compression=True) or "a.mat"
    ),
    "mat, time last": lambda: savemat("a.mat", {"ir": H, "Fs": 8000, "xyz": POINTS}) or "a.mat",
    "mat 7.3": mat73,
    "npz": lambda: np.savez("a.npz", h=H, sample_rate=8000) or "a.npz",
}


@pytest.mark.parametrize("kind", WRITERS)
def test_every_container_gives_the_same_set(kind):
    training = sysid.read_training(WRITERS[kind]())
    np.testing.assert_array_equal(training.responses, H)
    assert training.fs == 8000


@pytest.mark.parametrize("moving", ["SourcePosition", "ListenerPosition"])
def test_sofa_gives_the_positions_of_whichever_moves(moving):
    training = sysid.read_training(sofa(moving), channel=1)
    np.testing.assert_array_equal(training.responses, -H)
    np.testing.assert_array_equal(training.positions, POINTS)


def test_sofa_spherical_positions_and_delays():
    angles = np.column_stack([np.linspace(0, 90, 12), np.zeros(12), np.full(12, 2)])
    training = sysid.read_training(sofa(values=angles, kind="spherical", delay=3), channel=0)
    np.testing.assert_allclose(training.positions[[0, -1]], [[2, 0, 0], [0, 2, 0]], atol=1e-12)
    np.testing.assert_allclose(training.responses, np.pad(H, ((0, 0), (3, 0))), atol=1e-12)


def test_hdf5_links_to_other_files_are_not_followed():
    Path(sofa()).rename("private.sofa")
    with h5py.File("a.sofa", "w") as file:
        file["Data.IR"] = h5py.ExternalLink("private.sofa", "Data.IR")
    with pytest.raises(ValueError, match="not impulse responses"):
        sysid.read_training("a.sofa")
    with h5py.File("a.sofa", "w") as file:
        file.create_dataset("Data.IR", (2, 1, 8), "f8", external=[("private.sofa", 0, 128)])
    with pytest.raises(ValueError, match="in another file"):
        sysid.read_training("a.sofa")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("x,y,z,cluster\n1.5,-2,0.25,a\n", "utf-8"),
        ("Room A;;;\r\n\r\nX;Y;Z;Cluster\r\n;;;\r\n1,5;−2;0,25;a\r\n", "utf-8-sig"),
        ('z (cm)\tY [m]\tx_mm\tCLUSTER\tnotes\n25\t-2\t1500\t a\t"b, c"\n', "utf-16"),
        ('sep=,\nx, y, z, cluster,\n"1,5", -2, 2.5E-01, a,\n', "cp1252"),
    ],
)
def test_tables_as_spreadsheets_save_them(text, encoding):
    table = read_positions(File.in_memory("p.csv", text.encode(encoding)))
    np.testing.assert_allclose(table.points, [[1.5, -2, 0.25]])
    assert table.clusters.tolist() == ["a"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2", "no header row"),
        ("x,y,z\n1,5,2,3", "line 2 has more cells"),
        ("x,y,z\n\n1,n/a,3", "line 3 has 'n/a' for y"),
        ("x,y,z\n1,,3", "line 2 has no y"),
        ("x (ft),y,z\n1,2,3", "gives x in 'ft'"),
        ("x,y,z\n1,2,3", "1 positions for 12"),
        ("file,x,y,z\nir1.wav,1,2,3", "no row for set/ir0.wav"),
        ("file,x,y,z\nother.wav,1,2,3", "'other.wav', which matches 0"),
    ],
)
def test_bad_tables_name_the_line_and_the_cause(text, message):
    Path("p.csv").write_text(text)
    with pytest.raises(ValueError, match=f"p.csv: .*{message}"):
        sysid.read_training(folder(), "p.csv")


def test_rows_are_matched_to_files_by_name():
    rows = [f"C:\\old\\IR{i}.WAV;{90 * i};0;2" for i in reversed(range(12))]
    Path("p.csv").write_text("\n".join(["File;Azimuth (°);Elevation;Distance", *rows]), "utf-8")
    positions = sysid.read_training(folder(), "p.csv").positions
    np.testing.assert_allclose(positions[:3], [[2, 0, 0], [0, 2, 0], [-2, 0, 0]], atol=1e-12)


def lying_npy():
    stream = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        stream, {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    )
    return Path("a.npy").write_bytes(stream.getvalue()) and "a.npy"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (sofa, "--channel, from 0 to 1, or keep them all with --microphones"),
        (lambda: savemat("a.mat", {"l": H, "r": H}) or "a.mat", "--variable"),
        (lambda: savemat("a.mat", {"h": np.ones((40, 50)), "fs": 1}) or "a.mat", "--time-axis"),
        (lambda: np.save("a.npy", H) or "a.npy", "--fs"),
        (lambda: np.savez("a.npz", h=H * np.nan, fs=1) or "a.npz", "NaN"),
        (lambda: np.savez("a.npz", h=np.array([{}])) or "a.npz", "pickle"),
        (lambda: Path("a.wav").write_text("text") and "a.wav", "cannot be read as audio"),
        (lambda: Path("a.zip").write_text("text") and "a.zip", "cannot be read as a zip"),
        (lambda: "missing.sofa", "No such file"),
        (lying_npy, "past the limit"),
    ],
)
def test_bad_input_is_one_line_and_leaves_the_output_alone(make, message):
    sysid.save_model(sysid.fit(sysid.TrainingSet(H, 8000)), "model.npz")
    earlier = Path("model.npz").read_bytes()
    result = run("train", name := make(), "-o", "model.npz")
    assert (result.exit_code, len(result.stderr.splitlines())) == (1, 1)
    assert name in result.stderr
    assert message in result.stderr
    assert Path("model.npz").read_bytes() == earlier


@pytest.mark.parametrize("kind", WRITERS)
def test_the_unpacked_size_is_limited(kind):
    name, token = WRITERS[kind](), most_values.set(300)
    try:
        with pytest.raises(ValueError, match="past the limit of 300"):
            sysid.read_training(name)
    finally:
        most_values.reset(token)


def test_an_input_is_never_overwritten():
    assert "would be overwritten" in run("train", WRITERS["npz"](), "-o", "a.npz").stderr


def test_the_version_1_fixture_opens_whole():
    model = sysid.load_model(Path(__file__).parent / "fixtures/model_v1.npz")
    training = model.training
    np.testing.assert_array_equal(training.responses, np.arange(24).reshape(6, 4) ** 2 / 64)
    np.testing.assert_array_equal(training.positions, np.arange(18).reshape(6, 3))
    assert (training.fs, "".join(training.clusters), training.origin.tolist()) == (
        8000,
        "aaabbb",
        [1, 2, 3],
    )
    assert (model.k, model.centred) == (2, False)


@pytest.mark.parametrize("method", ["auto", "global-pca", "local-pca"])
def test_a_loaded_model_gives_identical_estimates(arc_model, rng, method):
    sysid.save_model(arc_model, "m.npz")
    x = rng.normal(size=20_000)
    y = dense.heard(x, dense.on_arc(20), 10, rng)
    before, after = (
        sysid.identify(m, x, y, method=method, segments=8 if "local" in method else None)
        for m in (arc_model, sysid.load_model("m.npz"))
    )
    np.testing.assert_array_equal(after.response, before.response)


@pytest.mark.parametrize(("scale", "stored"), [(1, "float32"), (0.1, "float64"), (1e99, "float64")])
def test_a_model_is_stored_in_single_precision_only_without_loss(rng, scale, stored):
    responses = scale * rng.normal(size=(5, 16)).astype(np.float32).astype(float)
    sysid.save_model(sysid.fit(sysid.TrainingSet(responses, 8000), 3, centred=False), "m.npz")
    training = sysid.load_model("m.npz").training
    assert training.responses.dtype == stored
    np.testing.assert_array_equal(training.rows(np.arange(5)), responses, strict=True)
    assert model_settings(File.of("m.npz")) == (8000, 3, False)


def test_damaged_and_newer_models_are_refused_by_name():
    sysid.save_model(sysid.fit(sysid.TrainingSet(H, 8000)), "m.npz")
    whole = Path("m.npz").read_bytes()
    for damaged in (whole[:-40], whole[:3000] + b"\0\0\0" + whole[3003:]):
        Path("bad.npz").write_bytes(damaged)
        with pytest.raises(ValueError, match=r"bad\.npz: .*damaged"):
            sysid.load_model("bad.npz")
    np.savez("new.npz", **{**np.load("m.npz"), "format_version": 3})
    with pytest.raises(ValueError, match=r"new\.npz: has format version 3"):
        sysid.load_model("new.npz")
    with pytest.raises(ValueError, match=r"new\.npz: has format version 3"):
        sysid.read_training("new.npz")


def test_a_failed_save_keeps_the_old_model(monkeypatch):
    Path("m.npz").write_text("earlier")
    monkeypatch.setattr(np, "savez", lambda stream, **arrays: stream.write(b"half") and 1 / 0)
    with pytest.raises(ZeroDivisionError):
        sysid.save_model(sysid.fit(sysid.TrainingSet(H, 8000)), "m.npz")
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("m.npz", "earlier")]


READERS = {
    "h.wav": lambda name: soundfile.read(name)[0],
    "h.npy": np.load,
    "h.mat": lambda name: loadmat(name)["response"][:, 0],
    "h.csv": lambda name: np.loadtxt(name, delimiter=",", skiprows=1)[:, 1],
}


@pytest.mark.parametrize("output", READERS)
def test_identify_writes_the_response_at_its_true_scale(rng, output):
    x = rng.normal(size=3000) / 100
    soundfile.write("x.wav", np.column_stack([x, x]), 8000, "FLOAT")
    soundfile.write(
        "y.wav", np.column_stack([x, np.convolve(x, 5 * H[0])[:3000]])[:2800], 8000, "FLOAT"
    )
    command = ("identify", "x.wav", "y.wav", "-o", output, "--method", "ls", "--taps", 80)
    assert "y.wav: has 2 channel" in run(*command).stderr
    assert run(*command, "--channel", 1).exit_code == 0
    np.testing.assert_allclose(READERS[output](output), 5 * H[0], atol=1e-5)


def test_the_template_trains_identifies_and_evaluates():
    for name, content in simulated_files().items():
        Path(name).write_bytes(content)
    responses, *recording = simulated_files()
    assert "24 clusters" in run("train", responses, "-o", "m.npz").stdout
    for options in (["--plot", "h.png"], ["--method", "local-pca", "--segments", 50]):
        x, y, _ = json.loads(
            run("identify", "m.npz", *recording, "-o", "h.wav", "--json", *options).stdout
        )["position"]
        assert np.degrees(np.arctan2(y, x)) == pytest.approx(13.2, abs=0.8)
    assert Path("h.png").read_bytes().startswith(b"\x89PNG")
    methods = json.loads(run("evaluate", "m.npz", "--trials", 4, "--json").stdout)["methods"]
    assert set(methods) == set(sysid.METHODS)
    np.testing.assert_allclose(
        methods["ls"]["mean_mse_db"], dense.db(512 / 5511) - np.array([-10, 0, 10, 20]), atol=0.5
    )


def test_evaluation_never_trains_on_the_position_it_tests(rng):
    unrelated = np.repeat(rng.normal(size=(10, 200)), 2, axis=0)  # each place measured twice
    training = sysid.TrainingSet(unrelated, 8000, np.repeat(POINTS[:10], 2, axis=0))
    assert np.all(
        sysid.evaluate(training, methods=["global-pca"]).curves["global-pca"].level()[0] > -1
    )


@pytest.mark.parametrize("with_positions", [True, False])
def test_neighbourhoods_are_formed_without_labels(arc_model, with_positions):
    known = arc_model.training
    members = cluster_members(
        sysid.TrainingSet(known.responses, 16_000, known.positions if with_positions else None)
    )
    assert set(np.concatenate(members)) == set(range(45 * 51))
    purity = [np.bincount(known.clusters[rows]).max() / len(rows) for rows in members]
    assert np.mean(purity) >= (1 if with_positions else 0.9)


@pytest.mark.parametrize(
    ("name", "shape", "gains"),
    [
        ("kth_freja", (100, 5179), [14.7, 7.7, 2.4, 0.7]),
        ("kemar", (360, 512), [21.6, 22.2, 20.2, 16.5]),
        ("surrey_room_a", (37, 6259), [8.5, 3.5, 1.0, 0.2]),
        ("surrey_room_a/wav", (37, 6259), [8.5, 3.5, 1.0, 0.2]),
    ],
)
def test_measured_sets_load_and_training_helps(data, name, shape, gains):
    assert sysid.read_training(data / name, channel=0).responses.shape == shape
    curves = sysid.evaluate(
        sysid.read_training(data / name, channel=0, taps=1024), methods=["ls", "auto"]
    ).curves
    assert np.all(curves["ls"].level()[0] - curves["auto"].level()[0] > np.subtract(gains, 1.5))
