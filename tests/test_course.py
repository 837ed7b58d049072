"""The notebooks as a student meets them."""

import ast
import json
import re
import subprocess
import sys
from configparser import ConfigParser
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions
from pathlib import Path

import grimp
import pytest

ROOT = Path(__file__).parent.parent
NOTEBOOKS = [path for path in ROOT.glob("nbs/**/*.ipynb") if path.parent.name != ".ipynb_checkpoints"]
SEVEN = sorted(ROOT.glob("nbs/[0-9]*.ipynb"))
LESSONS = sorted(path for path in NOTEBOOKS if path.name[0].isdigit())


def cells(notebook, kind):
    every = json.loads(notebook.read_text(encoding="utf-8"))["cells"]
    return ["".join(cell["source"]) for cell in every if cell["cell_type"] == kind]


def links(notebook):
    prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", "\n".join(cells(notebook, "markdown")))
    return {(notebook.parent / link).resolve() for link in re.findall(r"\]\(([^)#:\s]+)[)#]", prose)}


def test_every_relative_link_points_at_a_file():
    found = [(notebook.name, target) for notebook in NOTEBOOKS for target in links(notebook)]
    assert len(found) > 100
    assert [(name, target) for name, target in found if not target.exists()] == []


def module_of(notebook):
    found = re.search(r"#\| default_exp (\S+)", "\n".join(cells(notebook, "code")))
    return found and found[1]


def solutions(notebook):
    prose = "\n".join(cells(notebook, "markdown"))
    return re.findall(r"(?s)<summary>Solution</summary>(.*?)</details>", prose)


def solution_code(notebook):
    return re.findall(r"(?s)```python\n(.*?)```", "\n".join(solutions(notebook)))


def test_the_tour_leads_to_every_lesson_and_guide():
    pages = [*LESSONS, *ROOT.glob("nbs/papers/*.ipynb"), *ROOT.glob("nbs/guides/*.ipynb")]
    assert {path.resolve() for path in pages} - links(ROOT / "nbs/index.ipynb") == set()


def test_the_seven_lead_to_each_other_and_open_the_readme():
    first_screen = (ROOT / "README.md").read_text(encoding="utf-8").split("\n## ")[0]
    assert len(SEVEN) == 7
    assert re.findall(r"\(nbs/(\d\w+\.ipynb)\)", first_screen) == [path.name for path in SEVEN]
    for lesson, following in zip(SEVEN, [*SEVEN[1:], ROOT / "nbs/index.ipynb"], strict=True):
        assert f"({following.name})" in cells(lesson, "markdown")[-1].splitlines()[-1]


def test_each_notebook_has_its_modules_path():
    library = ROOT / "nbs/library"
    expected = {path: f"concepts.{path.stem[3:]}" for path in SEVEN}
    for path in NOTEBOOKS:
        if path.is_relative_to(library):
            expected[path] = ".".join(path.relative_to(library).with_suffix("").parts)
    expected[library / "public_names.ipynb"] = "__init__"
    assert {path: module for path in NOTEBOOKS if (module := module_of(path))} == expected


def test_no_modules_import_each_other_in_a_circle():
    """Lazy imports count, and so do those made only for type checking."""
    graph = grimp.build_graph("gsnb", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) > 50  # raises CycleError, naming the circle


def run(cell, names):
    """Run a cell, and draw its last value as Jupyter would."""
    *statements, last = ast.parse("pass\n" + cell).body  # a cell may hold only comments
    shown = isinstance(last, ast.Expr)
    exec(compile(ast.Module(statements if shown else [*statements, last], []), "<cell>", "exec"), names)
    if shown:
        value = eval(compile(ast.Expression(last.value), "<cell>", "eval"), names)
        for method in "__repr__", "_repr_html_", "_repr_png_":
            getattr(value, method, str)()


def test_a_cell_fails_if_its_picture_cannot_be_drawn():
    with pytest.raises(ValueError, match="nonsense"):
        run("from gsnb.basics.plotting import canvas\ncanvas()[0].suptitle(r'$\\nonsense$').figure", {})


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
def test_every_lesson_runs_and_then_each_of_its_solutions(lesson, monkeypatch, request):
    """`make test` runs the lessons only here, and the other notebooks with nbdev."""
    if any("#| public_data" in cell for cell in cells(lesson, "code")):
        request.getfixturevalue("public_data")  # skips where the lesson would download
    monkeypatch.chdir(lesson.parent)
    names = {"__name__": "__main__"}
    for cell in cells(lesson, "code"):
        run(cell, names)
    for code in solution_code(lesson):
        run(code, dict(names))  # a copy, since a student may skip the exercises before it


def student_copy(folder):
    command = [sys.executable, ROOT / "docs/student_copy.py", folder]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_students_copy_has_the_exercises_and_no_solution(tmp_path):
    folder = tmp_path / "course"
    assert (
        f"without {sum(len(solutions(path)) for path in NOTEBOOKS)} solutions" in student_copy(folder).stdout
    )
    for original in NOTEBOOKS:
        copy = folder / original.relative_to(ROOT)
        before, after = ("\n".join(cells(path, "markdown")) for path in (original, copy))
        assert "<summary>Solution" not in after
        assert set(re.findall(r"(?m)^\*\*\d+\.\*\* .*", before)) <= set(after.splitlines())
        assert cells(copy, "code") == cells(original, "code")
        assert [target for target in links(copy) if not target.exists()] == []
    assert all(
        (folder / name).exists() for name in ("setup.py", "settings.ini", "gsnb/concepts", "data/wheat599")
    )


def test_the_students_copy_overwrites_nothing(tmp_path):
    (tmp_path / "answers.txt").write_text("mine")
    refused = student_copy(tmp_path)
    assert refused.returncode == 2 and "already exists" in refused.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["answers.txt"]


def test_notebooks_import_only_what_the_course_installs():
    settings = ConfigParser()
    settings.read(ROOT / "settings.ini", encoding="utf-8")
    required = " ".join(settings["DEFAULT"][key] for key in ("requirements", "course_requirements"))
    installed = {re.match(r"[\w-]+", line)[0].replace("_", "-") for line in required.split()}
    allowed = {
        "gsnb",
        "IPython",
        "markupsafe",
        *sys.stdlib_module_names,
    }  # Jupyter and jinja2 bring those two
    allowed |= {
        module
        for module, packages in packages_distributions().items()
        if installed & {package.lower().replace("_", "-") for package in packages}
    }
    strays = [
        (notebook.name, name)
        for notebook in NOTEBOOKS
        for cell in cells(notebook, "code")
        for node in ast.parse(cell).body
        if isinstance(node, ast.Import | ast.ImportFrom)
        for name in ([alias.name for alias in node.names] if isinstance(node, ast.Import) else [node.module])
        if name.split(".")[0] not in allowed
    ]
    assert strays == []
