#!/bin/bash
# perf branch: summaries are read as their recordings are
# SPDX-License-Identifier: GPL-2.0-only
# Runs on: host sanitized

# shellcheck source=lib/branch.sh
. "$(dirname "$0")/lib/branch.sh"
# shellcheck source=lib/branch_views.sh
. "$(dirname "$0")/lib/branch_views.sh"

cases=(its_rows same_results other_code copies two_paths damage from_engines refusals
       mixed_events differences one_binary many_rows)
simple_cases summary "${cases[@]}"

slow many_rows
[ -z "${PERF_BRANCH_SANITIZED:-}" ] || slow same_results refusals differences
run_cases "${cases[@]}"
