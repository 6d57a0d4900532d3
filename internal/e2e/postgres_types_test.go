package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"tidemark/internal/testkit/harness"
	"tidemark/internal/testkit/pgtest"
)

// pgTypes gives values of each type, as `source` or `source => mart` where the two spell them differently.
var pgTypes = []struct {
	source, mart string
	values       []string
}{
	{"bool", "BOOLEAN", []string{"true", "false"}},
	{"int2", "SMALLINT", []string{"-32768", "32767", "0"}},
	{"int4", "INTEGER", []string{"-2147483648", "2147483647"}},
	{"int8", "BIGINT", []string{"1", "4294967296", "-9223372036854775808", "9223372036854775807"}},
	{"oid", "BIGINT", []string{"4294967295", "0"}},
	{"float4", "FLOAT", []string{"0.1", "NaN => nan", "-Infinity => -inf", "1e-45"}},
	{"float8", "DOUBLE", []string{"0 => 0.0", "-0 => -0.0", "0.30000000000000004", "NaN => nan", "Infinity => inf"}},
	{"numeric(12,6)", "DECIMAL(12,6)", []string{"0.01233 => 0.012330", "-0.01233 => -0.012330", "-999999.999999", "0 => 0.000000", "10000 => 10000.000000"}},
	{"numeric(38,0)", "DECIMAL(38,0)", []string{strings.Repeat("9", 38), "-" + strings.Repeat("9", 38), "1" + strings.Repeat("0", 35)}},
	{"numeric", "DECIMAL(38,24)", []string{"0.123456789012345678901234", "-5 => -5.000000000000000000000000"}},
	{"numeric", "DECIMAL(38,0)", []string{"123456789012345678901234567890123456", "1"}},
	{"numeric(50,30)", "DECIMAL(38,28)", []string{"1234567890.5 => 1234567890.5" + strings.Repeat("0", 27)}},
	{"money", "DECIMAL(18,2)", []string{"-12.34", "0.01"}},
	{"text", "VARCHAR", []string{"", " a\\b'c\"\n\t ", "Grüße 🌊", strings.Repeat("long", 50000)}},
	{"varchar(5)", "VARCHAR", []string{"a ", "a"}},
	{"char(5)", "VARCHAR", []string{"ab    => ab", " b"}},
	{"name", "VARCHAR", []string{"a", "b"}},
	{"bytea", "BLOB", []string{`\x00ff => \x00\xFF`, ""}},
	{"uuid", "UUID", []string{"00000000-0000-0000-0000-000000000001", "ffffffff-0123-4567-89ab-cdef01234567"}},
	{"json", "JSON", []string{`{"b": 1.50,  "a": 1, "a": 2}`, "null"}},
	{"jsonb", "JSON", []string{`{"b":1.50,"a":[]} => {"a": [], "b": 1.50}`, `"x"`}},
	{"date", "DATE", []string{"2024-02-29", "infinity", "-infinity", "0044-03-15 BC => 0044-03-15 (BC)", "5874897-12-31"}},
	{"time", "TIME", []string{"00:00:00", "23:59:59.999999", "24:00:00"}},
	{"timetz", "TIME WITH TIME ZONE", []string{"10:00:00+05:30", "04:30:00+00", "23:59:59.5-08"}},
	{"timestamp", "TIMESTAMP", []string{"2024-01-01 10:00:00.000001", "infinity", "-infinity", "0044-03-15 12:00:00 BC => 0044-03-15 (BC) 12:00:00"}},
	{"timestamptz", "TIMESTAMP WITH TIME ZONE", []string{"2024-06-01 12:00:00.5+02 => 2024-06-01 10:00:00.5+00", "infinity", "-infinity"}},
	{"interval", "INTERVAL", []string{"1 day", "24:00:00", "30 days", "1 mon => 1 month", "-1 year +2 days -00:00:00.000001 => -1 year 2 days -00:00:00.000001"}},
	{"mood", "VARCHAR", []string{"sad", "glad"}},
	{"price", "DECIMAL(6,2)", []string{"1.50", "2.00"}},
	{"pair", "VARCHAR", []string{"(1,a)", "(,)"}},
	{"inet", "VARCHAR", []string{"10.0.0.1", "10.0.0.0/8"}},
	{"int4range", "VARCHAR", []string{"[1,5)", "empty"}},
	{"point", "VARCHAR", []string{"(0.1,2)"}},
	{"bit(3)", "VARCHAR", []string{"101"}},
	{"int[]", "INTEGER[]", []string{"{1,NULL,3} => [1, NULL, 3]", "{3,NULL,1} => [3, NULL, 1]", "{} => []", "{NULL} => [NULL]"}},
	{"int[][]", "INTEGER[][]", []string{"{{1,2},{3,4}} => [[1, 2], [3, 4]]", "{{1,2,3,4}} => [[1, 2, 3, 4]]", "{} => []"}},
	{"text[]", "VARCHAR[]", []string{"{ab,c} => [ab, c]", "{a,bc} => [a, bc]"}},
	{"numeric[]", "DECIMAL(18,3)[]", []string{"{1.125,-2} => [1.125, -2.000]"}},
	{"price[]", "DECIMAL(6,2)[]", []string{"{1.5} => [1.50]"}},
	{"mood[]", "VARCHAR[]", []string{"{sad,glad} => [sad, glad]"}},
	{"date[]", "DATE[]", []string{"{2024-01-01,infinity} => [2024-01-01, infinity]"}},
	{"float8[]", "DOUBLE[]", []string{"{0.5} => [0.5]"}},
	{"inet[]", "VARCHAR[]", []string{"{10.0.0.1} => [10.0.0.1]"}},
}

