// SPDX-License-Identifier: GPL-2.0-only
/* Runs assorted SQL for some seconds: the program of the big recording. Usage: queries SECONDS */
#include <sqlite3.h>
#include <stdlib.h>
#include <time.h>

static const char * const script[] = {
	"CREATE TABLE t(id INTEGER PRIMARY KEY, name TEXT, size REAL, doc TEXT);",
	"CREATE INDEX by_name ON t(name);",
	"CREATE VIEW n AS WITH r(i) AS (SELECT 1 UNION SELECT i+1 FROM r LIMIT 40) SELECT i FROM r",
	"INSERT INTO t SELECT i, hex(randomblob(3)), i * 1.5, json_object('k', i % 7) FROM n;",
	"SELECT doc ->> 'k' AS k, count(*), avg(size) FROM t GROUP BY k ORDER BY 3 DESC;",
	"SELECT a.id, printf('%s %.2f', b.name, b.size) FROM t a JOIN t b ON a.name = b.name;",
	"SELECT id, sum(size) OVER (ORDER BY name) FROM t WHERE name LIKE '%A%';",
	"UPDATE t SET name = lower(name) || date('now') WHERE id % 3 = 0;",
	"DELETE FROM t WHERE id IN (SELECT id FROM t ORDER BY random() LIMIT 9);",
	"DROP VIEW n; DROP TABLE t;",
	NULL
};

int main(int argc, char **argv)
{
	clock_t end = (argc > 1 ? atoi(argv[1]) : 1) * CLOCKS_PER_SEC;
	sqlite3 *db;
	int err = sqlite3_open(":memory:", &db);

	while (!err && clock() < end) {
		for (int i = 0; !err && script[i]; i++)
			err = sqlite3_exec(db, script[i], NULL, NULL, NULL);
	}
	sqlite3_close(db);
	return err;
}
