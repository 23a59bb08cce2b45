"""The manual's links lead somewhere, and the source files and classes that it names exist."""
import re
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCE_PATH = re.compile(r"(?:src|include|tests|scripts|examples|bench|cmake|web|docs)/[\w./-]*")
# `Ingest`, `RingMerger::next_batch` or `query::site_totals`.
CODE_NAME = re.compile(r"[A-Z][a-z]+(?:[A-Z][a-z]*)*|\w+(?:::\w+)+")
# Other pages name classes too, but those of recorded programs and of other tools.
PAGES_ABOUT_THE_CODE = ["architecture.md"]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """The fragments that GitHub makes of a page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


def broken_links(page):
    for link in re.findall(r"\]\((?!\w+://)([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        path, _, fragment = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (fragment and fragment not in anchors(target)):
            yield link


def code_spans(page):
    return re.findall(r"`([^`]+)`", prose(page))


def missing_paths(page, root):
    """A path with a word in capitals, such as tests/targets/NAME, is a pattern."""
    for span in code_spans(page):
        is_pattern = re.search(r"[A-Z]{3}", span)
        if SOURCE_PATH.fullmatch(span) and not is_pattern and not (root / span).exists():
            yield span


def missing_names(page, root):
    sources = [*root.glob("src/**/*.?pp"), *root.glob("web/src/**/*.ts*")]
    code = "".join(re.sub(r"//.*", "", source.read_text()) for source in sources)
    words = set(re.findall(r"\w+", code))
    return [span for span in code_spans(page) if CODE_NAME.fullmatch(span) and set(span.split("::")) - words]


class Manual(unittest.TestCase):
    pages = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

    def test_links_lead_to_a_file_and_a_heading(self):
        self.assertEqual([(page.name, link) for page in self.pages for link in broken_links(page)], [])

    def test_named_source_paths_exist(self):
        self.assertEqual([(page.name, path) for page in self.pages for path in missing_paths(page, ROOT)], [])

    def test_named_classes_and_functions_exist(self):
        for name in PAGES_ABOUT_THE_CODE:
            self.assertEqual(missing_names(ROOT / "docs" / name, ROOT), [], name)

    def test_the_readme_links_to_every_page(self):
        readme = prose(ROOT / "README.md")
        self.assertEqual([page.name for page in self.pages[1:] if f"(docs/{page.name})" not in readme], [])

    def test_each_kind_of_fault_is_found(self):
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder)
            (root / "src").mkdir()
            (root / "src/a.hpp").write_text("class Here { void run(); };  // Gone")
            page = root / "page.md"
            page.write_text(
                "# The `top`\n[a](#the-top) [b](page.md#lost) [c](lost.md) [d](src/a.hpp)\n"
                "`src/a.hpp` `src/b.hpp` `src/NAME.hpp` `Here::run` `Here::walk` `Gone`"
            )
            self.assertEqual(list(broken_links(page)), ["page.md#lost", "lost.md"])
            self.assertEqual(list(missing_paths(page, root)), ["src/b.hpp"])
            self.assertEqual(missing_names(page, root), ["Here::walk", "Gone"])
