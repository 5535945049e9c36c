"""Tokens and the auditor's pages, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests import PASSWORD
from tests.server.browsing import click, inspect, log_in
from tests.server.conftest import DFI

pytestmark = [pytest.mark.browser, pytest.mark.server]


def test_a_token_is_made_once_and_an_auditor_downloads_the_register(start, page):
    site = start(command=(DFI, "serve", "--port", "0", "--no-workers")).sign_up()
    site.call("users/", username="auditor", password=PASSWORD, role="auditor")
    site.call("subjects/", name="Astronaut", external_id="017", consent_purpose="Door access")
    log_in(page, site)
    click(page, "admin")
    page.get_by_label("Token name").fill("Front desk")
    page.get_by_label("May be used for").select_option(label="Only verifying")
    page.get_by_label("Last day").fill("2999-01-31")
    click(page, "Create token")
    expect(page.locator("#secret")).to_be_visible()
    inspect(page, "new-token")
    page.reload()
    expect(page.get_by_role("row", name="Front desk")).to_have_count(1)
    expect(page.locator("#secret")).to_have_count(0)

    click(page, "Log out")
    page.get_by_label("Username").fill("auditor")
    page.get_by_label("Password").fill(PASSWORD)
    click(page, "Log in")
    expect(page.get_by_role("heading", name="Audit trail")).to_be_visible()
    expect(page.get_by_role("navigation", name="Main").get_by_role("link")).to_have_text(["Audit"])
    inspect(page, "audit-trail")
    click(page, "Consent register")
    page.get_by_label("Subject number").fill("1")
    click(page, "Filter")
    inspect(page, "consent-register")
    with page.expect_download() as download:
        click(page, "Download CSV")
    assert "1,Astronaut,017,Door access" in download.value.path().read_text()
