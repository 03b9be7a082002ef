"""The page as Chromium lays it out, on a phone and on paper."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

from report_examples import Page, rich_report

pytestmark = pytest.mark.skipif(
    not (shutil.which("chromium") and shutil.which("pdftotext")),
    reason="needs Debian's chromium and poppler-utils",
)

# The report allows no script, so a page around it does the measuring.
FRAME = """<iframe width="390" height="800" style="border: 0" srcdoc="{page}"></iframe><script>
onload = () => {{
  const page = frames[0].document, all = selector => [...page.querySelectorAll(selector)];
  all("details").forEach(folded => folded.open = true);
  const outside = all("main *").filter(part => part.getBoundingClientRect().right > 390);
  const scales = all("img").map(image => image.width / image.getAttribute("width"));
  const landings = all("section[id^=dataset]").map(chapter => {{
    chapter.scrollIntoView();
    return chapter.querySelector(".badge").getBoundingClientRect().top;
  }});
  document.body.textContent = JSON.stringify(
    {{outside: outside.map(part => part.outerHTML.slice(0, 80)), scales, landings}});
}};
</script>"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return rich_report(tmp_path_factory.mktemp("browser"))


def chromium(page, option):
    command = ["chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run"]
    command += ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    command += ["--no-sandbox"] * (os.geteuid() == 0)
    command += [f"--user-data-dir={page.parent / 'profile'}", "--no-pdf-header-footer"]
    return subprocess.run(
        [*command, option, page.as_uri()], capture_output=True, text=True, check=True, timeout=300
    ).stdout


def test_everything_is_on_a_phones_screen(report):
    frame = report.with_name("frame.html")
    frame.write_text(FRAME.format(page=html.escape(report.read_text("utf-8"))), "utf-8-sig")
    found = json.loads(Page(chromium(frame, "--dump-dom")).text)
    assert found["outside"] == []
    assert len(found["scales"]) > 10 and min(found["scales"]) > 0.7
    assert found["landings"] and all(0 <= top < 200 for top in found["landings"])


def test_every_word_is_printed_within_the_margins(report):
    paper = report.with_suffix(".pdf")
    chromium(report, f"--print-to-pdf={paper}")
    boxes = subprocess.check_output(["pdftotext", "-bbox", paper, "-"], text=True)
    width = float(re.search(r'<page width="([\d.]+)"', boxes)[1])
    assert max(map(float, re.findall(r'xMax="([\d.]+)"', boxes))) < width - 20
    printed = subprocess.check_output(["pdftotext", "-raw", paper, "-"], text=True)
    letters = re.sub(r"\W", "", printed)
    page = report.read_text("utf-8")
    assert "<details>" in page
    words = set(re.findall(r"[A-Za-z0-9]{4,}", Page(page[page.index("<main>") :]).text))
    assert {word for word in words if word not in letters} == set()
