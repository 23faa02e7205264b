#!/bin/bash
# perf branch: the HTML page works in a browser, and names stay text
# SPDX-License-Identifier: GPL-2.0-only

# shellcheck source=lib/branch.sh
. "$(dirname "$0")/lib/branch.sh"
# shellcheck source=lib/branch_views.sh
. "$(dirname "$0")/lib/branch_views.sh"

report_page()
{
	need chromium
	choices
	check html "$PWD/choices"
}

hostile_names()
{
	need chromium
	choices
	check html
}

diff_page_with_latencies()
{
	need chromium
	choices
	check html "$PWD/choices"
}

run_cases report_page hostile_names diff_page_with_latencies
