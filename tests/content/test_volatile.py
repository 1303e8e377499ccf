"""What counts as a change in a page."""

import random

import pytest

from larbin_py.content.volatile import Copy, differ_only_in_noise

THEN, NOW = 1_799_031_601, 1_799_118_003  # 03:00:01 on 4 January 2027, and 03:00:03 a day later


def is_noise(old, new, html=True):
    steps = differ_only_in_noise(Copy(old.encode(), THEN), Copy(new.encode(), NOW), html=html)
    while True:
        try:
            next(steps)
        except StopIteration as end:
            return end.value


@pytest.mark.parametrize(
    ("markup", "old", "new"),
    [
        ('<img src="/taskrunner.php?id=start&amp;{}">', THEN, NOW),
        ("<script>var now = {}123</script>", THEN, NOW + 1),
        ("<p>a</p>{}", "<!-- 3 queries -->", "<!-- <b>cached</b> --><!-->"),
        ("<footer>{}</footer>", "2027-01-04T03:00:01.25Z", "2027-01-05T03:00:03.5Z"),
        ("<p>It is {} here", "Mon, 4 Jan 2027 8:30:01 AM", "Tue, 5 Jan 2027 8:30:02 AM"),
        ("<p>Page generated on {}", "2020-01-01 10:00:00", "2020-01-02 11:00:00"),
        ('<input type="hidden" value="{}" name="start">', 20270104030001, 20270105030002),
        ('<label for="search-{}">', "65a1b2c3d4e5f", "65a1b2c9f0e1d"),
        ('<div><span class="bchead">Trace:</span> {}</div>', "", '<bdi><a href="/a">a</a></bdi>'),
        ("<p>Queries took {}ms", "1.25", "3"),
        ('<script nonce="{}">run()</script>', "r4nd0mAbc+/==", "0th3rOneXyz=="),
        ('<input type="hidden" name="csrfmiddlewaretoken" value="{}">', "abcdef123456", "654321fedcba"),
        ('<script>a = {{"ajax_nonce":"{0}","wgBackendResponseTime":{0}}}</script>', 1234567890, 9876543210),
    ],
)
def test_noise(markup, old, new):
    assert is_noise(markup.format(old), markup.format(new))
    assert not is_noise(f"<p>5</p>{markup.format(old)}", f"<p>6</p>{markup.format(new)}")


@pytest.mark.parametrize(
    ("markup", "old", "new"),
    [
        ("<p>The next show is on {} 03:00:00", "2027-01-04", "2027-01-05"),
        ("<p>Last modified: {}", "2027-01-03 12:31:07", "2027-01-04 18:02:55"),
        ("<p>Call {}", 2025550123, 2025550199),
        ('<a href="/item?id={}">', THEN - 5000, NOW - 5000),
        ("<p>It was created in {}s", 1960, 1970),
        ("<p>Your token: {}", "abcdef123456", "654321fedcba"),
        ("<textarea><!-- {} --></textarea>", "a", "b"),
        ('<p title="<!-- {} -->">', "a", "b"),
        ("<script><!--\nprice = {} //--></script>", 5, 6),
        ('<script>{{"tokenPrice":"{}"}}</script>', "12345678.5", "12345679.5"),
        ('<script>{{"token":"{}"}}</script>', "ethereum", "litecoin"),
        ('<meta name="robots" content="{}">', "index", "noindex"),
        ("<pre>{}x</pre>", " ", "  "),
    ],
)
def test_changes(markup, old, new):
    assert not is_noise(markup.format(old), markup.format(new))


def test_other_text_has_no_comments():
    assert is_noise(f'{{"now": {THEN}}}', f'{{"now": {NOW}}}', html=False)
    assert not is_noise("<!-- a -->", "<!-- b -->", html=False)


def test_no_change_that_a_browser_shows_is_noise(rounds):
    import turbohtml

    chance = random.Random(1)
    parts = [
        "<!--",
        "-->",
        "<p ",
        "a=",
        '"',
        "'",
        ">",
        "<",
        "<script>",
        "</script>",
        "<textarea>",
        "</textarea>",
    ]
    parts += ["</p", "<title>", "x", "<?", "<!", "-", "<iframe>"]
    for _ in range(rounds(3000)):
        before, after = ("".join(chance.choices(parts, k=chance.randint(0, 5))) for _ in range(2))
        old, new = f"{before}5{after}", f"{before}6{after}"
        if turbohtml.parse(old).to_text() != turbohtml.parse(new).to_text():
            assert not is_noise(old, new), old
