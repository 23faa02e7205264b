// SPDX-License-Identifier: GPL-2.0-only
/*
 * A small multi-threaded server to try perf branch on. It makes up its own requests,
 * so it needs no network and no client. Most are look-ups, which are quick. One in a
 * hundred is a report, which runs a query over the whole table, sorts and formats.
 *
 *	cc -O2 -g -pthread server.c -o server
 */
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* A probe needs a function that is really called. */
#define PROBED		__attribute__((noinline))

#define NR_ROWS		65536
#define NR_SLOTS	(2 * NR_ROWS)
#define NR_REGIONS	16
#define KEYS_PER_LOOKUP	512
#define MAX_THREADS	64
#define MAX_TEXT	(16 * KEYS_PER_LOOKUP)
#define MAX_STEPS	32

struct row {
	uint32_t key;
	uint32_t price;
	uint16_t quantity;
	uint8_t region;
	uint8_t status;
};

/* A query is a program for a stack machine. */
enum operation { PRICE, QUANTITY, REGION, STATUS, NUMBER, TIMES, LESS, EQUAL, AND, OR, NOT, STOP };

struct step {
	enum operation operation;
	uint64_t number;
};

struct worker {
	pthread_t thread;
	char text[MAX_TEXT];
	const struct row *matches[NR_ROWS], *spare[NR_ROWS];
	uint64_t checksum;
};

static struct row rows[NR_ROWS];
static const struct row *slots[NR_SLOTS];

static uint64_t nr_requests = 20000, report_every = 100;
static uint64_t *latencies;
static atomic_uint_fast64_t last_id;

/* For --context. It is volatile because the server itself never reads it. */
__thread volatile uint64_t request_id;

static uint64_t scramble(uint64_t x)
{
	x = (x ^ x >> 31) * 0x9e3779b97f4a7c15ULL;
	x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9ULL;
	return x ^ x >> 32;
}

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static void fill_table(void)
{
	for (uint32_t i = 0; i < NR_ROWS; i++) {
		uint64_t bits = scramble(i + 1);
		uint32_t slot = scramble(i) % NR_SLOTS;

		rows[i] = (struct row) {
			.key = i,
			.price = bits % 10000,
			.quantity = (bits >> 16) % 100,
			.region = (bits >> 32) % NR_REGIONS,
			.status = (bits >> 40) % 20 == 0,
		};
		while (slots[slot])
			slot = (slot + 1) % NR_SLOTS;
		slots[slot] = &rows[i];
	}
}

static uint64_t parse_number(const char **text)
{
	uint64_t number = 0;

	while (**text >= '0' && **text <= '9')
		number = number * 10 + *(*text)++ - '0';
	return number;
}

static char *format_number(char *out, uint64_t number)
{
	char digits[20];
	int nr = 0;

	do
		digits[nr++] = '0' + number % 10;
	while (number /= 10);
	while (nr)
		*out++ = digits[--nr];
	return out;
}

static const struct row *find_row(uint32_t key)
{
	uint32_t slot = scramble(key) % NR_SLOTS;

	while (slots[slot] && slots[slot]->key != key)
		slot = (slot + 1) % NR_SLOTS;
	return slots[slot];
}

static PROBED uint64_t look_up(const char *keys)
{
	uint64_t sum = 0;

	while (*keys++ == ' ') {
		const struct row *row = find_row(parse_number(&keys));

		if (row)
			sum += row->price;
	}
	return sum;
}

static void compile_query(const char *text, struct step *steps)
{
	static const char symbols[] = "pqrs#*<=&|!";

	for (; *text; steps++) {
		steps->operation = strchr(symbols, *text++) - symbols;
		steps->number = parse_number(&text);
	}
	steps->operation = STOP;
}

static uint64_t apply(enum operation operation, uint64_t left, uint64_t right)
{
	switch (operation) {
	case TIMES:
		return left * right;
	case LESS:
		return left < right;
	case EQUAL:
		return left == right;
	case AND:
		return left && right;
	default:
		return left || right;
	}
}

static bool row_matches(const struct row *row, const struct step *step)
{
	uint64_t stack[MAX_STEPS] = { 0 }, *top = stack;

	for (; step->operation != STOP; step++) {
		switch (step->operation) {
		case PRICE:
			*++top = row->price;
			break;
		case QUANTITY:
			*++top = row->quantity;
			break;
		case REGION:
			*++top = row->region;
			break;
		case STATUS:
			*++top = row->status;
			break;
		case NUMBER:
			*++top = step->number;
			break;
		case NOT:
			*top = !*top;
			break;
		default:
			top--;
			*top = apply(step->operation, top[0], top[1]);
		}
	}
	return *top;
}

static PROBED size_t scan_table(const struct step *query, const struct row **matches)
{
	size_t nr = 0;

	for (const struct row *row = rows; row < rows + NR_ROWS; row++) {
		if (row_matches(row, query))
			matches[nr++] = row;
	}
	return nr;
}

static bool comes_first(const struct row *a, const struct row *b)
{
	if (a->region != b->region)
		return a->region < b->region;
	return a->price > b->price;
}

