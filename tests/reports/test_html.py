"""The HTML report, in Chromium."""

import os
import shutil
from dataclasses import replace

import pytest
from selenium import webdriver

from tests.reports.sample_results import ESCAPING_EDGE_CASES, RESULTS, build_report_with_text
from tokconform.adapter_runtime.findings import Finding
from tokconform.reports import html
from tokconform.results import CorpusStatistics, LengthStatistics, Report, Result, TokenizerDescription

pytestmark = pytest.mark.needs("chromium")

CHROMIUM_FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --window-size=1100,900"""
PIECES = {1: "<script>", 2: " a\n", 3: "\u200b", 4: "end"}
FAILED_RESULT = Result("f", "one", "failed", findings=[Finding("a\0", "wrong", [1, 2, 4], [1, 3, 3, 4], pieces=PIECES)])


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in CHROMIUM_FLAGS.split():
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


@pytest.fixture
def report_loader(browser, tmp_path):
    def open_page(report):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.html"
        path.write_text(html.render_report(report), "utf-8")
        browser.get(path.as_uri())
        return lambda selector: browser.find_elements("css selector", selector)

    return open_page


def get_visible_texts(elements):
    return [element.get_property("textContent") for element in elements if element.is_displayed()]


def test_tokens_are_coloured_and_aligned(report_loader):
    find_elements = report_loader(Report([FAILED_RESULT]))
    assert get_visible_texts(find_elements(".expected code")) == ["<script>", " a\\n", "end"]
    assert get_visible_texts(find_elements(".actual small")) == ["1", "3", "3", "4"]
    assert get_visible_texts(find_elements(".mismatch small")) == ["2", "3", "3"]
    assert get_visible_texts(find_elements(".escape")) == ["\\x00", "\\n", "\\u200b", "\\u200b"]
    assert "gradient" in find_elements(".token .space")[0].value_of_css_property("background-image")
    expected, actual = find_elements(".expected .token"), find_elements(".actual .token")
    assert expected[1].rect["x"] == actual[1].rect["x"]
    assert expected[1].rect["y"] < actual[1].rect["y"]
    colours = [element.value_of_css_property("background-color") for element in (expected[-1], actual[-1], *expected)]
    assert colours[0] == colours[1]
    assert len(set(colours)) > 1


def test_filter_hides_checks_and_empty_tokenizer_sections(report_loader):
    find_elements = report_loader(
        Report([replace(result, id=outcome) for outcome, result in reversed(RESULTS.items())])
    )
    outcomes = list(RESULTS)
    for index, outcome in enumerate(outcomes):
        assert get_visible_texts(find_elements("summary b")) == outcomes[index:]
        assert get_visible_texts(find_elements("h2")) == (["two"] if outcome == "skipped" else ["one", "two"])
        find_elements(f"#{outcome}")[0].click()
    assert get_visible_texts(find_elements("h2")) == []


@pytest.mark.parametrize("system_theme", ["light", "dark"])
def test_theme_defaults_to_system_preference(browser, report_loader, system_theme):
    browser.execute_cdp_cmd(
        "Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": system_theme}]}
    )
    find_elements = report_loader(Report([FAILED_RESULT]))
    for choice, theme in (("auto", system_theme), ("dark", "dark"), ("light", "light")):
        find_elements(f"#{choice}")[0].click()
        background_red, foreground_red = (
            int(find_elements("body")[0].value_of_css_property(css_property)[5:].split(",")[0])
            for css_property in ("background-color", "color")
        )
        assert (background_red - foreground_red if theme == "light" else foreground_red - background_red) > 150


def test_special_characters_do_not_change_dom_structure(browser, report_loader):
    def get_dom_structure(text):
        report_loader(build_report_with_text(text))
        return browser.execute_script(
            "return [...document.querySelectorAll(':not(.space, .escape, .inline)')]"
            ".map(element => [element.tagName, ...element.getAttributeNames()])"
        )

    expected_structure = get_dom_structure("word")
    for text in ESCAPING_EDGE_CASES:
        assert get_dom_structure(text) == expected_structure
        assert browser.execute_script("return document.body.textContent").replace("\n", "").isprintable()
    assert (
        get_visible_texts(report_loader(build_report_with_text(ESCAPING_EDGE_CASES[0]))("h2"))[0]
        == ESCAPING_EDGE_CASES[0]
    )


def test_page_is_self_contained_and_fits_mobile_viewport(browser, report_loader):
    long_finding = Finding("x" * 150, "y" * 400, list(range(99)), list(range(1, 99)), case="z" * 500)
    find_elements = report_loader(
        Report([replace(FAILED_RESULT, id="w" * 200, findings=[long_finding], topic="models")])
    )
    assert not find_elements("script, link, [src], [href]")
    viewport = {"width": 380, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", viewport)
    width = browser.execute_script("return document.documentElement.scrollWidth")
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert width <= 380


def test_prose_wraps_beside_long_token_row(report_loader):
    finding = Finding("a", "wrong", list(range(1000, 1099)), [1], cause="ids", output="ids")
    find_elements = report_loader(Report([Result("padding", "t", "failed", findings=[finding])]))
    find_elements("dl")[0].parent.execute_script("document.body.style.width = '360px'")
    assert find_elements(".tokens")[0].rect["width"] > 360
    assert max(element.rect["width"] for element in find_elements("dd")) < 360


def test_chat_template_has_row_for_each_outcome(report_loader):
    shapes = {"tools": "dropped", "system": "preserved", "<b>=true": "dropped"}
    table = {"name": "default", "shapes": shapes, "depends_on_date": True, "requires": []}
    description = TokenizerDescription("one", "Template", {}, chat_template=[table])
    find_elements = report_loader(Report([FAILED_RESULT], [description]))
    assert get_visible_texts(find_elements(".shapes dt")) == ["1 preserved", "2 dropped"]
    assert get_visible_texts(find_elements(".shapes .dropped code")) == ["tools", "<b>=true"]
    assert "It depends on the date" in find_elements(".shapes p")[0].text


def test_histogram_keeps_its_alignment(report_loader):
    lengths = {"one": LengthStatistics({10: 3, 200: 1}, 5, None, "")}
    corpus = CorpusStatistics(4, 0, {}, is_training_set=True, lengths=lengths)
    lines = report_loader(Report([FAILED_RESULT], corpus=corpus))("header pre")[0].text.splitlines()
    assert len(lines) == 3
    assert len({line.index(";") for line in lines}) == 1


def test_backticks_become_code_elements(report_loader):
    find_elements = report_loader(Report([replace(FAILED_RESULT, promise="`encode` keeps `<b>`.")]))
    assert get_visible_texts(find_elements(".check > p .inline")) == ["encode", "<b>"]
