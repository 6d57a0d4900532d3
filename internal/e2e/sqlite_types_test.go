package e2e

import (
	"fmt"
	"strings"
	"testing"

	"tidemark/internal/testkit/harness"
)

// liteTypes gives a declaration and two values, and the type and texts in the mart.
var liteTypes = [][3]string{
	{"integer", "-9223372036854775808, null", "BIGINT -9223372036854775808 NULL"},
	{"integer", "1, 2.5", "DECIMAL 1.0 2.5"},
	{"integer", "1, 'n/a'", "VARCHAR 1 n/a"},
	{"nvarchar(9)", "'007', 12", "VARCHAR 007 12"},
	{"numeric(10,2)", "0.99, 13", "DECIMAL 0.99 13.00"},
	{"numeric(10,2)", "0.99, 0.1 + 0.2", "DECIMAL 0.99000000000000000 0.30000000000000004"},
	{"numeric(4,2)", "0.99, 9007199254740993", "DECIMAL 0.99 9007199254740993.00"},
	{"numeric", "1, 1e300", "DOUBLE 1.0 1e+300"},
	{"money", "10, 19.99", "DECIMAL 10.00 19.99"},
	{"real", "1, 9e999", "DOUBLE 1.0 inf"},
	{"boolean", "0, 1", "BOOLEAN false true"},
	{"boolean", "1, 2", "BIGINT 1 2"},
	{"datetime", "'2009-01-01 00:00:00', '2024-03-04T05:06:07.123'", "TIMESTAMP 2009-01-01 00:00:00 2024-03-04 05:06:07.123"},
	{"datetime", "'2024-01-01T00:00:00Z', '2024-01-01 03:00:00+02:00'", "TIMESTAMP WITH TIME ZONE 2024-01-01 00:00:00+00 2024-01-01 01:00:00+00"},
	{"timestamp", "1700000000, null", "BIGINT 1700000000 NULL"},
	{"date", "'2024-02-29', '2024-03-01 10:00:00'", "TIMESTAMP 2024-02-29 00:00:00 2024-03-01 10:00:00"},
	{"date", "'2024-02-29', '2023-02-29'", "VARCHAR 2024-02-29 2023-02-29"},
	{"time", "'08:30:00', null", "TIME 08:30:00 NULL"},
	{"blob", "x'ff00', 'a'", `BLOB \xFF\x00 a`},
	{"", "null, 7", "BIGINT NULL 7"},
	{"", "2.0, 3", "DOUBLE 2.0 3.0"},
	{"", "'1', '2'", "VARCHAR 1 2"},
	{"", "0.5, 9007199254740993", "VARCHAR 0.5 9007199254740993"},
	{"", "x'ff', null", `BLOB \xFF NULL`},
}

// The second value comes in the first load, past the sample, or in a later load.
func TestSQLiteValuesDecideTypes(t *testing.T) {
	columns, rows := "id integer primary key", [2]string{"1", "5000"}
	for i, c := range liteTypes {
		first, second, _ := strings.Cut(c[1], ", ")
		columns, rows = fmt.Sprintf("%s, c%d %s", columns, i, c[0]), [2]string{rows[0] + ", " + first, rows[1] + ", " + second}
	}
	p := newSQLite(t, "create table t ("+columns+"); insert into t values ("+rows[0]+"); insert into t (id) select n + 2 from "+numbers(3), "later: {from: db.t}")
	p.Refresh()
	p.define(p.db.URL(), "later: {from: db.t}", "first: {from: db.t}")
	notes := p.step("insert into t values (" + rows[1] + ")")["later"].Notes
	harness.Contains(t, strings.Join(notes, "\n"), `c2 is loaded as VARCHAR rather than BIGINT, because it holds "n/a"`)
	for _, name := range []string{"first", "later"} {
		types, cells := p.Rows("select split_part(column_type, '(', 1) from (describe "+name+")"), p.Cells("from "+name+" where id in (1, 5000) order by id")
		for i, c := range liteTypes {
			if got := types[i+1] + " " + cells[0][i+1] + " " + cells[1][i+1]; got != c[2] {
				t.Errorf("%s holding %s, in %s: got %s, want %s", c[0], c[1], name, got, c[2])
			}
		}
	}
	p.read(p.step("delete from t where id = 2")["later"], "fingerprint", 10)
}

func TestSQLiteKeptRowsSurviveWidening(t *testing.T) {
	p := newSQLite(t, "create table t (id integer primary key, n int, price numeric(10,2)); insert into t values (1, 5, 0.99)", "t: {from: db.t, mode: upsert}")
	p.Refresh()
	p.step("delete from t; insert into t values (2, '', 1.125)")
	p.Expect("from t", "1|5|0.990", "2||1.125")
}

func TestSQLiteDeclaredTypesAndKeys(t *testing.T) {
	p := newSQLite(t, `create table t (id integer primary key, n int, day text, note text); insert into t values (1, '', '2024-01-02', 'a');
		create table k (k primary key, v); insert into k values (1, 1), (null, 2)`, "t: {from: db.t, types: {n: integer, day: date}}", "k: {from: db.k}")
	harness.Contains(t, strings.Join(p.Refresh()["t"].Notes, ""), "1 values of n are empty texts")
	p.Expect("from t", "1|NULL|2024-01-02|a")
	p.Counts(p.step("vacuum")["k"], 0, 0, 0)

	p.db.Rows("insert into t values (2, 'seven', null, null); insert into k values ('1', 3)")
	p.Run("refresh").Fails(t, 1, `column "n", in the row with id = 2: the value "seven"`, "k = '1'")
	p.db.Rows("update t set n = 7, note = cast(x'ff' as text) where id = 2")
	p.Run("refresh", "t").Fails(t, 1, `column "note", in the row with id = 2`, "UTF-8")
}
