/* SPDX-License-Identifier: GPL-2.0-only */
/* The command that a capture runs, and the signals that end the capture. */
#ifndef PERF_BRANCH_CAPTURE_WORKLOAD_H
#define PERF_BRANCH_CAPTURE_WORKLOAD_H

#include <signal.h>
#include <stdbool.h>

struct evlist;
struct target;

struct branch_workload {
	const char **command;	/* or NULL */
	struct evlist *evlist;
	bool prepared;
	bool running;
	bool interrupted;	/* by SIGINT, SIGTERM or SIGHUP */
	unsigned int signals;	/* how many of those have come */
	bool had_usr2;		/* for its owner to clear */
	int status;		/* of a command that ended by itself, as a shell gives it */
	long switches;		/* of one that has ended, with the children that it waited for */
	int exec_errno;
	int exec_fd;		/* reaches its end when the command has called exec */
	int signal_fd;		/* readable when there is news */
	sigset_t old_mask;
};

/* From now on SIGUSR2 does not end this process. A command is not affected. */
void branch_workload__survive_usr2(void);
/* Forks the command, if any, which waits. From now on signals come through signal_fd. */
int branch_workload__prepare(struct branch_workload *workload, struct evlist *evlist,
			     struct target *target, const char **command, bool stdout_is_ours);
/* Lets the command go, and fails if it could not be run. */
int branch_workload__start(struct branch_workload *workload);
/* Takes in the news, and returns whether the capture should end. */
bool branch_workload__is_over(struct branch_workload *workload);
/* Ends a command that is still there. */
void branch_workload__exit(struct branch_workload *workload);

#endif /* PERF_BRANCH_CAPTURE_WORKLOAD_H */
