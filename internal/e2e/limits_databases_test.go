//go:build linux

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"tidemark/internal/testkit/harness"
	"tidemark/internal/testkit/mysqltest"
	"tidemark/internal/testkit/pgtest"
)

// A table with as many columns and as long a name as its database allows is followed by every method.
func TestStatedLimitsOfDatabases(t *testing.T) {
	if os.Getenv("TIDEMARK_LIMITS") == "" {
		t.Skip("set TIDEMARK_LIMITS")
	}
	for name, c := range map[string]struct {
		open    func(*testing.T) (db sqlDatabase, url string)
		columns int
		methods []string
	}{
		"pg": {func(t *testing.T) (sqlDatabase, string) {
			db := pgtest.Start(t, "wal_level=logical").NewDatabase(t)
			return db, db.AdminURL()
		}, 1600, []string{"", "log", "trigger"}},
		"mysql": {func(t *testing.T) (sqlDatabase, string) {
			db := mysqltest.Start(t, rowLog...).NewDatabase(t)
			return db, db.AdminURL()
		}, 1017, []string{"", "log", "trigger"}},
		"sqlite": {func(t *testing.T) (sqlDatabase, string) {
			db := openSQLite(t, "wal")
			return db, db.URL()
		}, 2000, []string{"", "trigger"}},
	} {
		t.Run(name, func(t *testing.T) {
			db, url := c.open(t)
			for _, method := range c.methods {
				for shape, key := range map[string]string{"keyed": " primary key", "bag": ""} {
					t.Run(method+" "+shape, func(t *testing.T) {
						table, columns := (method + shape + strings.Repeat("x", 63))[:63], c.columns
						if method == "trigger" && key == "" && name != "pg" {
							columns -= 4 // the change table has them all, and some of its own
						}
						db.Rows(fmt.Sprintf("create table %s (id int%s%s); insert into %[1]s (id, c0) values (1, 1), (2, 2), (3, 3)", table, key, numbered(columns-1, ", c%d smallint")))
						p := harness.New(t, fmt.Sprintf("sources: {db: %q}\ntables: {t: {from: db.%s, capture: %s}}", url, table, method))
						p.OK("capture", "install")
						p.Refresh()
						db.Rows(fmt.Sprintf("update %s set c%d = 7 where id = 1; delete from %[1]s where id = 2; insert into %[1]s (id) values (4)", table, columns-2))
						if load := p.Refresh()["t"]; method != "" && load.Method != method {
							t.Errorf("read by %s: %q", load.Method, load.Notes)
						}
						p.Expect("from t", harness.Lines(db.Rows("select * from "+table))...)
						expectVerdicts(p, "", 0)
						p.OK("capture", "remove")
					})
				}
			}
		})
	}
}
