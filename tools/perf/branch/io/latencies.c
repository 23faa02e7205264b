// SPDX-License-Identifier: GPL-2.0-only
/* Reads a log of request ids and latencies: finds its layout, then takes its rows. */
#include <iconv.h>
#include <inttypes.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include "branch/base/array.h"
#include "branch/base/guard.h"
#include "branch/io/latencies.h"
#include "branch/io/log-fields.h"
#include "util/debug.h"

/* In the order of trying: each may turn up inside the fields of those before it. */
#define DELIMITERS	"\t;|, "
#define BLANKS		DELIMITERS "\"-=+\f\x1a"
#define MAX_NS		1e19L

/* Lines count from 1. */
#define refuse(parser, line, format, ...) \
	(pr_err("Error: %s, line %u: " format "\n", (parser)->name, line, ##__VA_ARGS__), -EINVAL)

struct request {
	long double ns;
	u64 id;
	u32 line;
	char doubtful_mark;
};

struct branch_latencies {
	struct request *requests;
	size_t nr;
};

struct layout {
	char delimiter;
	int nr_fields, id, latency;
	u64 unit;
	u32 header;		/* its line, or 0 if there is none */
	const char *doubt;	/* what the header leaves open */
};

struct parser {
	struct branch_latencies *log;
	const char *name;
	char **lines;
	u32 nr_lines, absent;
	struct layout layout;
	struct branch_log_row row;
	bool decimal_point, decimal_comma;
};

static int refuse_field(const struct parser *parser, u32 line, const char *field, const char *cause)
{
	char shown[41] = "";

	for (size_t i = 0; field[i] && i < sizeof(shown) - 1; i++)
		shown[i] = isascii(field[i]) && isprint(field[i]) ? field[i] : '?';
	return refuse(parser, line, "'%s' %s", shown, cause);
}

struct best {
	int column, score;
	bool tied;
};

static void offer(struct best *best, int column, int score)
{
	if (score && score >= best->score)
		*best = (struct best){ column, score, score == best->score };
}

static bool read_header(const struct branch_log_row *row, struct layout *layout)
{
	struct best id = { }, latency = { };
	int named = 0, sum = 0;

	for (int i = 0; i < row->nr; i++) {
		struct branch_log_name name = branch_log_field__name(row->fields[i]);

		if (isdigit(*row->fields[i]))
			return false;
		offer(&id, i, name.id_score);
		offer(&latency, i, name.latency_score);
		named += !!*row->fields[i];
		sum += *row->fields[i] ? i : 0;
	}
	/* Of two columns, the id is the other one. */
	if (!id.score && named == 2)
		offer(&id, sum - latency.column, 1);
	layout->nr_fields = row->nr;
	layout->id = id.column;
	layout->latency = latency.column;
	layout->unit = branch_log_field__name(row->fields[latency.column]).unit;
	if (!id.score)
		layout->doubt = "no column is named as the id";
	else if (id.tied || latency.tied)
		layout->doubt = id.tied ? "more than one column may be the id" :
					  "more than one column may be the latency";
	return named >= 2 && latency.score;
}

static bool take_header(struct parser *parser, u32 line)
{
	const char *text = parser->lines[line - 1];

	for (const char *delimiter = DELIMITERS; *delimiter; delimiter++) {
		struct layout layout = { .delimiter = *delimiter, .header = line };

		branch_log_row__split(&parser->row, text + (*text == '#'), *delimiter);
		if (read_header(&parser->row, &layout)) {
			parser->layout = layout;
			return true;
		}
	}
	return false;
}

/* A line, as a layout sees it. */
struct reading {
	bool has_id, has_latency;
	struct branch_log_duration latency;
	u64 id;
};

static struct reading read_row(struct parser *parser, const struct layout *layout, u32 line)
{
	const char **fields = parser->row.fields;
	struct reading row;

	branch_log_row__split(&parser->row, parser->lines[line - 1], layout->delimiter);
	row.has_id = branch_log_field__id(fields[layout->id], &row.id);
	row.has_latency = branch_log_field__duration(fields[layout->latency], &row.latency);
	row.latency.unit = row.latency.unit ?: layout->unit;
	return row;
}

/* Whether a line has the form of a row. Its values may still be refused. */
static bool fits(struct parser *parser, const struct layout *layout, u32 line)
{
	struct reading row = read_row(parser, layout, line);

	if (layout->doubt)
		return parser->row.nr == layout->nr_fields &&
		       strpbrk(parser->lines[line - 1], "0123456789");
	return parser->row.nr <= layout->nr_fields && row.has_id && row.has_latency;
}

/* With no header, a row is an id and then a number. */
static bool guess_layout(struct parser *parser, u32 line, struct layout *layout)
{
	for (const char *delimiter = DELIMITERS; *delimiter; delimiter++) {
		struct layout guess = { .delimiter = *delimiter };
		struct reading row;

		branch_log_row__split(&parser->row, parser->lines[line - 1], *delimiter);
		while (guess.id + 2 < parser->row.nr && !*parser->row.fields[guess.id])
			guess.id++;
		guess.latency = guess.id + 1;
		guess.nr_fields = guess.id + 2;
		row = read_row(parser, &guess, line);
		if (row.has_id && row.has_latency) {
			*layout = guess;
			return true;
		}
	}
	return false;
}

/* Blank, or a comment; but a spreadsheet's #REF! or #N/A is a damaged row. */
static bool says_nothing(const char *text)
{
	size_t word;

	text += strspn(text, " \t");
	if (*text != '#')
		return !text[strspn(text, BLANKS)];
	word = strspn(++text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
	return !word || (text[word] != '!' && text[word] != '?' && strncmp(text, "N/A", 3) != 0);
}

/* Sets the layout. Returns the first line that fits it, and in @top the one after the header. */
static u32 find_rows(struct parser *parser, u32 *top)
{
	struct layout *layout = &parser->layout, guess;
	u32 line, last = 0;

	for (*top = line = 1; line <= parser->nr_lines; line++) {
		if (take_header(parser, line))
			*top = line + 1;
		if (*top > line || says_nothing(parser->lines[line - 1]))
			continue;
		last = line;
		if (layout->header && fits(parser, layout, line))
			return line;
		/* A line in the header's own form must obey it. If not, the header was a title. */
		if (guess_layout(parser, line, &guess) && fits(parser, &guess, line) &&
		    !(layout->unit && guess.delimiter == layout->delimiter)) {
			*layout = guess;
			return line;
		}
	}
	/* So that the error is about the line that came closest. */
	if (!layout->header && (!last || !guess_layout(parser, last, layout)))
		*top = line;
	return line;
}

static int take_row(struct parser *parser, u32 line, struct reading row)
{
	const struct layout *layout = &parser->layout;
	const char *field = parser->row.fields[layout->latency];
	struct branch_latencies *log = parser->log;
	int nr = parser->row.nr;

	/* Where blanks part the fields, an empty one shifts the rest. */
	if (nr > layout->nr_fields ||
	    (nr < layout->nr_fields && layout->delimiter == ' ' && layout->nr_fields > 2))
		return refuse(parser, line, "%d fields, where %d were expected.\nName each column in a header; use ';' with decimal commas.",
			      nr, layout->nr_fields);
	if (branch_log_field__is_absent(field)) {
		parser->absent++;
		return 0;
	}
	if (!row.has_latency)
		return refuse_field(parser, line, field,
				    "is not a latency.\nWrite it as 5ms, 0.25 s, 120us or 900ns.");
	if (!row.latency.unit)
		return refuse_field(parser, line, field,
				    "has no unit.\nAdd one (5ms), or a header (id,latency_ms).");
	if (row.latency.value * row.latency.unit > MAX_NS)
		return refuse_field(parser, line, field, "is too long.\nCheck its unit.");
	if (!branch_array__grow(&log->requests, log->nr))
		return branch_memory__exhausted();
	log->requests[log->nr++] = (struct request){
		.ns = row.latency.value * row.latency.unit, .id = row.id, .line = line,
		.doubtful_mark = row.latency.is_doubtful ? row.latency.mark : 0,
	};
	parser->decimal_point |= !row.latency.is_doubtful && row.latency.mark == '.';
	parser->decimal_comma |= !row.latency.is_doubtful && row.latency.mark == ',';
	return 0;
}

/* Above the rows, a line is a title unless it has half of a row. */
static bool is_title(const struct parser *parser, struct reading row)
{
	if (row.has_id)
		return !parser->layout.header && parser->row.nr == 1;
	return parser->row.nr != parser->layout.nr_fields || !row.has_latency || !row.latency.unit;
}

static int take_rows(struct parser *parser)
{
	const struct layout *layout = &parser->layout;
	u32 top, first = find_rows(parser, &top);
	int err = 0;

	for (u32 line = top; line <= parser->nr_lines && !err; line++) {
		struct reading row = read_row(parser, layout, line);

		if (says_nothing(parser->lines[line - 1]) ||
		    (line < first && (layout->doubt || is_title(parser, row))))
			continue;
		if (layout->doubt)
			return refuse(parser, layout->header, "%s.\nName them as in 'id,latency_ms'.",
				      layout->doubt);
		if (row.has_id) {
			err = take_row(parser, line, row);
		} else if (!take_header(parser, line)) {	/* as in logs joined end to end */
			read_row(parser, layout, line);
			err = refuse_field(parser, line, parser->row.fields[layout->id],
					   "is not an id.\nWrite ids in decimal, or in hex after 0x.");
		}
	}
	if (err || parser->log->nr)
		return err;
	return refuse(parser, layout->header ?: 1, "no request with a latency was found.\nEach line needs an id and a latency, as in '17,5ms'.");
}

/* Decides whether 1,234 is about one or about a thousand, by the file's other numbers. */
static int settle_mark(const struct parser *parser, struct request *request)
{
	bool is_comma = request->doubtful_mark == ',';

	if (!request->doubtful_mark)
		return 0;
	if (parser->decimal_point != parser->decimal_comma)
		request->ns *= parser->decimal_comma == is_comma ? 1 : 1000;
	else if (parser->decimal_point || (parser->layout.delimiter == ';') != is_comma)
		return refuse(parser, request->line, "'%c' may mark decimals or thousands in this latency.\nWrite no thousands marks, and four decimals.",
			      request->doubtful_mark);
	if (request->ns > MAX_NS)
		return refuse(parser, request->line, "too long a latency.\nCheck its unit.");
	return 0;
}

static u64 request_ns(const struct request *request)
{
	return (u64)(request->ns + 0.5L);
}

static int compare_ids(const void *left, const void *right)
{
	const struct request *a = left, *b = right;

	return branch_compare(a->id, b->id);
}

static int index_requests(const struct parser *parser)
{
	struct request *first = parser->log->requests, *last = first;
	const struct request *end = first + parser->log->nr;

	for (struct request *request = first; request < end; request++) {
		if (settle_mark(parser, request))
			return -EINVAL;
	}
	qsort(first, end - first, sizeof(*first), compare_ids);
	for (const struct request *request = first + 1; request < end; request++) {
		if (request->id != last->id)
			*++last = *request;
		else if (request_ns(request) != request_ns(last))
			return refuse(parser, request->line, "id %" PRIu64 " has another latency on line %u.\nGive each request an id of its own.",
				      last->id, last->line);
	}
	parser->log->nr = last - first + 1;
	return 0;
}

/* Windows tools save "Unicode text" so. Returns NULL if it is damaged. */
static char *from_utf16(char *bytes, size_t *size)
{
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	size_t room = 2 * *size;
	char *text = calloc(room + 1, 1), *in = bytes, *out = text;

	if ((long)converter == -1 || !text ||
	    iconv(converter, &in, size, &out, &room) == (size_t)-1)
		out = NULL;
	if ((long)converter != -1)
		iconv_close(converter);
	free(bytes);
	if (!out)
		zfree(&text);
	*size = out - text;
	return text;
}

/* In place. Byte-order marks go, and no-break and thin spaces become plain ones. */
static int split_lines(struct parser *parser, char *text)
{
	for (char *out = text; *text; *out++ = '\0') {
		if (!branch_array__grow(&parser->lines, parser->nr_lines))
			return branch_memory__exhausted();
		parser->lines[parser->nr_lines++] = out;
		while (*text && *text != '\r' && *text != '\n') {
			if (strstarts(text, "\ufeff")) {
				text += strlen("\ufeff");
			} else if (strstarts(text, "\u00a0") || strstarts(text, "\u202f") ||
				   strstarts(text, "\u2009")) {
				text += strstarts(text, "\u00a0") ? 2 : 3;
				*out++ = ' ';
			} else {
				*out++ = *text++;
			}
		}
		text += strstarts(text, "\r\n") ? 2 : !!*text;
	}
	return 0;
}

static int parse(struct parser *parser, FILE *in, char **text)
{
	char block[BUFSIZ];
	size_t size, len = sizeof(block);
	FILE *copy = open_memstream(text, &size);
	bool copied = copy;

	while (copied && len == sizeof(block)) {
		len = fread(block, 1, sizeof(block), in);
		copied = fwrite(block, 1, len, copy) == len;
	}
	if (!copy || fclose(copy) || !copied || ferror(in)) {
		pr_err("Error: cannot read %s: %m.\nGive the path of a text file.\n", parser->name);
		return -EIO;
	}
	if (strstarts(*text, "\xff\xfe") || strstarts(*text, "\xfe\xff"))
		*text = from_utf16(*text, &size);
	if (!*text || strlen(*text) != size) {
		pr_err("Error: %s is not a text file, or is damaged.\nSave the log as CSV, in UTF-8.\n",
		       parser->name);
		return -EINVAL;
	}
	parser->row.room = malloc(size + 1);
	if (!parser->row.room || !parser->log)
		return branch_memory__exhausted();
	if (split_lines(parser, *text) || take_rows(parser))
		return -EINVAL;
	return index_requests(parser);
}

struct branch_latencies *branch_latencies__read(FILE *in, const char *name)
{
	struct parser parser = { .name = name, .log = calloc(1, sizeof(*parser.log)) };
	char *text = NULL;
	int err = parse(&parser, in, &text);

	free(parser.row.room);
	free(parser.lines);
	free(text);
	if (err)
		branch_latencies__delete(parser.log);
	else if (parser.absent)
		pr_warning("Warning: %s: %u of its lines have an id but no latency.\n", name,
			   parser.absent);
	return err ? NULL : parser.log;
}

struct branch_latencies *branch_latencies__load(const char *path)
{
	struct branch_latencies *latencies;
	FILE *in = fopen(path, "re");

	if (!in) {
		pr_err("Error: cannot open %s: %m.\nCheck the path given to --latencies.\n", path);
		return NULL;
	}
	latencies = branch_guard__add_input(path) ? NULL : branch_latencies__read(in, path);
	fclose(in);
	return latencies;
}

void branch_latencies__delete(struct branch_latencies *latencies)
{
	if (latencies)
		free(latencies->requests);
	free(latencies);
}

bool branch_latencies__find(const struct branch_latencies *latencies, u64 id, u64 *ns)
{
	const struct request key = { .id = id }, *request;

	request = bsearch(&key, latencies->requests, latencies->nr, sizeof(key), compare_ids);
	if (request)
		*ns = request_ns(request);
	return request;
}

size_t branch_latencies__count(const struct branch_latencies *latencies)
{
	return latencies->nr;
}
