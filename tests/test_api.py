"""The public names: their signatures, types, examples and manual."""

import ast
import doctest
import functools
import graphlib
import importlib
import inspect
import re
import subprocess
import sys
import typing
from pathlib import Path

import numpy as np
import pytest
import soundfile
import sysid_dashboard
from sysid_dashboard import figures
from sysid_dashboard.pages.page import Page
from sysid_dashboard.pages.room import RoomPage

import sysid_core as sysid
from sysid_core.experiments.evaluation import evaluations
from sysid_core.experiments.sweep import sweeps
from sysid_core.files import recordings, survey

CHECKOUT, CORE = Path(__file__).parents[1], Path(sysid.__file__).parent
MANUAL = (CHECKOUT / "docs" / "api.md").read_text("utf-8")
EXPORTS = {name: one for name in sysid.__all__ if callable(one := getattr(sysid, name))}
DASHBOARD = {
    "app": sysid_dashboard.app,
    "extension": sysid_dashboard.extension,
    "Chart": figures.Chart,
    "live": Page.live,
    "charts": Page.charts,
}
SUBPACKAGES = [
    importlib.import_module(".".join(stub.parent.relative_to(CORE.parent).parts))
    for stub in sorted(CORE.glob("*/**/__init__.pyi"))
]


def methods_of(kind):
    for name, member in vars(kind).items():
        if name == "__init__" or not name.startswith("_"):
            if isinstance(member, property):
                yield member.fget
            elif isinstance(member, functools.cached_property):
                yield member.func
            elif inspect.isroutine(member):
                yield getattr(kind, name)


def types_in(annotation):
    """The package's own classes, at any depth."""
    if inspect.isclass(annotation) and annotation.__module__.startswith("sysid_core"):
        yield annotation
    for part in annotation if isinstance(annotation, list) else typing.get_args(annotation):
        yield from types_in(part)


def types_of(function):
    # The survey's names are imported only for type checkers, since they are slow to load.
    return set(types_in(list(typing.get_type_hints(function, localns=vars(survey)).values())))


@pytest.mark.parametrize("name", [*EXPORTS, *DASHBOARD])
def test_a_public_name_has_an_example_that_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = inspect.getdoc((EXPORTS | DASHBOARD)[name])
    example = doctest.DocTestParser().get_doctest(text, {}, name, None, 0)
    assert example.examples
    assert doctest.DocTestRunner(False, False, doctest.ELLIPSIS).run(example).failed == 0


@pytest.mark.parametrize("name", EXPORTS)
def test_a_signature_names_every_parameter(name):
    one = EXPORTS[name]
    for function in methods_of(one) if inspect.isclass(one) else [one]:
        kinds = {parameter.kind for parameter in inspect.signature(function).parameters.values()}
        assert not kinds & {inspect.Parameter.VAR_KEYWORD, inspect.Parameter.VAR_POSITIONAL}


def test_the_types_that_functions_take_and_return_are_exported():
    used = set().union(*(types_of(one) for one in EXPORTS.values() if not inspect.isclass(one)))
    assert {sysid.Account, sysid.File, sysid.Signals} <= used <= set(EXPORTS.values())
    assert set(sysid.Finding.__subclasses__()) <= set(EXPORTS.values())


def test_the_types_inside_classes_are_exported_by_the_package_or_a_subpackage():
    classes = filter(inspect.isclass, EXPORTS.values())
    used = set().union(*(types_of(method) for kind in classes for method in methods_of(kind)))
    nouns = [getattr(package, name) for package in SUBPACKAGES for name in package.__all__]
    assert sysid.Survey in used
    assert [kind for kind in used if kind not in [*EXPORTS.values(), *nouns]] == []


@pytest.mark.parametrize(
    ("outer", "inner", "left_out"),
    [
        (sysid.identify_files, sysid.identify, {"x", "y", "fs", "microphone_fs"}),
        (sysid.identify_files, recordings.read_signals, set()),
        (sysid.read_training, sysid.read_measurements, {"progress"}),
        (sysid.enhance, sysid.identify_relative, set()),
        (sysid.evaluate, evaluations, set()),
        (sysid.sweep, sweeps, set()),
    ],
)
def test_a_function_repeats_the_parameters_and_defaults_of_the_one_it_calls(outer, inner, left_out):
    ours, theirs = (
        {name: one.default for name, one in inspect.signature(function).parameters.items()}
        for function in (outer, inner)
    )
    assert theirs.keys() - ours.keys() == left_out
    assert all(ours[name] == theirs[name] for name in theirs.keys() - left_out)


def test_identify_files_passes_every_option_on(tmp_path, monkeypatch):
    names = set(inspect.signature(sysid.identify).parameters) - {"model", "x", "y"}
    options = {name: name for name in names - {"fs", "microphone_fs"}}
    soundfile.write(path := tmp_path / "a.wav", np.full(10, 0.5), 8000)
    monkeypatch.setattr(recordings, "identify", lambda *signals, **keywords: keywords)
    passed, _ = sysid.identify_files(None, path, path, **options)
    assert passed == options | {"fs": 8000, "microphone_fs": 8000}


@pytest.mark.parametrize(
    ("call", "keywords", "message"),
    [
        (sysid_dashboard.app, {"page": "hall"}, "page = 'hall' .* room"),
        (sysid_dashboard.app, {"t_60": 1}, "setting = 't_60' .* t60"),
        (RoomPage.charts, {"t_60": 1}, "setting = 't_60' .* t60"),
        (RoomPage.charts, {"cards": ["plan"]}, "card = 'plan' .* mse"),
        (RoomPage.live, {"t_60": 1, "k": 3}, "setting = 't_60' .* t60"),
        (RoomPage.live, {"controls": ["t_60"]}, "control = 't_60' .* t60"),
    ],
)
def test_the_dashboard_refuses_an_unknown_name_and_lists_the_known(call, keywords, message):
    with pytest.raises(ValueError, match=message):
        call(**keywords)


def test_the_manual_lists_every_export():
    for package in [sysid, sysid_dashboard, figures]:
        assert [name for name in package.__all__ if not re.search(rf"`{name}[`(]", MANUAL)] == []
    for package in SUBPACKAGES:
        (row,) = re.findall(rf"^\| `{package.__name__}` \|(.*)", MANUAL, re.MULTILINE)
        assert set(re.findall(r"`(\w+)`", row)) == set(package.__all__)


def test_importing_the_packages_loads_none_of_their_modules():
    packages = {"sysid_core", *(package.__name__ for package in SUBPACKAGES)}
    code = f"import sys, {', '.join(packages)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {name for name in loaded if name.startswith(("sysid", "numpy"))} == packages


def test_the_cores_modules_import_each_other_in_no_cycle():
    graph = {
        ".".join(path.relative_to(CORE.parent).with_suffix("").parts): {
            name
            for node in ast.parse(path.read_bytes()).body
            if isinstance(node, ast.ImportFrom)
            for name in [node.module, *(f"{node.module}.{one.name}" for one in node.names)]
        }
        for path in CORE.rglob("*.py")
    }
    assert "sysid_core.models.training" in graph["sysid_core.models.model"]
    graphlib.TopologicalSorter(graph).prepare()


def test_examples_leave_the_threads_module_alone():
    pages = [CHECKOUT / "README.md", *CHECKOUT.glob("docs/*.md"), *CHECKOUT.glob("notebooks/*nb")]
    for text in [RoomPage().script(), *(page.read_text("utf-8") for page in pages)]:
        assert "sysid_core.parallel" not in text
