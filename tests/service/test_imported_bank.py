"""The manual's path from a platform's export to a class report, in Chromium."""

import shutil
from pathlib import Path

import pytest

import diagnose as dx
from diagnose.errors import BankError
from diagnose.service.server import prepare_database
from tests.helpers.browser import PHONE_VIEWPORT
from tests.service.harness import HOST_KEY

SAMPLE_DIRECTORY = Path(__file__).parents[2] / "docs" / "samples"
IMAGE_WIDTHS_SCRIPT = "images => images.map(image => image.naturalWidth)"


def test_imported_bank_from_test_to_report(
    run_cli, start_thread_server, sqlite_path, page, tmp_path
):
    workbook_path = tmp_path / "work" / "quiz.xlsx"
    run_cli("convert", SAMPLE_DIRECTORY / "canvas-quiz.zip", "--out", workbook_path)
    key_path = SAMPLE_DIRECTORY / "quiz-key.csv"
    run_cli("convert", workbook_path, "--with", key_path, "--out", tmp_path / "quiz.toml")
    shutil.rmtree(workbook_path.parent)
    server = start_thread_server(sqlite_path, dx.load_bank(tmp_path / "quiz.toml"))

    page.goto(f"{server.base_url}/teacher")
    page.get_by_label("Key").first.fill(HOST_KEY)
    page.keyboard.press("Enter")
    page.get_by_label("Name of the class").fill("Class A")
    page.get_by_role("button", name="Make the link").click()
    class_link = page.locator("#link").inner_text()
    class_page_url = page.url

    page.set_viewport_size(PHONE_VIEWPORT)
    page.goto(class_link)
    page.keyboard.press("Tab")
    page.keyboard.type("Pupil 01")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    while page.locator("fieldset").count():
        image = page.locator("fieldset img")
        assert image.evaluate_all(IMAGE_WIDTHS_SCRIPT) == [242]
        total, shaded = (int(word) for word in image.get_attribute("alt").split() if word.isdigit())
        page.get_by_text(f"{shaded}/{total - shaded}", exact=True).click()
        with page.expect_navigation():
            page.keyboard.press("Enter")

    page.goto(class_page_url)
    page.get_by_role("link", name="Class report").first.click()
    assert "Compares shaded with unshaded parts" in page.inner_text("body")


def test_imported_bank_is_same_from_both_platforms():
    canvas_bank, moodle_bank = (
        dx.import_bank(SAMPLE_DIRECTORY / name).bank
        for name in ("canvas-quiz.zip", "moodle-quiz.xml")
    )
    assert canvas_bank.fingerprint == moodle_bank.fingerprint
    assert canvas_bank.images == moodle_bank.images
    assert [item.text for item in canvas_bank.items] == [item.text for item in moodle_bank.items]


def test_prepare_database_keyless_bank(sqlite_path):
    bank = dx.import_bank(SAMPLE_DIRECTORY / "moodle-quiz.xml").bank
    with pytest.raises(BankError, match="has no keys"):
        prepare_database([bank], sqlite_path, key=HOST_KEY)
