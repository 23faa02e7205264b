// SPDX-License-Identifier: GPL-2.0-only
/* The command that a capture runs, and the signals that end the capture. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>
#include <internal/lib.h>
#include <linux/compiler.h>
#include "branch/base/compat.h"
#include "branch/capture/workload.h"
#include "ui/ui.h"
#include "util/debug.h"
#include "util/evlist.h"

#define TERMINATION_WAIT_MS	5000
#define SHELL_SIGNAL_BASE	128

/* Given a handler, perf's child sends the errno of a failed exec with SIGUSR1. */
static void on_exec_error(int signo __maybe_unused, siginfo_t *info __maybe_unused,
			  void *context __maybe_unused)
{
}

static void on_usr2(int signo __maybe_unused)
{
}

/* exec keeps a signal ignored, but resets a handler. */
void branch_workload__survive_usr2(void)
{
	if (signal(SIGUSR2, on_usr2) == SIG_IGN)
		signal(SIGUSR2, SIG_IGN);
}

static int fork_command(struct branch_workload *workload, struct target *target,
			bool stdout_is_ours)
{
	int ends[2], err;

	if (pipe2(ends, O_CLOEXEC))
		return -1;
	workload->exec_fd = ends[0];
	/* perf's main() blocks it, and a mask lasts through exec. */
	pthread__unblock_sigwinch();
	err = evlist__prepare_workload(workload->evlist, target, workload->command, stdout_is_ours,
				       on_exec_error);
	pthread__block_sigwinch();
	close(ends[1]);
	return err;
}

int branch_workload__prepare(struct branch_workload *workload, struct evlist *evlist,
			     struct target *target, const char **command, bool stdout_is_ours)
{
	sigset_t signals;

	*workload = (struct branch_workload) {
		.command = command, .evlist = evlist, .exec_fd = -1, .signal_fd = -1,
	};
	/* The command must not inherit what follows. */
	if (command && fork_command(workload, target, stdout_is_ours)) {
		pr_err("Error: cannot start a process for '%s': %m.\n", command[0]);
		return -ECHILD;
	}
	workload->prepared = true;

	/* A failed write must come back as an error, so that the account is still given. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	branch_workload__survive_usr2();
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGUSR1);
	sigaddset(&signals, SIGUSR2);
	/* Under nohup it is ignored, and should stay so. */
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN) {
		signal(SIGHUP, SIG_DFL);
		sigaddset(&signals, SIGHUP);
	}
	sigprocmask(SIG_BLOCK, &signals, &workload->old_mask);
	workload->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	if (workload->signal_fd < 0) {
		pr_err("Error: cannot watch for signals: %m.\n");
		return -EMFILE;
	}
	return 0;
}

bool branch_workload__is_over(struct branch_workload *workload)
{
	pid_t pid = evlist__workload_pid(workload->evlist);
	struct signalfd_siginfo info;
	struct rusage usage;
	int status;

	while (read(workload->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGUSR1 && (pid_t)info.ssi_pid == pid &&
		    info.ssi_code == SI_QUEUE) {
			workload->exec_errno = info.ssi_int;
		} else if (info.ssi_signo == SIGUSR2) {
			workload->had_usr2 = true;
		} else if (info.ssi_signo != SIGUSR1 && info.ssi_signo != SIGCHLD) {
			workload->interrupted = true;
			workload->signals++;
		}
	}
	if (workload->running && wait4(pid, &status, WNOHANG, &usage) == pid) {
		workload->running = false;
		workload->switches = usage.ru_nvcsw + usage.ru_nivcsw;
		/* Ctrl-C reaches the command too, and is the usual way to end a capture. */
		if (!workload->interrupted)
			workload->status = WIFEXITED(status) ? WEXITSTATUS(status) :
							       SHELL_SIGNAL_BASE + WTERMSIG(status);
	}
	return workload->interrupted || (workload->command && !workload->running);
}

int branch_workload__start(struct branch_workload *workload)
{
	char nothing;

	if (!workload->command)
		return 0;
	evlist__start_workload(workload->evlist);
	workload->running = true;
	readn(workload->exec_fd, &nothing, 1);
	branch_workload__is_over(workload);
	if (!workload->exec_errno)
		return 0;
	pr_err("Error: cannot run '%s': %s.\nCheck the command's name and PATH.\n",
	       workload->command[0], strerror(workload->exec_errno));
	return -workload->exec_errno;
}

static void terminate(struct branch_workload *workload)
{
	struct pollfd news = { .fd = workload->signal_fd, .events = POLLIN };
	pid_t pid = evlist__workload_pid(workload->evlist);

	kill(pid, SIGTERM);
	/* A second Ctrl-C stops the wait. */
	workload->interrupted = false;
	while (!branch_workload__is_over(workload) && poll(&news, 1, TERMINATION_WAIT_MS) > 0)
		;
	if (workload->running)
		pr_warning("Warning: '%s' is still running after SIGTERM, as process %d.\n",
			   workload->command[0], pid);
}

void branch_workload__exit(struct branch_workload *workload)
{
	if (!workload->prepared)
		return;
	if (workload->running)
		terminate(workload);
	else if (workload->command)
		evlist__cancel_workload(workload->evlist);
	if (workload->exec_fd >= 0)
		close(workload->exec_fd);
	if (workload->signal_fd >= 0) {
		branch_workload__is_over(workload);
		close(workload->signal_fd);
	}
	sigprocmask(SIG_SETMASK, &workload->old_mask, NULL);
	workload->prepared = false;
}
