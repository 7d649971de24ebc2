"""Driving the dashboard in a browser."""

from playwright.sync_api import expect

expect.set_options(timeout=90_000)


def new_page(browser, **options):
    page = browser.new_context(**{"viewport": {"width": 1366, "height": 900}} | options).new_page()
    page.set_default_timeout(90_000)
    return page


def settle(page):
    """Wait until the script has run and nothing on the page is stale or loading."""
    page.wait_for_timeout(250)
    page.wait_for_function(
        """() => document.querySelector('[data-test-script-state="notRunning"] h1')
            && !document.querySelector('[data-stale="true"], [data-testid="stSkeleton"]')
            && !document.querySelector('[data-testid="stMain"] [data-testid="stProgress"]')"""
    )


def errors(page):
    return page.locator('[data-testid="stAlertContentError"], [data-testid="stException"]').all_inner_texts()


def press(page, name, role="button"):
    page.get_by_role(role, name=name).first.click()
    settle(page)


def choose(page, label, option):
    page.get_by_role("combobox", name=label).first.click()
    page.keyboard.press("Control+a")
    page.keyboard.type(option)
    page.get_by_role("option", name=option).first.click()
    settle(page)


def click_point(page, number, chart=0):
    """Click a marker of a Plotly chart. A layer above the markers takes the click, so aim by position."""
    point = page.locator(".js-plotly-plot").nth(chart).locator(".scatterlayer .point").nth(number)
    point.scroll_into_view_if_needed()
    box = point.bounding_box()
    page.mouse.move(x := box["x"] + box["width"] / 2, y := box["y"] + box["height"] / 2, steps=3)
    page.wait_for_timeout(200)
    page.mouse.click(x, y)
    settle(page)


def download(page, name, number=0):
    with page.expect_download() as started:
        page.get_by_role("button", name=name).nth(number).click()
    return started.value.path().read_bytes()


def visit(page, address):
    page.goto(address)
    settle(page)
    assert not errors(page)
