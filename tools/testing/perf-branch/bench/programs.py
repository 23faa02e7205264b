# SPDX-License-Identifier: GPL-2.0-only
"""The real programs on which the software source's cost is measured."""
from pathlib import Path

from measure import run

RATE = 499
RECORD = ["perf", "branch", "record", "--source", "soft"]


def programs(scale: float) -> dict[str, list[str]]:
    """Each runs for about that many seconds."""
    source, text = Path(f"source{scale}.c"), Path(f"text{scale}")
    source.write_text("".join(
        f"int f{i}(int *a, int n) {{ int s = {i}; while (n--) s += a[n] % {i + 2} ?"
        f" a[s] * n : s; return s; }}\n" for i in range(int(400 * scale))))
    text.write_bytes((Path("/usr/bin/python3").read_bytes() * 2)[:int(2.2e6 * scale)])
    cc1 = run(["gcc", "-print-prog-name=cc1"], keep_stdout=True).stdout.strip()
    return {
        "python3": ["/usr/bin/python3", "-c",
                    f"import json, re\nfor _ in range({int(200 * scale)}):\n"
                    " d = {str(i): [i, i * 2, 'x' * (i % 7)] for i in range(2000)}\n"
                    " s = json.dumps(d); json.loads(s); re.findall(r'\\d+', s)\n"
                    " sorted(d, key=lambda k: k[::-1])"],
        "perl": ["perl", "-e", f"for (1..{int(900 * scale)}) {{"
                 ' %h = map { ("k$_", $_ x 3) } 1..999;'
                 ' ($s = join " ", sort keys %h) =~ s/(\\d)5/<$1>/g }'],
        "sqlite3": ["sqlite3", ":memory:", "create table t(k primary key, v); with n(i) as"
                    f" (select 1 union all select i + 1 from n limit {int(500000 * scale)})"
                    " replace into t select printf('%x', i * 7919 % 50021), upper(i) from n"],
        "xz": ["xz", "-T1", "-c", str(text)],
        "cc1": [cc1, "-quiet", "-O2", str(source), "-o", "-"],
    }
