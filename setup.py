"""Build gsnb from the metadata in settings.ini."""

from configparser import ConfigParser

from setuptools import find_packages, setup

parser = ConfigParser()
parser.read("settings.ini", encoding="utf-8")
settings = parser["DEFAULT"]
course, cluster, dev = (settings[f"{extra}_requirements"].split() for extra in ("course", "cluster", "dev"))

setup(
    version=settings["version"],
    description=settings["description"],
    author=settings["author"],
    python_requires=f">={settings['min_python']}",
    install_requires=settings["requirements"].split(),
    extras_require={"course": course, "cluster": cluster, "dev": course + cluster + dev},
    packages=[*find_packages(include=["gsnb", "gsnb.*"]), "gsnb.data"],
    package_dir={"gsnb": "gsnb", "gsnb.data": "data"},
    package_data={"gsnb": ["py.typed"], "gsnb.data": ["README.md", "*/*.csv", "*/*.csv.gz"]},
    include_package_data=False,
)
