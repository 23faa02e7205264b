// SPDX-License-Identifier: GPL-2.0-only
/* Mainline's builtins each keep a description of this machine. In 6.12, perf's main() has it. */
#include <linux/compiler.h>
#include "branch/base/compat.h"

#ifdef PERF_HAS_HOST_ENV
static struct perf_env host_env;

int branch_host__init(int argc, const char **argv)
{
	perf_env__init(&host_env);
	return perf_env__set_cmdline(&host_env, argc, argv);
}

struct perf_session *perf_session__new_host(struct perf_tool *tool)
{
	return __perf_session__new(NULL, tool, /*trace_event_repipe=*/false, &host_env);
}
#else
int branch_host__init(int argc __maybe_unused, const char **argv __maybe_unused)
{
	return 0;
}

struct perf_session *perf_session__new_host(struct perf_tool *tool)
{
	return perf_session__new(NULL, tool);
}
#endif
