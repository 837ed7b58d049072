"""Build the site in _docs from the notebooks' stored outputs: python docs/site/build.py QUARTO...

nbdev's own builder is not used. It hides the exported functions, which here are the lessons, and drops the
prose under each title.
"""

import inspect
import json
import os
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote, urlsplit

import yaml

import gsnb
from gsnb.inputs.phenotypes.reader import Names, Phenotypes
from gsnb.inputs.text.files import FilePath

HERE = Path(__file__).resolve().parent
ROOT, SITE = HERE.parents[1], HERE.parents[1] / "_docs"
# The sidebar's sections after the seven, and the parts of the library in the order in which they import.
SECTIONS = {"further": "Further lessons", "papers": "The papers", "guides": "Guides"}
PARTS = {
    "basics": "Basics",
    "inputs": "Reading data",
    "models": "Models",
    "trials": "Field trials",
    "datasets": "Data sets",
    "selection": "Selecting lines",
    "training": "Training sets",
    "crosses": "Crosses",
    "papers": "The papers' studies",
    "app": "The command line",
}


def place(source):
    """Where a file of the repository lies in the site."""
    return source.relative_to(ROOT / "nbs" if source.is_relative_to(ROOT / "nbs") else ROOT)


def relinked(text, source, folder):
    """Markdown with its links as they lie in the site. A linked file that is no page is copied there."""

    def moved(link):
        target = (source.parent / link[1]).resolve()
        if not target.is_file():
            return link[0]  # the check of the finished site names it
        if not (copy := folder / place(target)).exists():
            write(copy, target.read_bytes())
        return "](" + Path(os.path.relpath(place(target), place(source).parent)).as_posix()

    return re.sub(r"\]\(([^)#:\s]+)(?=[)#])", moved, text)


def write(path, contents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents)


def titled(text):
    """The front matter that a page's heading and question make, and the rest of its text."""
    title, question, rest = re.match(r"# (.*)\s*(?:> (.*))?([\s\S]*)", text).groups()
    title = re.sub(r"^(\d+)\.", r"\1\\.", title)  # or a lesson's number would start a Markdown list
    return f"---\n{yaml.safe_dump({'title': title, 'subtitle': question or ''})}---\n", rest


def notebook_page(source, folder):
    """The notebook without nbdev's directives, and with its imports folded."""
    notebook, imports = json.loads(source.read_text(encoding="utf-8")), None
    for cell in notebook["cells"]:
        text = "".join(cell["source"])
        if cell["cell_type"] == "markdown":
            # Jupyter allows a space before a formula's closing dollar sign, and Pandoc does not.
            text, imports = relinked(text, source, folder).replace("= $ ", "=$ "), None
        elif re.match(r"(from|import) ", text := re.sub(r"(?m)^#\|.*\n?", "", text)) and not cell["outputs"]:
            if imports:  # the module's imports and the page's own share one fold
                imports["source"], text = imports["source"] + "\n\n" + text, ""
            else:
                text, imports = "#| code-fold: true\n#| code-summary: Imports\n" + text, cell
        else:
            imports = None
        cell["source"] = text
        for output in cell.get("outputs", []):
            if html := output.get("data", {}).get(
                "text/html"
            ):  # as such, it would make Quarto load web scripts
                output["data"] = {"text/markdown": ["```{=html}\n", *html, "\n```\n"]}
    matter, notebook["cells"][0]["source"] = titled(notebook["cells"][0]["source"])
    cells = [{"cell_type": "raw", "id": "matter", "metadata": {}, "source": matter}, *notebook["cells"]]
    notebook["cells"] = [
        cell | {"source": cell["source"].splitlines(keepends=True)}
        for cell in cells
        if cell["source"].strip() not in ("", "# Your answer")
    ]
    return json.dumps(notebook)


def described(item):
    """A docstring as Markdown: its lines of "name: meaning" as a list, and its example as code."""
    prose, prompt, example = (inspect.getdoc(item) or "").partition(">>> ")
    named = re.compile(r"(?m)^([a-z_]+(?:, [a-z_]+)*): ")
    paragraphs = [named.sub(r"- `\1`: ", each) if named.match(each) else each for each in prose.split("\n\n")]
    prose = "\n\n".join(paragraphs)
    return prose + (f"```python\n{prompt}{example}\n```" if prompt else "")


def spelt_out(parameter):
    """A parameter with what each type alias stands for, and without the modules of its types."""
    text = str(parameter)
    for alias in Phenotypes, Names, FilePath:
        text = re.sub(rf"[\w.]*\b{alias}\b", str(alias.__value__), text)
    return re.sub(r"\bArray\b", "ndarray", re.sub(r"(?:[a-z_]+\.)+(?=[A-Z])", "", text))


def entry(name, item, level):
    """The heading, signature and docstring of a function, class or property."""
    text = f"{'#' * level} `{name.removeprefix('gsnb.')}` {{#{name}}}\n\n"
    if callable(item) and not (inspect.isclass(item) and issubclass(item, Exception)):
        parameters = [
            spelt_out(each) for each in inspect.signature(item).parameters.values() if each.name != "self"
        ]
        if keywords := [
            each for each in inspect.signature(item).parameters.values() if each.kind is each.KEYWORD_ONLY
        ]:
            parameters.insert(parameters.index(spelt_out(keywords[0])), "*")
        call = ", ".join(parameters)
        call = call if len(call) < 70 else "".join(f"\n    {each}," for each in parameters) + "\n"
        text += f"```python\n{name}({call})\n```\n\n"
    return text + described(item) + "\n\n"


