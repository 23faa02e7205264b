# SPDX-License-Identifier: GPL-2.0-only
"""The cases of branch_html.sh: each uses a page in headless Chromium."""
import datetime
import json
import os
import re
import subprocess
import time
from collections import Counter

import branch_perfdata as perfdata
from branch_browser import Browser
from branch_choices import (SOURCE, Program, main, near, one, output, rows, same, server,
                            source_line, succeed)

BADGES = """Object.fromEntries(all('.source tr').filter(row => row.querySelector('.badge'))
    .map(row => [texts('.line', row)[0], [texts('.code', row)[0], texts('.badge', row)]]))"""
FACTS = "Object.fromEntries(all('dt').map(dt => [dt.textContent, dt.nextSibling.textContent]))"
FOCUS = "document.activeElement.textContent"

# With every part open, what sticks out of the window or of its own box. Frames are as wide as
# their shares, so their names may end in an ellipsis.
CUT_OFF = """(all('details').forEach(part => part.open = true),
    seen('body *:not(.flame *, .histogram *)').filter(node =>
        node.getBoundingClientRect().right > document.documentElement.clientWidth ||
        (node.clientWidth && node.scrollWidth > node.clientWidth + 1))
    .map(node => node.outerHTML.slice(0, 200)))"""

# For each element with text: its colour, and the backgrounds from it outwards.
COLOURS = """[...new Set(seen('body *')
    .filter(node => [...node.childNodes].some(child => child.nodeType === 3 && child.data.trim()))
    .map(node => { const list = [getComputedStyle(node).color];
        for (; node; node = node.parentElement) list.push(getComputedStyle(node).backgroundColor);
        return list.join(';'); }))]"""


def luminance(colour):
    """As WCAG 2 defines it."""
    linear = [part / 3294.6 if part <= 10 else ((part / 255 + 0.055) / 1.055) ** 2.4
              for part in colour]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def expect_legible(page):
    same(page.ask(CUT_OFF), [])
    for theme in "light", "dark":
        page.set_theme(theme)
        for colours in page.ask(COLOURS):
            ink, *layers = ([float(n) for n in re.findall("[0-9.]+", colour)] + [1]
                            for colour in colours.split(";"))
            paper = [255] * 3
            for layer in reversed(layers):
                paper = [top * layer[3] + under * (1 - layer[3])
                         for top, under in zip(layer, paper)]
            darker, lighter = sorted(map(luminance, (ink[:3], paper)))
            assert (lighter + 0.05) / (darker + 0.05) >= 3.5, (theme, colours)
        same(page.ask("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0] < 128"),
             theme == "dark")


def tables(page, program, stacks):
    def sort_by(title):
        page.click(f"named('#functions button', '{title}')")
        return page.ask("table('functions').map(row => row.at(-2))")

    counts = Counter(program.places[step.source][0] for stack in stacks for step in stack)
    hottest = page.ask("table('functions').map(row => row.at(-2))")
    same((sort_by("Function"), sort_by("Function")), (sorted(counts), sorted(counts)[::-1]))
    for order in hottest, sort_by("Branches"):
        same([counts[name] for name in order], sorted(counts.values(), reverse=True))
    assert "Mispred" not in page.ask("texts('th')")

    edges = rows("perf.data", "edge")
    same(page.ask("seen('#rows tbody tr').length"), 10)
    page.click("all('#rows + .more')[0]")
    same(page.ask("seen('#rows tbody tr').length"), len(edges))
    page.click("all('section:has(#rows) input')[0]")
    page.press(*"RARE")
    same(page.ask("seen('#rows tbody tr').length"),
         sum("rare" in (edge["from"]["symbol"], edge["to"]["symbol"]) for edge in edges))


def source(page, program):
    badges = page.ask(BADGES)
    for comment, percent in ("as asked", 30), ("four in five", 80), ("never", 0):
        code, marks = badges[str(source_line(comment))]
        assert comment in code, code
        near(int(one(mark for mark in marks if "taken" in mark).split("%")[0]), percent, 2)
    assert page.ask("new Set(all('.source tr').map(row => getComputedStyle(row).background)).size"
                    ) > 3

    same(page.ask("texts('.listing[open] b').includes('flush')"), False)
    page.click("named('#functions a', 'flush')")
    assert "sink += 4" in page.ask("all('.listing:target[open]').filter(inView)[0].textContent")
    page.click("all('section:has(#rows) input')[0]", times=3)
    page.press(*"choose")
    page.click("named('#rows a', '%s+%#x')" % program.places[program.asked])
    assert "as asked" in page.ask("all('.chosen').filter(inView)[0].textContent")


