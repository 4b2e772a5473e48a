"""The README and docs/: samples work, links lead somewhere, and the names they use exist."""

import re
import unittest

import headers
import samples
from samples import PAGES, SAMPLES, TOP, Sample


def prose_of(page):
    return samples.FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors_of(page):
    """The ids that GitHub gives to a page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors_of(target))


def links_of(page):
    links = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(page)))
    return [link for link in links if "://" not in link]


class Samples(unittest.TestCase):
    def test_every_sample_works(self):
        samples.assert_all_work([each for each in SAMPLES if not each.needs_cluster])

    def test_a_broken_sample_is_noticed(self):
        for language, code in [
            ("c", "lsched *undeclared;\n"),
            ("c", "int main(void) { return 1; }\n"),
            ("python", "import libsched\nlibsched.missing\n"),
        ]:
            self.assertIn("line 7", samples.failure_of(Sample(PAGES[0], 7, language, code)))

    def test_no_sample_escapes_by_its_label(self):
        for block in (block for page in PAGES for block in samples.blocks_of(page)):
            if re.search(r"(?m)^(#include |import |from \w+ import )", block.code):
                self.assertIn(block, SAMPLES)

    def test_the_readme_has_the_quickstart(self):
        first = next(each for each in SAMPLES if each.page == PAGES[0] and each.language == "c")
        self.assertEqual(first.code, (TOP / "examples/quickstart.c").read_text())


class Prose(unittest.TestCase):
    def test_links_lead_somewhere(self):
        links = [(page, link) for page in PAGES for link in links_of(page)]
        self.assertEqual([each for each in links if not leads_somewhere(*each)], [])
        self.assertFalse(leads_somewhere(PAGES[0], "#no-such-heading"))

    def test_the_readme_links_to_every_page(self):
        linked = {TOP / link.partition("#")[0] for link in links_of(PAGES[0])}
        self.assertEqual(set(PAGES[1:]) - linked, set())

    def test_the_table_of_limits_agrees_with_the_headers(self):
        page = prose_of(TOP / "docs/compatibility.md")
        rows = re.findall(r"\| (2\^)?([\d,]+)( - 1)? \| `(LSCHED_[\w -]+)` \|", page)
        for (power, digits, less, name), value in zip(rows, headers.evaluate(r[3] for r in rows)):
            number = int(digits.replace(",", ""))
            self.assertEqual((2**number if power else number) - bool(less), value, name)
        limits = {name for name in headers.MACROS if re.match("LSCHED_([A-Z]+_)?MAX_", name)}
        self.assertEqual(limits - {row[3] for row in rows}, {"LSCHED_MAX_RESOURCES"})

    def test_the_functions_that_are_named_exist(self):
        for page in PAGES:
            named = set(re.findall(r"\b(lsched_[a-z]\w*)\(\)", prose_of(page)))
            self.assertEqual(named - headers.FUNCTIONS.keys(), set(), page.name)
