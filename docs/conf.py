"""Sphinx settings. The pages are written for a Git host; the hooks here fit them to the site."""

import inspect
import logging
import os
import pkgutil
import re
from importlib import metadata
from pathlib import Path

DOCS = Path(__file__).resolve().parent
ROOT = DOCS.parent
README = DOCS / "generated/readme.md"
SECTIONS = ["course", "matching", "constraints", "inference", "weighting", "dual", "density"]
# What terms and judges offer the package, and what scikit-learn adds to estimators.
UNLISTED = (
    "bare, believe, features, judge, key, names, reads, strength_given, title, "
    "set_fit_request, set_predict_request, set_score_request"
)

project = "cvxmatch"
release = metadata.version(project)
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx_gallery.gen_gallery",
]
default_role = "literal"
smartquotes_action = "D"  # Quotes in the text are Python's, so they stay straight.
myst_heading_anchors = 3

html_theme = "furo"
html_title = project
html_show_copyright = False
html_copy_source = False
html_static_path = ["site.css"]
html_css_files = ["site.css"]

autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_custom_sections = [("Attributes", "params_style")]
strip_signature_backslash = True
toc_object_entries_show_parents = "hide"

# The theme turns on every library's informational messages.
logging.getLogger("matplotlib").setLevel(logging.WARNING)

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "generated/gallery",
    "subsection_order": [f"../examples/{section}" for section in SECTIONS],
    "within_subsection_order": "FileNameSortKey",
    "filename_pattern": r"\.py$",
    "capture_repr": (),
    "download_all_examples": False,
    "write_computation_times": False,
    "min_reported_time": 60,
    "show_signature": False,
}


def in_site(target):
    """The source of the page that stands for a file or folder of the repository."""
    if target == ROOT / "README.md":
        return README
    if target.is_relative_to(ROOT / "examples"):
        page = DOCS / "generated/gallery" / target.relative_to(ROOT / "examples")
        if (target / "README.rst").exists():
            return page / "index.rst"
        if target.suffix == ".py":
            return page.with_suffix(".rst")
    return target


def relink(text, written_in, shown_in):
    """Point a page's relative links at the site's pages."""

    def moved(link):
        target = in_site((written_in / link[0]).resolve())
        return Path(os.path.relpath(target, shown_in)).as_posix()

    return re.sub(r"(?<=\]\()[\w./-]+(?=[)#])", moved, text)


def directives(name):
    """The autodoc directives for a public name."""
    thing = pkgutil.resolve_name(name)
    if inspect.ismodule(thing):
        yield f".. automodule:: {name}\n\n.. currentmodule:: None"
        own = [key for key, value in vars(thing).items() if inspect.getmodule(value) is thing]
        for member in getattr(thing, "__all__", own):
            if callable(getattr(thing, member)) and not member.startswith("_"):
                yield from directives(f"{name}.{member}")
    elif inspect.isclass(thing):
        foreign = {base.__name__ for base in thing.__mro__ if project not in base.__module__}
        options = ["members:", f"inherited-members: {','.join(foreign)}"]
        yield "\n   :".join([f".. autoclass:: {name}", *options, f"exclude-members: {UNLISTED}"])
    else:
        yield f".. autofunction:: {name}"


def with_reference(table):
    """Link each name in a table of api.md to its docstring, and put those after the table."""
    names = re.findall(r"^\| `(cvxmatch[\w.]+)`", table[0], re.MULTILINE)
    entries = "\n\n".join(entry for name in names for entry in directives(name))
    linked = re.sub(r"^\| `cvxmatch", "| {py:obj}`~cvxmatch", table[0], flags=re.MULTILINE)
    return f"{linked}\n```{{eval-rst}}\n{entries}\n```\n"


def copy_readme(app):
    README.parent.mkdir(exist_ok=True)
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    README.write_text(relink(text, ROOT, README.parent), encoding="utf-8")


def fit_page(app, name, source):
    if name.startswith("generated/"):
        return
    folder = (DOCS / name).parent
    # A Git host hides these comments, which hold what only Sphinx can read.
    text = re.sub(r"<!-- site\n(.*?)-->", r"\1", source[0], flags=re.DOTALL)
    if name == "api":
        text = re.sub(r"(^\|.*\n)+", with_reference, text, flags=re.MULTILINE)
    source[0] = relink(text, folder, folder)


def fit_docstring(app, what, name, thing, options, lines):
    """Show a docstring's indented paragraphs, which are formulas, as they are typed."""
    text = re.sub(r"(?m)^(\S.*\n\n)(?= {4})", r"\1.. code-block:: text\n\n", "\n".join(lines))
    if what in ("property", "attribute"):
        # Napoleon would take whatever precedes a colon for a type.
        text = text.replace(": ", " — ", 1)
    lines[:] = text.split("\n")


def fit_signature(app, what, name, thing, options, signature, returns):
    """Show a term's arguments, not those of its `__new__`, and no constructor for a result."""
    if what == "class" and signature and signature.startswith("(*_"):
        arguments = list(inspect.signature(thing.__init__).parameters.values())[1:]
        bare = [argument.replace(annotation=argument.empty) for argument in arguments]
        return str(inspect.Signature(bare)), None
    return ("", None) if what == "class" and ", _" in (signature or "") else None


def setup(app):
    app.connect("autodoc-process-signature", fit_signature)
    app.connect("builder-inited", copy_readme)
    app.connect("source-read", fit_page)
    app.connect("autodoc-process-docstring", fit_docstring, priority=400)  # Before Napoleon.