def api_page():
    """The public names, and the results that they return, by the part that defines them."""
    items = {
        f"gsnb.{name}": getattr(gsnb, name) for name in dir(gsnb) if name not in ("datasets", "__version__")
    }
    items |= {
        f"gsnb.datasets.{name}": getattr(gsnb.datasets, name) for name in ("load", "catalogue", "published")
    }
    returned = [
        inspect.signature(item).return_annotation for item in items.values() if inspect.isfunction(item)
    ]
    results = [
        kind
        for kind in dict.fromkeys(returned)
        if getattr(kind, "__module__", "").startswith("gsnb.") and kind not in items.values()
    ]
    parts = dict.fromkeys(PARTS, "")
    for name, item in [
        *sorted(items.items(), key=lambda pair: inspect.isclass(pair[1])),
        *((kind.__name__, kind) for kind in results),
    ]:
        notebook = re.search(r"File to edit: .*nbs/(.*\.ipynb)", inspect.getsource(inspect.getmodule(item)))[
            1
        ]
        if item in results:  # nobody builds a result by hand, so its fields say more than its signature
            fields = ", ".join(f"`{field}`" for field in inspect.signature(item).parameters)
            text = f"### `{name}` {{#{name}}}\n\n{described(item)}\n\nFields: {fields}.\n\n"
        else:
            text = entry(name, item, 3)
        text += f"[Explanation and source]({notebook})\n\n"
        for member, value in vars(item).items() if inspect.isclass(item) else ():
            if not member.startswith("_") and hasattr(value, "__get__") and not member.endswith("_request"):
                text += entry(f"{item.__name__}.{member}", getattr(item, member), 4)
        parts[item.__module__.split(".")[1]] += text
    matter = "---\ntitle: API reference\nsubtitle: What `import gsnb` offers.\ntoc-depth: 3\n---\n\n"
    return matter + "".join(f"## {PARTS[part]}\n\n{text}" for part, text in parts.items() if text)


def section(title, contents):
    return [{"section": title, "contents": contents}] if contents else []


def listing(folder):
    """A folder's notebooks in order, then a section for each of its subfolders."""
    pages = [place(path).as_posix() for path in sorted(folder.glob("*.ipynb"))]
    order = {part: number for number, part in enumerate(PARTS)}
    for inner in sorted(
        folder.glob("[!.]*/"), key=lambda path: (order.get(path.name, len(order)), path.name)
    ):
        pages += section(PARTS.get(inner.name, inner.name.capitalize()), listing(inner))
    return pages


def sidebar(manual):
    """The tour and the seven, then the other pages by their folders."""
    nbs = ROOT / "nbs"
    contents = [
        "index.ipynb",
        *(path.name for path in sorted(nbs.glob("[0-9]*.ipynb"))),
        *(entry for name, title in SECTIONS.items() for entry in section(title, listing(nbs / name))),
        *section("Manual", [place(source).as_posix() for source in manual]),
        "api.md",
        *section("Library", listing(nbs / "library")),
    ]
    return {"style": "docked", "collapse-level": 1, "contents": contents}


class Page(HTMLParser):
    """The anchors of a finished page, and what it links to or loads."""

    def __init__(self, path):
        super().__init__()
        self.anchors, self.links = {""}, set()
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.anchors |= {value for name, value in attributes if name == "id"}
        self.links |= {value for name, value in attributes if name in ("href", "src") and value}


def dead_links(site):
    """Each link within the site whose file or anchor is missing."""
    pages = {path: Page(path) for path in site.rglob("*.html")}
    for path, page in pages.items():
        for link in sorted(page.links):
            if not (parts := urlsplit(link)).scheme:
                target = (path.parent / unquote(parts.path)).resolve() if parts.path else path
                if not target.exists() or (
                    target in pages and unquote(parts.fragment) not in pages[target].anchors
                ):
                    yield f"{path.relative_to(site)}: {link}"


def build(quarto):
    if not shutil.which(quarto[0]):
        sys.exit(
            f'{quarto[0]} is not on the PATH. Install Quarto, or name it: make docs QUARTO="micromamba run -n ENV quarto"'
        )
    notebooks = sorted(
        [path for path in ROOT.glob("nbs/**/*.ipynb") if path.parent.name != ".ipynb_checkpoints"]
    )
    manual = sorted(ROOT.glob("docs/*.md"))
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for source in notebooks:
            write(folder / place(source), notebook_page(source, folder).encode())
        for source in manual:
            text = relinked(source.read_text(encoding="utf-8"), source, folder)
            write(folder / place(source), "\n".join(titled(text)).encode())
        write(folder / "api.md", api_page().encode())
        settings = yaml.safe_load((HERE / "_quarto.yml").read_text(encoding="utf-8"))
        settings["website"]["sidebar"] = sidebar(manual)
        settings["project"]["render"] = [
            "api.md",
            *(place(source).as_posix() for source in notebooks + manual),
        ]
        write(folder / "_quarto.yml", yaml.safe_dump(settings).encode())
        shutil.copy(HERE / "style.css", folder)
        shutil.copy(
            files("ziamath.fonts") / "STIXTwoMath-Regular.ttf", folder
        )  # not every system has a math font
        subprocess.run([*quarto, "render", folder], check=True)
        shutil.rmtree(SITE, ignore_errors=True)
        shutil.copytree(folder / "_site", SITE)
    if dead := list(dead_links(SITE)):
        sys.exit("\n".join(["Dead links:", *dead]))
    print(f"Open {SITE / 'index.html'}")


if __name__ == "__main__":
    build(sys.argv[1:] or ["quarto"])
