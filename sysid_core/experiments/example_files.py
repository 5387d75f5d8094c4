"""A simulated measurement, as files: it shows the readers at work and serves as a template."""

import io
import zipfile

import numpy as np

from sysid_core.acoustics.layouts import Grid
from sysid_core.cache import stage
from sysid_core.experiments.settings import PERTURBATIONS, Scene
from sysid_core.experiments.training import perturbed
from sysid_core.files.response_file import wav_bytes
from sysid_core.linalg.excitation import Excitation

_SCENE, _GRID = Scene(taps=512), Grid("arc", (24.0, 0.0), (24, 1))
_SEGMENT = 1500  # samples at each of the 50 places where the simulated talker sways


@stage
def simulated_files() -> dict[str, bytes]:
    """A zip of responses with their positions.csv, and a recording at 10 dB SNR from 13.2°."""
    rng = np.random.default_rng(0)
    angles = perturbed(_GRID.centres, _GRID, _SCENE.spread, rng)[:, :12]
    archive, table = io.BytesIO(), ["file,azimuth,elevation,distance,cluster"]
    with zipfile.ZipFile(archive, "w") as folder:
        for cluster, places in enumerate(angles):
            for index, response in enumerate(_SCENE.responses(_SCENE.points(places))):
                folder.writestr(
                    name := f"simulated_{cluster}_{index}.wav", wav_bytes(response, _SCENE.fs)
                )
                table.append(f"{name},{places[index, 0]:.9f},0,{_SCENE.distance},{cluster}")
        folder.writestr("positions.csv", "\n".join(table) + "\n")
    sway = perturbed(np.array([[13.2, 0.0]]), _GRID, _SCENE.spread, rng)[0, 1:]
    x = 0.2 * rng.standard_normal(PERTURBATIONS * _SEGMENT)
    source = Excitation(x[None], _SCENE.taps)
    pieces = enumerate(_SCENE.responses(_SCENE.points(sway)))
    y = np.concatenate([source.convolve(h)[i * _SEGMENT :][:_SEGMENT] for i, h in pieces])
    y += rng.standard_normal(len(y)) * y.std() / np.sqrt(10)
    return {
        "simulated_responses.zip": archive.getvalue(),
        "simulated_source.wav": wav_bytes(x, _SCENE.fs),
        "simulated_microphone.wav": wav_bytes(y, _SCENE.fs),
    }