// Each column's values move down a row at each step, so that fingerprints must tell neighbours apart.
func TestPostgresTypesRoundTrip(t *testing.T) {
	t.Parallel()
	typesRoundTrip(t, pgtest.New(t), "")
}

func typesRoundTrip(t *testing.T, db *pgtest.Database, capture string) {
	const rows = 6 // more than any type has values, so each has a NULL
	var columns, martTypes, casts []string
	for i, c := range pgTypes {
		columns, martTypes = append(columns, fmt.Sprintf("c%d %s", i, c.source)), append(martTypes, c.mart)
		casts = append(casts, fmt.Sprintf("typeof(c%d)", i))
	}
	p := pgOn(t, db, `create type mood as enum ('sad', 'glad'); create domain price as numeric(6,2); create type pair as (a int, b text);
		create table t (id int primary key, `+strings.Join(columns, ", ")+"); create view w as table t",
		"t: {from: pg.t}", "keyed: {from: pg.w, key: [id]}", "bag: {from: pg.w}", "heap: {from: pg.t, key: []}")
	if capture != "" {
		p.define(db.AdminURL(), "t: {from: pg.t, capture: "+capture+"}", "keyed: {from: pg.w, key: [id]}", "bag: {from: pg.w}", "heap: {from: pg.t, key: [], capture: "+capture+"}")
		p.OK("capture", "install")
	}
	for shift := range 2 {
		var values []string
		want := make([][]string, rows)
		for row := range rows {
			literals := []string{fmt.Sprint(row)}
			want[row] = []string{fmt.Sprint(row)}
			for _, c := range pgTypes {
				literal, mart := "NULL", "NULL"
				if i := (row + shift) % rows; i < len(c.values) {
					spellings := strings.Split(c.values[i], " => ")
					literal, mart = "$v$"+spellings[0]+"$v$", spellings[len(spellings)-1]
				}
				literals, want[row] = append(literals, literal), append(want[row], mart)
			}
			values = append(values, "("+strings.Join(literals, ", ")+")")
		}
		loads := p.step(`set datestyle = 'German'; set intervalstyle = 'sql_standard'; set extra_float_digits = -5; set timezone = 'Asia/Kolkata'; set bytea_output = 'escape';
			delete from t; insert into t values ` + strings.Join(values, ", "))
		if capture != "" && shift > 0 {
			p.method(loads["t"], capture)
			p.method(loads["heap"], capture)
		}
		for _, name := range []string{"t", "keyed", "bag", "heap"} {
			got := p.Cells("select columns(*)::varchar from " + name + " order by 1")
			if len(got) != rows {
				t.Fatalf("%s has %d rows", name, len(got))
			}
			for row := range got {
				for i, c := range pgTypes {
					if got[row][i+1] != want[row][i+1] {
						t.Errorf("%s, %s: got %.80q, want %.80q", name, c.source, got[row][i+1], want[row][i+1])
					}
				}
			}
		}
	}
	p.Expect("select distinct "+strings.Join(casts, ", ")+" from t", strings.Join(martTypes, "|"))
	loads := p.Refresh() // any type that Go hashed differently from the server would be read again
	p.read(loads["keyed"], "fingerprint", 0)
	p.read(loads["bag"], "fingerprint", 0)
}