static PROBED void sort_rows(const struct row **list, const struct row **spare, size_t nr)
{
	size_t half = nr / 2, left = 0, right = half, out = 0;

	if (nr < 2)
		return;
	sort_rows(list, spare, half);
	sort_rows(list + half, spare, nr - half);
	while (left < half) {
		if (right < nr && comes_first(list[right], list[left]))
			spare[out++] = list[right++];
		else
			spare[out++] = list[left++];
	}
	memcpy(list, spare, out * sizeof(*list));
}

static PROBED uint64_t format_rows(const struct row **list, size_t nr)
{
	uint64_t hash = 0;

	for (size_t i = 0; i < nr; i++) {
		char line[64], *end = format_number(line, list[i]->key);

		*end++ = ',';
		end = format_number(end, (uint64_t)list[i]->price * list[i]->quantity);
		for (const char *at = line; at < end; at++)
			hash = hash * 31 + *at;
	}
	return hash;
}

static PROBED uint64_t report(struct worker *worker, const char *text)
{
	struct step query[MAX_STEPS];
	size_t nr;

	compile_query(text, query);
	nr = scan_table(query, worker->matches);
	sort_rows(worker->matches, worker->spare, nr);
	return format_rows(worker->matches, nr);
}

PROBED void handle_request(struct worker *worker)
{
	if (!strncmp(worker->text, "GET", 3))
		worker->checksum += look_up(worker->text + 3);
	else
		worker->checksum += report(worker, worker->text + strlen("REPORT "));
}

static bool is_report(uint64_t id)
{
	return report_every && id % report_every == 0;
}

/* Stands in for reading from a client. */
static void receive_request(char *text, uint64_t id)
{
	if (is_report(id)) {
		sprintf(text, "REPORT pq*#%d<r#%d=!&s|q#0=!&p#50<!&", 300000 + (int)(id % 997) * 10,
			(int)(scramble(id) % NR_REGIONS));
		return;
	}
	text = stpcpy(text, "GET");
	for (int i = 0; i < KEYS_PER_LOOKUP; i++) {
		*text++ = ' ';
		text = format_number(text, scramble(id * KEYS_PER_LOOKUP + i) % (NR_ROWS + 1000));
	}
	*text = '\0';
}

static void *serve(void *worker)
{
	uint64_t id;

	while ((id = ++last_id) <= nr_requests) {
		uint64_t start;

		receive_request(((struct worker *)worker)->text, id);
		request_id = id;
		start = now_ns();
		handle_request(worker);
		latencies[id - 1] = now_ns() - start;
		request_id = 0;
	}
	return NULL;
}

static int write_log(const char *path)
{
	FILE *log = fopen(path, "w");

	if (log) {
		fputs("id,latency_us\n", log);
		for (uint64_t i = 0; i < nr_requests; i++)
			fprintf(log, "%" PRIu64 ",%.3f\n", i + 1, latencies[i] / 1e3);
	}
	if (log && !fclose(log))
		return 0;
	perror(path);
	return 1;
}

static int compare(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

static void print_summary(uint64_t elapsed, uint64_t checksum)
{
	qsort(latencies, nr_requests, sizeof(*latencies), compare);
	printf("%" PRIu64 " requests, %.0f a second, ", nr_requests, nr_requests * 1e9 / elapsed);
	printf("p50 %.1f us, p99 %.1f us, p99.5 %.1f us, checksum %" PRIx64 "\n",
	       latencies[nr_requests / 2] / 1e3, latencies[nr_requests * 99 / 100] / 1e3,
	       latencies[nr_requests * 995 / 1000] / 1e3, checksum);
}

static int usage(void)
{
	fputs("Usage: server [-t THREADS] [-n REQUESTS] [-r ONE_REPORT_IN] [-l LATENCY_LOG]\n",
	      stderr);
	return 1;
}

int main(int argc, char **argv)
{
	static struct worker workers[MAX_THREADS];
	uint64_t nr_threads = 2, checksum = 0, start;
	const char *log = NULL;
	int option;

	while ((option = getopt(argc, argv, "t:n:r:l:")) != -1) {
		if (option == 't')
			nr_threads = strtoull(optarg, NULL, 10);
		else if (option == 'n')
			nr_requests = strtoull(optarg, NULL, 10);
		else if (option == 'r')
			report_every = strtoull(optarg, NULL, 10);
		else if (option == 'l')
			log = optarg;
		else
			return usage();
	}
	if (optind < argc || !nr_threads || nr_threads > MAX_THREADS || !nr_requests)
		return usage();
	latencies = calloc(nr_requests, sizeof(*latencies));
	if (!latencies)
		return usage();

	fill_table();
	start = now_ns();
	for (uint64_t i = 0; i < nr_threads; i++) {
		if (pthread_create(&workers[i].thread, NULL, serve, &workers[i]))
			return 1;
	}
	for (uint64_t i = 0; i < nr_threads; i++) {
		pthread_join(workers[i].thread, NULL);
		checksum += workers[i].checksum;
	}
	start = now_ns() - start;
	if (log && write_log(log))
		return 1;
	print_summary(start, checksum);
	return 0;
}
