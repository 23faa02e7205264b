// SPDX-License-Identifier: GPL-2.0-only
/* Runs assorted SQL for some seconds: the program of the big recording. Usage: queries SECONDS */
#include <sqlite3.h>
#include <stdlib.h>
#include <time.h>

static const char script[] =
	"CREATE TABLE t(id INTEGER PRIMARY KEY, name TEXT, size REAL, doc TEXT);"
	"CREATE INDEX by_name ON t(name);"
	"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 40)"
	" INSERT INTO t SELECT i, hex(randomblob(3)), i * 1.5, json_object('k', i % 7) FROM n;"
	"SELECT doc ->> 'k' AS k, count(*), avg(size) FROM t GROUP BY k ORDER BY 3 DESC;"
	"SELECT a.id, printf('%s %.2f', b.name, b.size) FROM t a JOIN t b ON a.name = b.name;"
	"SELECT id, sum(size) OVER (ORDER BY name) FROM t WHERE name LIKE '%A%';"
	"UPDATE t SET name = lower(name) || date('now') WHERE id % 3 = 0;"
	"DELETE FROM t WHERE id IN (SELECT id FROM t ORDER BY random() LIMIT 9);"
	"DROP TABLE t;";

int main(int argc, char **argv)
{
	clock_t end = (argc > 1 ? atoi(argv[1]) : 1) * CLOCKS_PER_SEC;
	sqlite3 *db;
	int err = sqlite3_open(":memory:", &db);

	while (!err && clock() < end)
		err = sqlite3_exec(db, script, NULL, NULL, NULL);
	sqlite3_close(db);
	return err;
}
