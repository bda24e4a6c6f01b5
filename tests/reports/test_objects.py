import sys

import pytest

from cityseg_cli.export.palette import label_colours
from cityseg_cli.export.run import export
from cityseg_cli.reports.page import write_report
from tests.export.helpers import CARS, LEGEND, objects, town, write
from tests.reports.test_report import table


@pytest.mark.parametrize("crs", ["EPSG:2992", "EPSG:4326"])
def test_a_click_on_the_map_or_a_list_shows_the_exported_figures(browser, tmp_path, crs):
    write_report(cloud := write(tmp_path / "a.las", *town(density=12), crs=crs), page := tmp_path / "a.html")
    export(cloud, tmp_path / "a.gpkg")
    found = objects(tmp_path / "a.gpkg")
    counts = {name: row[0] for name, row in table(page, "objects").items()}
    assert counts == {"roof": "1", "solar panel": "1", "car": str(CARS)}

    browser.open(page)
    browser.find("[data-layer=labels] [name=opacity]").send_keys("\ue010")  # End
    (columns, rows), size = browser.where("#map", label_colours(LEGEND)[2]), browser.find("#map").size
    for name in ("solar panel", "roof"):
        browser.mouse("#map", columns.mean() - size["width"] / 2, rows.mean() - size["height"] / 2).click().perform()
        [own], card = found[name], " ".join(browser.find("#picked").text.lower().split())
        assert card.startswith(f"{name} {own['id']} ") and f"height {own['height_m']:g} m" in card
        browser.click("#picked button", "[name=label][value='2']", "#closer", "#fit")
        assert not browser.find("#picked").is_displayed()

    browser.click("details[data-label='3'] summary")
    browser.until(lambda _: len(browser.find("details[data-label='3'] div").text.split("\n")) == CARS)
    browser.click("details[data-label='3'] button")
    largest = max(found["car"], key=lambda car: car["area_m2"])
    assert f"area {largest['area_m2']:g} m²" in " ".join(browser.find("#picked").text.split())


def test_without_the_extra_the_page_says_why_it_has_no_objects(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyogrio", None)
    write_report(write(tmp_path / "a.las", *town(density=1)), tmp_path / "a.html")
    assert "without its export extra" in (tmp_path / "a.html").read_text(encoding="utf-8")
