"""gsnb runs once installed: outside the checkout, and without the tools that build it.

pip is kept off the network, so the dependencies and setuptools are those of the environment of the tests.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[1]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir", "--disable-pip-version-check"]
# The installed entry point, as the `gsnb` script calls it, with the tools of development and seaborn unimportable.
COMMAND = """
import sys
from importlib.metadata import Distribution
from pathlib import Path

site = Path(sys.argv.pop(1))
sys.path.insert(0, str(site))
sys.modules.update(dict.fromkeys(["nbdev", "fastcore", "execnb", "IPython", "seaborn"]))
[entry] = Distribution.at(next(site.glob("gsnb-*.dist-info"))).entry_points.select(name="gsnb")
status = entry.load()()
ours = [module for name, module in sys.modules.items() if name.split(".")[0] == "gsnb"]
assert "gsnb.data" in sys.modules and all(site in Path(module.__file__).parents for module in ours)
sys.exit(status)
"""


def call(*command, cwd):
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("GIT_", "GSNB_", "PYTHONPATH"))
    }
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_installed_command_runs(origin, tmp_path):
    if not (shutil.which("git") and (ROOT / ".git").exists()):
        pytest.skip("this is not a git checkout")
    # A copy of what a commit would hold now, so that ignored files cannot help, and the build leaves no trace.
    source, site, pip = tmp_path / "source", tmp_path / "site", [sys.executable, "-m", "pip"]
    for name in call("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name)
    if origin == "wheel":
        call(*pip, "wheel", *OFFLINE, source, cwd=tmp_path)
        [package] = tmp_path.glob("gsnb-*.whl")
    else:
        git = [
            "git",
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.invalid",
            "-c",
            "commit.gpgsign=false",
        ]
        for step in ["init"], ["add", "."], ["commit", "-m", "Copy"]:
            call(*git, *step, cwd=source)
        package = f"git+{source.as_uri()}"
    call(*pip, "install", *OFFLINE, "--no-compile", "--target", site, package, cwd=tmp_path)

    printed = call(sys.executable, "-c", COMMAND, site, "evaluate", "--dataset", "wheat599", cwd=tmp_path)
    assert "Crossa" in printed and "<img" in (tmp_path / "evaluate/report.html").read_text("utf-8")
    assert len(pd.read_csv(tmp_path / "evaluate/summary.csv")) == 12
