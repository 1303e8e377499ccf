import random

from tests.support.web import reply


def words(chance, count):
    return " ".join(f"w{chance.randrange(5000)}" for _ in range(count))


def test_export_leaves_out_pages_that_say_the_same_and_no_others(store, larbin, exported, web):
    chance = random.Random(1)
    story = f"<h1>Tides</h1><p>{words(chance, 500)}.</p>"
    sidebar = "".join(f"<li><a href=/#{number}>{words(chance, 3)}</a>" for number in range(300))

    def page(content, head="", side=sidebar):
        return reply(f"{head}<div class=sidebar><ul>{side}</ul></div><main>{content}</main>")

    store(
        {
            "/alias-again": page(f"<p>(Redirected from Ebb)</p>{story}", "<link rel=canonical href=/story>"),
            "/print-again": page(f"{story}<p>Seen 2 times", side=""),
            "/story": page(f"{story}<p>Seen 1 time", "<link rel=canonical href=/story>"),
            "/part-2": page(f"<h1>Tides</h1><p>{words(chance, 500)}", "<link rel=canonical href=/story>"),
            "/cheap": page(f"{story}<div>$5</div>"),
            "/dear": page(f"{story}<div>$6</div>"),
            "/red": page(f"{story}<img src=red.png>"),
            "/short": page("<p>yes"),
            "/shorter": page("<p>no"),
            "/blank": reply("<script>a</script>"),
            "/blank-too": reply("<script>b</script>"),
            "/image": reply(b"\0", content_type="image/png"),
            "/image-again": reply(b"\0", content_type="image/png"),
        }
    )
    assert list(exported("--distinct")) == [web.url(path) for path in web.routes if "again" not in path]
    assert "3 pages left out as near-duplicates" in larbin("export", "--distinct", "-f", "csv").stderr
    assert list(exported("--distinct", "--match", "alias")) == [web.url("/alias-again")]
