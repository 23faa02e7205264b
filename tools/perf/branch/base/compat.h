/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What differs between the perf of Linux 6.12 and of mainline. Our sources use mainline's
 * names, which are supplied here where they are missing. Makefile.compat has the tests.
 */
#ifndef PERF_BRANCH_BASE_COMPAT_H
#define PERF_BRANCH_BASE_COMPAT_H

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <linux/string.h>
#include <perf/cpumap.h>
#include "util/build-id.h"
#include "util/cap.h"
#include "util/demangle-cxx.h"
#include "util/evlist.h"
#include "util/header.h"
#include "util/record.h"
#include "util/session.h"
#include "util/symbol_conf.h"
#include "util/thread_map.h"

#if defined(HAVE_DWARF_SUPPORT) && !defined(HAVE_LIBDW_SUPPORT)
#define HAVE_LIBDW_SUPPORT
#endif

#ifndef PERF_HAS_EVLIST_ACCESSORS
#define evlist__core(evlist)			(&(evlist)->core)
#define evlist__nr_entries(evlist)		((evlist)->core.nr_entries)
#define evlist__workload_pid(evlist)		((evlist)->workload.pid)
#define evlist__event_enable_timer(evlist)	((evlist)->eet)
#define evlist__do_mmap(evlist, pages)		(evlist__mmap)(evlist, pages)
#define evlist__mmap(evlist)			((evlist)->mmap)
#define evlist__overwrite_mmap(evlist)		((evlist)->overwrite_mmap)
#endif

#ifndef PERF_HAS_EVLIST_PUT
#define evlist__put(evlist) evlist__delete(evlist)
#endif

#ifndef PERF_HAS_BUILD_ID_SNPRINTF
static inline int build_id__snprintf(const struct build_id *id, char *buf, size_t size)
{
	char text[SBUILD_ID_SIZE];

	build_id__sprintf(id, text);
	return scnprintf(buf, size, "%s", text);
}
#endif

/* It is unsigned in mainline, and the index of a loop over CPUs must be of the same kind. */
#define perf_cpu_map__nr(cpus) ((int)perf_cpu_map__nr(cpus))

#ifndef PERF_HAS_CPUID_OF_CPU
#define get_cpuid(buf, size, cpu) ((void)(cpu), get_cpuid(buf, size))
#endif

#ifndef PERF_HAS_PLAIN_CAPABLE
#define perf_cap__capable(capability) perf_cap__capable(capability, &(bool){ false })
#endif

/* There a sample owns no memory. */
#ifdef PERF_LACKS_SAMPLE_INIT
#define perf_sample__init(sample, all)	((void)(all), memset(sample, 0, sizeof(struct perf_sample)))
#define perf_sample__exit(sample)	((void)(sample))
#endif

#ifndef PERF_HAS_WEIGHT3
#define PERF_SAMPLE_WEIGHT3(sample) ((sample)->p_stage_cyc)
#else
#define PERF_SAMPLE_WEIGHT3(sample) ((sample)->weight3)
#endif

/* The last initializer of a struct target. Where it has a uid, zero would mean root's tasks. */
#ifndef PERF_HAS_NO_TARGET_UID
#define TARGET_ANY_USER .uid = UINT_MAX
#define thread_map__new_str(pids, tids, all) thread_map__new_str(pids, tids, UINT_MAX, all)
#else
#define TARGET_ANY_USER
#endif

/* Whether the mappings that perf synthesizes carry build ids, as in mainline they do unasked. */
static inline void symbol_conf__set_buildid_mmap2(bool on)
{
#ifndef PERF_HAS_NO_BUILDID_MMAP2
	symbol_conf.buildid_mmap2 = on;
#else
	symbol_conf.no_buildid_mmap2 = !on;
#endif
}

/* Makes sample_address mean all of -d: data addresses, their sources and their mappings. */
static inline void record_opts__imply_data(struct record_opts *opts __maybe_unused)
{
#ifdef PERF_HAS_SAMPLE_DATA_SRC
	opts->sample_data_src |= opts->sample_address;
#endif
#ifdef PERF_HAS_RECORD_DATA_MMAP
	opts->record_data_mmap |= opts->sample_address;
#endif
}

/* Call it first, with the builtin's own arguments. Returns 0 or -ENOMEM. */
int branch_host__init(int argc, const char **argv);
/* A session with no file, which describes this machine and that command line. */
struct perf_session *perf_session__new_host(struct perf_tool *tool);

/*
 * demangle_symbol() returns the C++ or Rust name of @symbol, to be freed, or NULL if it has
 * none. With @signature, a C++ name has its parameters and qualifiers.
 */
#if __has_include("util/demangle-rust-v0.h")
#include "util/demangle-rust-v0.h"

static inline char *demangle_rust(const char *symbol)
{
	struct demangle rust;

	rust_demangle_demangle(symbol, &rust);
	for (size_t size = 256; rust_demangle_is_known(&rust) && size <= 1 << 20; size *= 4) {
		char *name = malloc(size);

		if (!name || rust_demangle_display_demangle(&rust, name, size, true) == OverflowOk)
			return name;
		free(name);
	}
	return NULL;
}
#elif defined(HAVE_LIBIBERTY_RUST)
/* libiberty's header is not in one place everywhere, and redefines much of the C library. */
char *rust_demangle(const char *symbol, int options);
#define demangle_rust(symbol) rust_demangle(symbol, 0)
#else
#define demangle_rust(symbol) ((void)(symbol), (char *)NULL)
#endif

static inline char *demangle_symbol(const char *symbol, bool signature)
{
	if (strstarts(symbol, "_R"))
		return demangle_rust(symbol);
	if (!strstarts(symbol, "_Z"))
		return NULL;
	/* Rust's older names are like C++'s, but end in a hash. */
	return (strstr(symbol, "17h") ? demangle_rust(symbol) : NULL) ?:
	       cxx_demangle_sym(symbol, signature, signature);
}

#endif /* PERF_BRANCH_BASE_COMPAT_H */
