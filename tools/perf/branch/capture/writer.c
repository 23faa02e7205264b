// SPDX-License-Identifier: GPL-2.0-only
/* The sink that writes perf.data. The file only ever grows by whole records. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <linux/zalloc.h>
#include "branch/capture/capture.h"
#include "branch/capture/header.h"
#include "branch/capture/writer.h"
#include "branch/memory.h"
#include "util/debug.h"
#include "util/event.h"
#include "util/session.h"

#define BUFFER_SIZE	(128 * 1024)

static const union perf_event end_of_round = {
	.header = { .type = PERF_RECORD_FINISHED_ROUND, .size = sizeof(struct perf_event_header) },
};

static struct branch_writer *to_writer(struct branch_sink *sink)
{
	return container_of(sink, struct branch_writer, sink);
}

static u64 data_end(const struct branch_writer *writer)
{
	const struct perf_header *header = &writer->capture->session->header;

	return header->data_offset + header->data_size;
}

static int flush(struct branch_writer *writer)
{
	struct branch_account *account = &writer->capture->account;
	int err = branch_output__append(&writer->output, data_end(writer), writer->buffer,
					writer->used);

	if (err) {
		account->kept -= writer->buffered_samples;
		account->counters.dropped[BRANCH_DROP_DISK] += writer->buffered_samples;
		writer->failed = true;
		branch_output__error(&writer->output, err);
	} else {
		writer->capture->session->header.data_size += writer->used;
	}
	writer->used = 0;
	writer->buffered_samples = 0;
	return err;
}

static int writer__record(struct branch_sink *sink, const union perf_event *event)
{
	struct branch_writer *writer = to_writer(sink);
	int err = writer->used + event->header.size > BUFFER_SIZE ? flush(writer) : 0;

	if (err)
		return err;
	memcpy(writer->buffer + writer->used, event, event->header.size);
	writer->used += event->header.size;
	writer->buffered_samples += event->header.type == PERF_RECORD_SAMPLE;
	writer->round_has_records = true;
	branch_header__add_binary(writer->capture->session, event);
	return 0;
}

static int writer__round(struct branch_sink *sink)
{
	struct branch_writer *writer = to_writer(sink);
	int err;

	if (!writer->round_has_records)
		return 0;
	err = writer->capture->holds_back ? 0 : writer__record(sink, &end_of_round);
	writer->round_has_records = false;
	return err ?: flush(writer);
}

static int writer__open(struct branch_sink *sink, struct branch_capture *capture)
{
	struct branch_writer *writer = to_writer(sink);
	struct branch_output *output = &writer->output;
	int err;

	writer->capture = capture;
	branch_header__init(capture->session, output->is_pipe);
	if (output->is_pipe)
		err = branch_header__write_pipe(capture->session, output->fd);
	else
		err = branch_header__write(capture->session, output->fd, false);
	/* Flushing nothing finds a disk that is already full. */
	return err ? branch_output__error(output, err) : flush(writer);
}

static int writer__started(struct branch_sink *sink)
{
	struct branch_writer *writer = to_writer(sink);
	int err = branch_output__publish(&writer->output);

	writer->started = !err;
	return err;
}

int branch_writer__init(struct branch_writer *writer, const char *path)
{
	*writer = (struct branch_writer) {
		.sink = {
			.open = writer__open,
			.started = writer__started,
			.record = writer__record,
			.round = writer__round,
			.owns_stdout = !strcmp(path, "-"),
		},
		.output.fd = -1,
		.buffer = malloc(BUFFER_SIZE),
	};
	return writer->buffer ? branch_output__open(&writer->output, path) :
				branch_memory__exhausted();
}

int branch_writer__finish(struct branch_writer *writer)
{
	struct branch_output *output = &writer->output;
	off_t size;
	int err;

	if (!writer->started)
		return 0;
	/* Readers take a file with no records for one whose recorder was killed. */
	if (!writer->capture->session->header.data_size && !writer->failed &&
	    (writer__record(&writer->sink, &end_of_round) || flush(writer)))
		return -EIO;
	writer->size = data_end(writer);
	if (output->is_pipe)
		return 0;

	err = branch_header__write(writer->capture->session, output->fd, true);
	size = err ? (off_t)writer->size : lseek(output->fd, 0, SEEK_END);
	writer->size = size;
	/* This gives back the room that was set aside. */
	if (ftruncate(output->fd, size) && !err)
		err = -errno;
	return err && !writer->failed ? branch_output__error(output, err) : err;
}

void branch_writer__print_summary(const struct branch_writer *writer)
{
	if (writer->started && !quiet)
		fprintf(stderr, "Wrote %s (%.3f MB)\n", writer->output.path,
			writer->size / (1024.0 * 1024.0));
}

void branch_writer__exit(struct branch_writer *writer)
{
	branch_output__close(&writer->output);
	zfree(&writer->buffer);
}