// Each pair is one that PostgreSQL's own hash, or its equality, takes for the same.
func TestPostgresFingerprintsTellLookalikesApart(t *testing.T) {
	pairs := [][3]string{
		{"int8", "1", "4294967296"}, {"numeric", "1.5", "-1.5"}, {"numeric", "1", "10000"}, {"interval", "'1 day'", "'24 hours'"},
		{"float8", "'0'", "'-0'"}, {"text", "''", "null"}, {"int", "0", "null"}, {"int[]", "'{}'", "null"}, {"int[]", "'{1,2}'", "'{2,1}'"},
		{"int[][]", "'{{1,2}}'", "'{{1},{2}}'"}, {"timetz", "'10:00+01'", "'09:00+00'"}, {"jsonb", "'1.0'", "'1.00'"},
		{"timestamp", "'2000-01-01 00:00:00.000001'", "'2000-01-01 01:11:34.967296'"},
	}
	var columns, first, changes []string
	for i, pair := range pairs {
		columns, first = append(columns, fmt.Sprintf("c%d %s", i, pair[0])), append(first, pair[1])
		changes = append(changes, fmt.Sprintf("update t set c%d = %s where id = %[1]d", i, pair[2]))
	}
	p := newPG(t, fmt.Sprintf("create table t (id int, %s); insert into t select g, %s from generate_series(0, 20) g; create view w as table t",
		strings.Join(columns, ", "), strings.Join(first, ", ")), "w: {from: pg.w, key: [id]}")
	p.Refresh()
	p.Counts(p.step(strings.Join(changes, ";"))["w"], 0, int64(len(pairs)), 0)
}

func TestPostgresRandomDecimals(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	digits := func(most int) (text string) {
		for range random.IntN(most + 1) {
			text += string("0000123456789"[random.IntN(13)])
		}
		return text
	}
	shapes := [][2]int{{4, 0}, {5, 1}, {9, 2}, {18, 3}, {18, 17}, {19, 5}, {28, 10}, {38, 0}, {38, 7}, {38, 37}}
	var columns, rows []string
	for i, shape := range shapes {
		columns = append(columns, fmt.Sprintf("c%d numeric(%d,%d)", i, shape[0], shape[1]))
	}
	for range 500 {
		var row []string
		for _, shape := range shapes {
			row = append(row, []string{"0", "-0"}[random.IntN(2)]+digits(shape[0]-shape[1])+"."+digits(shape[1]))
		}
		rows = append(rows, "("+strings.Join(row, ",")+")")
	}
	p := newPG(t, fmt.Sprintf("create table t (%s); insert into t values %s; create view w as table t", strings.Join(columns, ","), strings.Join(rows, ",")),
		"w: {from: pg.w}")
	p.Refresh()
	p.equals("t", "w")
	p.read(p.Refresh()["w"], "fingerprint", 0)
}

func TestPostgresUnconstrainedNumericWidens(t *testing.T) {
	p := newPG(t, "create table t (id int primary key, n numeric); create view w as table t",
		"t: {from: pg.t}", "w: {from: pg.w, key: [id]}", "up: {from: pg.t, mode: upsert}", "log: {from: pg.t, key: [], mode: append}")
	p.Refresh()
	for i, c := range [][2]string{{"7", "18,0"}, {"1.50", "18,2"}, {"0.001", "18,3"}, {"1e20", "38,3"}, {"0.0000000001", "38,10"}} {
		for name, load := range p.step(fmt.Sprintf("insert into t values (%d, %s)", i, c[0])) {
			p.Counts(load, 1, 0, 0)
			p.Expect(fmt.Sprintf("select typeof(n), n = '%s' from %s where id = %d", c[0], name, i), "DECIMAL("+c[1]+")|true")
		}
	}
}

