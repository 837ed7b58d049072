import pkgutil
import shutil
import subprocess
import sysconfig
from importlib import import_module
from pathlib import Path

import gsnb

ROOT = Path(__file__).parent.parent


def modules(package):
    return {
        path.relative_to(package).as_posix(): path.read_text(encoding="utf-8")
        for path in package.rglob("*.py")
        if path.name != "_modidx.py"
    }


def test_the_package_is_exactly_what_the_notebooks_export(tmp_path):
    shutil.copytree(ROOT / "nbs", tmp_path / "nbs")
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    subprocess.run([Path(sysconfig.get_path("scripts")) / "nbdev-export"], cwd=tmp_path, check=True)
    exported, committed = modules(tmp_path / "gsnb"), modules(ROOT / "gsnb")
    stale = [name for name in exported | committed if exported.get(name) != committed.get(name)]
    assert not stale, "run `make export`, and delete the modules that no notebook exports"


def test_every_lazy_import_finds_its_name():
    for found in pkgutil.walk_packages(gsnb.__path__, "gsnb."):
        module = import_module(found.name)
        assert [name for name in list(vars(module)) if not hasattr(module, name)] == []
