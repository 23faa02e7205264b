# SPDX-License-Identifier: GPL-2.0-only
"""The cases of branch_html.sh: each asks headless Chromium what a page shows."""
import html
import json
import os
import re
import subprocess
from collections import Counter

import branch_perfdata as perfdata
from branch_choices import (SOURCE, Program, main, near, one, output, rows, same, server,
                            source_line, succeed)

HELPERS = """
const all = (query, top = document) => Array.from(top.querySelectorAll(query));
const texts = (query, top) => all(query, top).map(node => node.textContent);
const table = id => all(`#${id} tbody tr`).map(row => texts('td', row));
const named = (query, name) => all(query).find(node => node.textContent === name);
const badges = () => Object.fromEntries(all('.source tr').filter(row => row.querySelector('.badge'))
    .map(row => [texts('.line', row)[0], [texts('.code', row)[0], texts('.badge', row)]]));
"""


def ask(path, script):
    """Runs the body of a function on the loaded page, and returns its result."""
    with open(path, encoding="utf-8") as page, open("probe.html", "w", encoding="utf-8") as probe:
        probe.write(page.read() + f"""<script>{HELPERS}
            addEventListener('load', () => {{
                let answer;
                try {{ answer = (() => {{ {script} }})(); }} catch (e) {{ answer = String(e); }}
                document.body.textContent = JSON.stringify(answer);
            }});</script>""")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
             "--disable-background-networking", "--disable-component-update",
             "--window-size=1400,900", f"--user-data-dir={os.path.abspath('browser')}"]
    if os.geteuid() == 0:
        flags.append("--no-sandbox")
    dom = subprocess.run(["chromium", *flags, "--dump-dom", os.path.abspath("probe.html")],
                         capture_output=True, check=True, timeout=300).stdout.decode()
    answer = json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.S)[1]))
    assert isinstance(answer, dict), answer
    return answer


def report_page(program):
    stacks = program.stacks(1500)
    program.write("perf.data", stacks, chains=True)
    same(succeed("report", "--html", "page.html")[0], "")
    page = ask("page.html", """
        const column = () => table('functions').map(row => row.at(-2));
        const click = name => { named('#functions button', name).click(); return column(); };
        const width = name => named('.flame div', name).getBoundingClientRect().width /
                              all('.flame')[0].clientWidth;
        const widths = () => ['main', 'dispatch', 'parse', 'choose'].map(width);
        const zoom = () => { named('.flame div', 'dispatch').click(); return widths(); };
        return { hot: column(), byName: click('Function'), reversed: click('Function'),
                 byCount: click('Branches'), badges: badges(), edges: table('rows').length,
                 widths: widths(), zoomed: zoom(), back: zoom(),
                 heat: all('.source tr').map(row => getComputedStyle(row).backgroundColor),
                 notes: texts('.note').join(),
                 outside: all('[src], [href]').length, histograms: all('.histogram').length };""")

    counts = Counter(program.places[step.source][0] for stack in stacks for step in stack)
    for order in "hot", "byCount":
        same([counts[name] for name in page[order]], sorted(counts.values(), reverse=True))
    same((page["byName"], page["reversed"]), (sorted(counts), sorted(counts, reverse=True)))
    same(page["edges"], len(rows("perf.data", "edge")))
    for comment, percent in ("as asked", 30), ("four in five", 80), ("never", 0):
        code, marks = page["badges"][str(source_line(comment))]
        assert comment in code, code
        near(int(one(mark for mark in marks if "taken" in mark).split("%")[0]), percent, 2)
    assert len(set(page["heat"])) > 3, page["heat"]
    assert "Mispred: unknown. Avg cycles: unknown." in page["notes"], page["notes"]
    same((page["outside"], page["histograms"]), (0, 0))

    inside = Counter(program.places[at][0] for stack in stacks
                     for at in (stack[-1].target, *stack[-1].callers))
    for name, width in zip(("main", "dispatch", "parse", "choose"), page["widths"]):
        near(width, inside[name] / len(stacks), 0.005)
    for width, share in zip(page["zoomed"], (1, 1, inside["parse"] / inside["dispatch"], 0)):
        near(width, share, 0.005)
    for width, before in zip(page["back"], page["widths"]):
        near(width, before, 0.005)


def hostile_names():
    attack = "\"'></script></td><img src=x onerror=window.ran=1><script>window.ran=1</script>&lt;"
    name = re.sub('[/"]', "", attack)
    with open(SOURCE) as source, open(name + ".c", "w") as copy:
        copy.write(source.read().replace("/* as asked */", f"/* {attack} */"))
    output("cc", "-O2", "-g", "-Wl,--build-id", "-o", "app", "./" + name + ".c")
    program = Program("app")
    subprocess.run(["objcopy", "--redefine-sym",
                    b"rare=" + attack.replace("=", ":").encode() + b"\x1b\xff", "app", name],
                   check=True)
    program.write(name + ".data", program.stacks(200), path=os.path.abspath(name), chains=True)
    program.write("b.data", program.stacks(200, percent=90), path=os.path.abspath(name),
                  chains=True)
    shown = attack.replace("=", ":") + r"\x1b\xff"

    for command in ("report", "--by", "line", "-i"), ("diff", "b.data"):
        succeed(*command, name + ".data", "--html", "page.html")
        page = ask("page.html", """
            return { ran: 'ran' in window, images: all('img').length, scripts: all('script').length,
                     cells: texts('#functions td'), frames: texts('.flame div'),
                     titles: all('[title]').map(node => node.title), heads: texts('summary'),
                     code: texts('.code').join(), totals: texts('.totals').join() };""")
        same((page["ran"], page["images"], page["scripts"]), (False, 0, 2))
        for part in "cells", "frames", "heads":
            assert shown in page[part], page[part]
        assert name in page["cells"] and name in page["totals"] and attack in page["code"], page
        assert any(title.startswith(shown + ": ") for title in page["titles"]), page["titles"]


def diff_page_with_latencies(program):
    latencies = sorted(server(program, "perf.data", origin=perfdata.CONTEXT).values())
    succeed("diff", "--latencies", "log.csv", "--split", "latency > 5ms", "--html", "page.html")
    page = ask("page.html", """
        const height = node => node ? node.getBoundingClientRect().height : 0;
        return { first: table('rows')[0], badges: badges(), listed: texts('summary')[0],
                 percentiles: texts('#percentiles')[0], flames: all('.flame').length,
                 bars: all('.histogram div').map(bar =>
                     [bar.title, ...['.s0', '.s1'].map(side => height(bar.querySelector(side)))]) };
        """)
    same(page["first"][:3], ["+100.00", "0.00%", "100.00%"])
    same((page["listed"], page["flames"]), ("choose", 0))
    same(page["badges"][str(source_line("as asked"))][1][:2], ["A 0% taken", "B 100% taken"])

    def times(text):
        return [round(float(value) * {"us": 1e3, "ms": 1e6}[unit])
                for value, unit in re.findall(r"([0-9.]+) (us|ms)", text)]

    total = 0
    for title, fast, slow in page["bars"]:
        start, end = times(title)
        count = sum(start <= ns < end for ns in latencies)
        assert title.endswith(f": {count} requests"), (title, count)
        same((fast > 0, slow > 0), (count > 0 and start < 5e6, count > 0 and start >= 5e6))
        total += count
    same(total, 400)
    for shown, rank in zip(times(page["percentiles"]), (200, 396, 400), strict=True):
        near(shown, latencies[rank - 1], 5000)


main(globals())
