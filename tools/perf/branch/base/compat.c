// SPDX-License-Identifier: GPL-2.0-only
/* Mainline's builtins each keep a description of this machine. In 6.12, perf's main() has it. */
#include <errno.h>
#include <linux/compiler.h>
#include <linux/err.h>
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
	struct perf_session *session =
		__perf_session__new(NULL, tool, /*trace_event_repipe=*/false, &host_env);

	/* A file's header is written from the session's own. */
	if (IS_ERR(session) || !perf_env__set_cmdline(&session->header.env, host_env.nr_cmdline,
						      host_env.cmdline_argv))
		return session;
	perf_session__delete(session);
	return ERR_PTR(-ENOMEM);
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