def flame_graph(page, program, stacks):
    def expect_widths(shares):
        for name, share in zip(("main", "dispatch", "parse", "choose"), shares):
            near(page.ask(f"named('.flame div', '{name}').getBoundingClientRect().width"
                          " / all('.flame')[0].clientWidth"), share, 0.005)

    inside = Counter(program.places[at][0] for stack in stacks
                     for at in (stack[-1].target, *stack[-1].callers))
    whole = [inside[name] / len(stacks) for name in ("main", "dispatch", "parse", "choose")]
    zoomed = 1, 1, inside["parse"] / inside["dispatch"], 0
    assert page.ask("all('.flame')[0].clientWidth") > 1200
    expect_widths(whole)
    for shares in zoomed, whole:
        page.click("named('.flame div', 'dispatch')")
        expect_widths(shares)
    page.click("named('.flame div', 'render')", times=2)
    same(page.ask("texts('.listing:target[open] b')"), ["render"])

    # parse() is inside dispatch(), so its samples count once.
    page.click("all('section:has(.flame) input')[0]")
    page.press(*"pa")
    same(set(page.ask("texts('.match')")), {"dispatch", "parse"})
    near(float(page.ask("texts('section:has(.flame) output')[0]").split("%")[0]), 100 * whole[1],
         0.06)

    page.open("page.html")
    page.tab_to(".flame div")
    page.press("ArrowDown")
    same(page.ask(FOCUS), "dispatch")
    page.press("Enter")
    expect_widths(zoomed)
    page.press("Escape", "ArrowLeft")
    expect_widths(whole)
    page.press("ArrowDown", "s")
    same(page.ask("texts('.listing:target[open] b')"), ["rare"])


def report_page(program):
    stacks = program.stacks(1500)
    program.write("perf.data", stacks, chains=True)
    same(succeed("report", "--html", "page.html")[0], "")
    with Browser("page.html") as page:
        same(page.ask("texts('nav a')"), ["Flame graph", "Hot functions", "Hot branches", "Source"])
        same(page.ask(FACTS)["Cost"], "unknown")
        tables(page, program, stacks)
        source(page, program)
        flame_graph(page, program, stacks)

        page.open("page.html")
        page.tab_to("#functions a")
        name = page.ask(FOCUS)
        page.press("Enter")
        same(page.ask("document.activeElement.firstChild.textContent"), name)
        page.press("Enter")
        same(page.ask("all('.listing:target')[0].open"), False)
        expect_legible(page)


def hostile_names():
    attack = "\"'></script></td><img src=x onerror=window.ran=1><script>window.ran=1</script>&lt;"
    name = re.sub('[/"]', "", attack)
    with open(SOURCE) as original, open(name + ".c", "w") as copy:
        copy.write(original.read().replace("/* as asked */", f"/* {attack} */"))
    output("cc", "-O2", "-g", "-Wl,--build-id", "-o", "app", "./" + name + ".c")
    program = Program("app")
    subprocess.run(["objcopy", "--redefine-sym", "parse=" + "long" * 200, "--redefine-sym",
                    b"rare=" + attack.replace("=", ":").encode() + b"\x1b\xff", "app", name],
                   check=True)
    program.write(name + ".data", program.stacks(200), path=os.path.abspath(name), chains=True)
    program.write("b.data", program.stacks(200, percent=90), path=os.path.abspath(name),
                  chains=True)
    shown = attack.replace("=", ":") + r"\x1b\xff"
    succeed("report", "--by", "line", "-i", name + ".data", "--html", "report.html")
    succeed("diff", "b.data", name + ".data", "--html", "diff.html")

    with Browser("report.html") as page:
        for path in "report.html", "diff.html":
            page.open(path)
            same(page.ask("['ran' in window, all('img').length, all('script').length]"),
                 [False, 0, 1])
            for part in "#functions td", "summary b":
                assert shown in page.ask(f"texts('{part}')"), part
            # A frame's name is shortened to fit, and is whole in its title.
            labels = page.ask("texts('.flame div')")
            assert any(label.startswith(shown[:3]) for label in labels), labels
            assert any(re.fullmatch(r"[long]{9,80}\.\.[long]{9,80}", one) for one in labels), labels
            assert name in page.ask("texts('#functions td')")
            assert name in page.ask("texts('h1, dd').join()")
            assert attack in page.ask("texts('.code').join()")
            titles = page.ask("all('[title]').map(node => node.title)")
            assert any(title.startswith(shown + ": ") for title in titles), titles
            assert "long" * 200 in titles, titles
            same(page.ask(CUT_OFF), [])