func TestPostgresValuesThatDoNotFit(t *testing.T) {
	for name, c := range map[string]struct{ kind, good, bad, types, complaint string }{
		"39 digits":      {"numeric", "1", "1" + strings.Repeat("0", 38), "", "more than 38 digits"},
		"NaN":            {"numeric(5,2)", "1", "NaN", "", "NaN"},
		"far future":     {"timestamp", "2024-01-01", "294276-01-01", "", "out of the range"},
		"two dimensions": {"int[]", "{1}", "{{1},{2}}", "", "INTEGER[][]"},
		"lower bound":    {"int[]", "{1}", "[0:1]={1,2}", "", "index 1"},
		"decimals cut":   {"numeric", "1.25", "1.255", "decimal(9,2)", "1.255"},
		"fraction cut":   {"float8", "2", "2.5", "integer", "2.5"},
		"too large":      {"int", "127", "128", "tinyint", "out of the range"},
		"negative":       {"numeric", "18446744073709551615", "-1", "ubigint", "out of the range"},
		"time cut":       {"timestamp", "2024-01-01", "2024-01-01 10:00", "date", "10:00"},
		"zone cut":       {"text", "2024-01-01 10:00", "2024-01-01 10:00+02", "timestamp", "+02"},
		"date guessed":   {"text", "2024-03-04", "03/04/2024", "date", "03/04/2024"},
	} {
		t.Run(name, func(t *testing.T) {
			types := ""
			if c.types != "" {
				types = fmt.Sprintf(", types: {v: %q}", c.types)
			}
			p := newPG(t, fmt.Sprintf("create table t (v %s, id int primary key); insert into t values ('%s', 7); create view w as table t", c.kind, c.good),
				"t: {from: pg.t"+types+"}", "w: {from: pg.w, key: [id]"+types+"}", "text: {from: pg.t, types: {v: varchar}}")
			p.Refresh()
			before := p.Rows("from t")
			p.db.Exec("update t set v = '" + c.bad + "'")
			p.Run("refresh").Fails(t, 1, `t, w: column "v"`, "id = 7", "`types`", c.complaint)
			p.Expect("from t union from w", before...)
			p.equals("t", "text")
		})
	}
}

func TestPostgresDeclaredTypes(t *testing.T) {
	const types = `types: {code: integer, big: double, flag: tinyint, doc: json, raw: blob, at: timestamp_ns, grid: "bigint[][]", list: json, huge: hugeint}`
	p := newPG(t, `create table t as select '007' as code, 1e40 + 1 as big, true as flag, '{}' as doc, 'a\b' as raw,
		timestamp '2024-01-01 00:00:00.000001' as at, '{{1},{2}}'::int[] as grid, '{1}'::int[] as list, -1e30 as huge; create view w as table t`,
		"w: {from: pg.w, "+types+"}")
	harness.Contains(t, strings.Join(p.Refresh()["w"].Notes, "\n"), "big", "rounded")
	p.Expect("select columns(*)::varchar from w", `7|1e+40|1|{}|a\x5Cb|2024-01-01 00:00:00.000001|[[1], [2]]|[1]|-1`+strings.Repeat("0", 30))
	p.read(p.Refresh()["w"], "fingerprint", 0)
	p.db.Exec("update t set code = 'x1'")
	p.Run("refresh").Fails(t, 1, `"x1"`, `"code"`, "`types`")
}

func TestPostgresOtherEncodingAndManyColumns(t *testing.T) {
	t.Parallel()
	var columns strings.Builder
	for i := range 1500 {
		fmt.Fprintf(&columns, ", %d as c%[1]d", i)
	}
	p := pgOn(t, pgtest.Shared(t).NewDatabase(t, "encoding 'LATIN1' template template0"),
		"create table t as select 'é' as v; create view w as table t; create view wide as select 1 as id"+columns.String(),
		"w: {from: pg.w}", "wide: {from: pg.wide}")
	p.Refresh()
	for _, load := range p.Refresh() {
		p.read(load, "fingerprint", 0)
	}
	p.step("update t set v = 'Ã©'") // stored as the bytes that é has in UTF-8
	p.Expect("from w", "Ã©")
}
