"""Driving the dashboard in a browser."""

from playwright.sync_api import expect

TIMEOUT = 90_000  # milliseconds
expect.set_options(timeout=TIMEOUT)


def new_page(browser, **options):
    """Open a page with a session of its own, as another user has."""
    options.setdefault("viewport", {"width": 1366, "height": 900})
    page = browser.new_context(**options).new_page()
    page.set_default_timeout(TIMEOUT)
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
    """List the texts of the errors on the page."""
    return page.locator('[data-testid="stAlertContentError"], [data-testid="stException"]').all_inner_texts()


def press(page, name, role="button"):
    """Click the first control whose name holds this text."""
    page.get_by_role(role, name=name).first.click()
    settle(page)


def choose(page, label, option):
    """Choose from a select box. The option is typed, as a long list draws only its first rows."""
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
    x = box["x"] + box["width"] / 2
    y = box["y"] + box["height"] / 2
    page.mouse.move(x, y, steps=3)
    page.wait_for_timeout(200)  # Plotly clicks the point that it has found under the pointer
    page.mouse.click(x, y)
    settle(page)


def download(page, name, number=0):
    """Return the file behind one of the download buttons with this name."""
    with page.expect_download() as started:
        page.get_by_role("button", name=name).nth(number).click()
    return started.value.path().read_bytes()


def visit(page, address):
    """Open an address, which must show no error."""
    page.goto(address)
    settle(page)
    assert not errors(page)