def diff_page_with_latencies(program):
    latencies = sorted(server(program, "perf.data", origin=perfdata.CONTEXT).values())
    succeed("diff", "--latencies", "log.csv", "--split", "latency > 5ms", "--html", "page.html")
    with Browser("page.html") as page:
        same(page.ask("table('rows')[0].slice(0, 3)"), ["+100.00", "0.00%", "100.00%"])
        same(page.ask("[texts('summary b')[0], all('.flame').length]"), ["choose", 0])
        page.click("all('#rows a')[0]")
        same(page.ask("texts('.chosen .badge').slice(0, 2)"), ["A 0% taken", "B 100% taken"])
        percentiles = page.ask("texts('#percentiles')[0]")
        bars = page.ask("""all('.histogram div').map(bar => [bar.title, ...['.s0', '.s1'].map(
            side => bar.querySelector(side)?.getBoundingClientRect().height ?? 0)])""")
        expect_legible(page)

    def times(text):
        return [round(float(value) * {"us": 1e3, "ms": 1e6}[unit])
                for value, unit in re.findall(r"([0-9.]+) (us|ms)", text)]

    total = 0
    for title, fast, slow in bars:
        start, end = times(title)
        count = sum(start <= ns < end for ns in latencies)
        assert title.endswith(f": {count} requests"), (title, count)
        same((fast > 0, slow > 0), (count > 0 and start < 5e6, count > 0 and start >= 5e6))
        total += count
    same(total, 400)
    for shown, rank in zip(times(percentiles), (200, 396, 400), strict=True):
        near(shown, latencies[rank - 1], 5000)


def expect_facts(page, command, began, account):
    facts = page.ask(FACTS)
    assert facts["Command"].endswith(command), facts
    same(facts["Host"], f"{os.uname().nodename}, Linux {os.uname().release}")
    shown = datetime.datetime.strptime(facts["Began"], "%Y-%m-%d %H:%M:%S UTC")
    assert began - 2 <= shown.replace(tzinfo=datetime.timezone.utc).timestamp() <= time.time()
    assert facts["Source"].startswith("soft"), facts
    same(facts["Cost"].removeprefix("at least "),
         re.search("Cost: (.* of CPU time)|$", account)[1] or "unknown")


def requests_page():
    began = time.time()
    account = succeed("record", "--source", "soft", "-g", "--request", "handle", "--request-label",
                      "str(arg1)", "--filter", 'label == "[cs]*"', "--", "./kinds", "waits", 200)[1]
    succeed("report", "--html", "page.html")
    requests = rows("perf.data", "request")
    with Browser("page.html") as page:
        expect_facts(page, """'str(arg1)' --filter 'label == "[cs]*"' -- ./kinds waits 200""",
                     began, account)
        same(page.ask("texts('.request .label')"), [request["label"] for request in requests])
        same(page.ask("seen('.request table').length"), 0)

        page.click("named('.label', 'sleeps 199')")
        text = page.ask("all('.request[open]')[0].innerText")
        asleep = one(row["sleeping_ns"] for row in requests if row["label"] == "sleeps 199")
        value, unit = re.search("running, ([0-9.]+) (m?)s asleep", text).groups()
        near(float(value), asleep / (1e6 if unit else 1e9), 0.006)
        assert re.search(r"Blocked in.*\bfetch\b.*\bhandle\b.*\bmain\b", text, re.S), text

        page.open("page.html")
        page.ask("named('.label', 'computes 99').parentNode.focus()")
        page.press("Enter")
        text = page.ask("all('.request[open]')[0].innerText")
        assert re.search(r"Ran in.*\bcompute \u2190 handle \u2190 ", text, re.S), text
        expect_legible(page)


def why_page():
    arguments = "--", "./settings", "port=80", "port=80800", "port=99999", "port=<b>"
    began = time.time()
    text, account = succeed("why", "parse_setting", "--html", "page.html", *arguments)
    same(text, "")
    with Browser("page.html") as page:
        expect_facts(page, "-- ./settings port=80 port=80800 port=99999 'port=<b>'", began, account)
        causes = page.ask("table('causes')")
        same([row[:2] for row in causes], [["66.7%", "2 calls returned -22 (-EINVAL)"],
                                           ["33.3%", "1 call returned -22 (-EINVAL)"]])
        assert "if (*number > 65535)" in causes[0][2], causes
        page.click("all('#causes a')[1]")
        same(page.ask("texts('.cause:target tr[style] .code')[0]").strip(),
             "if (*text < '0' || *text > '9')")
        assert "calls parse_number" in page.ask("texts('.cause:target pre')[0]")
        expect_legible(page)
    text = succeed("why", "parse_setting", "--html", "both.html", "--json", *arguments)[0]
    same(json.loads(text)["matched"], 3)


main(globals())
