"""What a person does on a labelling page."""


def download(page, path):
    with page.expect_download() as coming:
        page.click("#download")
    coming.value.save_as(path)
    return path


def card(page, name):
    return page.locator("#labelling figure", has_text=name)


def choose(page, name, label):
    card(page, name).locator(".label").click()
    page.locator("#classes button", has_text=label).click()


def add_class(page, name):
    page.fill("#class-name", name)
    page.press("#class-name", "Enter")
