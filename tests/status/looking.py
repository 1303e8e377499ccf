"""Finding things on the page, and what must hold for every view. LARBIN_SHOTS names a folder for pictures."""

import os

import pytest

expect = pytest.importorskip("playwright.sync_api").expect
HOSTILE = "<img src=x onerror=alert(1)><script>alert(2)</script>"
WIDE, NARROW = {"width": 1280, "height": 800}, {"width": 390, "height": 800}
_FAULTS = """() => {
    const all = (selector) => [...document.querySelectorAll(selector)];
    const numbers = (color) => color.match(/[\\d.]+/g).map((n, at) => at > 2 || color[0] == "c" ? +n : n / 255);
    const light = (color) => numbers(color).slice(0, 3)
        .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4))
        .reduce((sum, c, at) => sum + c * [0.2126, 0.7152, 0.0722][at], 0.05);
    const ground = (node, color = getComputedStyle(node).backgroundColor) =>
        numbers(color)[3] === 0 ? ground(node.parentElement) : color;
    const contrast = (node) => light(getComputedStyle(node).color) / light(ground(node));
    const hasText = (node) => [...node.childNodes].some((child) => child.data?.trim());
    const faults = {
        "too wide": all("html, nav, .scroll, dialog").filter((node) => node.scrollWidth > node.clientWidth),
        "left out": all("td").filter((node) => node.textContent && !node.checkVisibility() && !node.closest("details")),
        "faint": all("body *").filter((node) => hasText(node) && Math.abs(Math.log(contrast(node))) < Math.log(4.5)),
        "not for keys": all("body *").filter((node) => node.onclick && node.tabIndex < 0),
        "not text": all("main :is(img, script, iframe, a:not([href^='#/']))"),
        "not a figure": all("main").filter((node) => /undefined|NaN|\\bnull\\b/.test(node.textContent)),
    };
    return Object.entries(faults).flatMap(([fault, nodes]) => nodes.map((node) => `${fault}: ${node.outerHTML.slice(0, 150)}`));
}"""


def looks_right(tab, name):
    for size, theme in ((NARROW, "light"), (NARROW, "dark"), (WIDE, "dark"), (WIDE, "light")):
        tab.set_viewport_size(size)
        tab.emulate_media(color_scheme=theme)
        if folder := os.environ.get("LARBIN_SHOTS"):
            tab.screenshot(path=f"{folder}/{name}-{size['width']}-{theme}.png", full_page=True)
        faults = tab.evaluate(_FAULTS)
        assert not faults, f"{name}, {size['width']} px, {theme}: {faults}"


def tile(tab, label):
    return tab.locator(".tile", has=tab.get_by_text(label, exact=True)).locator(".value")


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def region(tab, name):
    return tab.get_by_role("region", name=name, exact=True)


def go_to(tab, name):
    tab.get_by_role("navigation").get_by_role("link", name=name).click()
    expect(tab.locator("h1")).to_have_text(name)


def press(tab, target):
    """As with no mouse: Tab until it has the focus, and then Enter."""
    expect(target).to_be_enabled()
    element = target.element_handle()
    for _ in range(80):
        if element.evaluate("(node) => node === document.activeElement"):
            return tab.keyboard.press("Enter")
        tab.keyboard.press("Tab")
    pytest.fail(f"Tab does not lead to {target}")
