//go:build unix

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestSQLiteTriggers(t *testing.T) {
	withJournal := sqliteTriggers
	withJournal.start = onSQLite("delete")
	withJournal.run(t, triggerTests(map[string]func(sqlCapture){
		"replace": sqlCapture.replace, "restored": sqlCapture.restoredFile, "types": sqlCapture.typesInSQLite,
	}))
}

// replace deletes rows with no trigger firing.
func (c sqlCapture) replace() {
	c.begin(`create table t (id integer primary key, n int unique); insert into t values (1, 1), (2, 2), (3, 3);
		create table named (name text collate nocase primary key) without rowid; insert into named values ('a');
		create table child (id integer primary key, t references t on delete cascade); insert into child values (1, 3), (2, null)`,
		"t: {from: db.t}", "bag: {from: db.t, key: []}", "by_n: {from: db.t, key: [n]}", "named: {from: db.named}", "child: {from: db.child}")
	for _, sql := range []string{"replace into t values (4, 1); replace into named values ('A')", "update or replace t set n = 2 where id = 4"} {
		c.noted(c.step(sql)["t"], "REPLACE")
		c.equals("t", "t", "bag", "by_n")
		c.equals("named", "named")
	}
	c.captured("pragma foreign_keys = on; delete from t where id = 3")
	c.Expect("from child", "2|NULL")
	c.define(c.db.URL(), "t: {from: db.t, capture: log}")
	c.Run("capture", "install").Fails(c, 1, "capture: trigger")
}

func (c sqlCapture) restoredFile() {
	c.beginSmall()
	path := c.db.(liteDatabase).path
	older, err := os.ReadFile(path)
	c.Must(err)
	c.captured("delete from t where id = 1")
	c.db.(liteDatabase).SetMaxIdleConns(0)
	c.Must(os.WriteFile(path, older, 0o666))
	c.db.Rows("delete from t where id = 2")
	c.healed("restored")
}

func (c sqlCapture) typesInSQLite() {
	columns, rows := "id integer primary key", [2]string{"1", "2"}
	for i, t := range liteTypes {
		first, second, _ := strings.Cut(t[1], ", ")
		columns, rows = fmt.Sprintf("%s, c%d %s", columns, i, t[0]), [2]string{rows[0] + ", " + first, rows[1] + ", " + second}
	}
	c.begin("create table t ("+columns+"); insert into t values ("+rows[0]+")", "t: {from: db.t}", "bag: {from: db.t, key: []}")
	c.step("insert into t values (" + rows[1] + ")") // widens the columns
	c.captured("update t set id = id + 10")
	captured := c.Rows("from t")
	c.Expect("from bag", captured...)
	c.Refresh("--full")
	c.Expect("from t", captured...)
}
