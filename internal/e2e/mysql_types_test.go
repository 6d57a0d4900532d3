package e2e

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"tidemark/internal/testkit/harness"
)

// myTypes gives a declaration and a value, and the type and text in the mart.
var myTypes = [][4]string{
	{"tinyint(1)", "2", "TINYINT", "2"},
	{"tinyint unsigned", "255", "SMALLINT", "255"},
	{"mediumint", "-8388608", "INTEGER", "-8388608"},
	{"int unsigned", "3349714808", "BIGINT", "3349714808"},
	{"int(6) zerofill", "42", "BIGINT", "42"},
	{"bigint", "-9223372036854775808", "BIGINT", "-9223372036854775808"},
	{"bigint unsigned", "9823372057939841974", "UBIGINT", "9823372057939841974"},
	{"bit(1)", "1", "BOOLEAN", "true"},
	{"bit(64)", "~0", "UBIGINT", "18446744073709551615"},
	{"year", "2155", "SMALLINT", "2155"},
	{"decimal(12,6)", "0.01233", "DECIMAL(12,6)", "0.012330"},
	{"decimal(6,2) zerofill", "1.5", "DECIMAL(6,2)", "1.50"},
	{"decimal(36,0)", "-123456789012345678901234567890123456", "DECIMAL(36,0)", "-123456789012345678901234567890123456"},
	{"decimal(65,30)", "-0.5", "DECIMAL(38,18)", "-0.500000000000000000"},
	{"float", "16777215", "FLOAT", "16777215.0"},
	{"float(7,2)", "1.1", "FLOAT", "1.1"},
	{"double", "0.1e0 + 0.2e0", "DOUBLE", "0.30000000000000004"},
	{"date", "'1000-01-01'", "DATE", "1000-01-01"},
	{"datetime(3)", "'9999-12-31 23:59:59.120'", "TIMESTAMP", "9999-12-31 23:59:59.12"},
	{"timestamp(6) null", "'2024-10-27 00:30:00.000001'", "TIMESTAMP WITH TIME ZONE", "2024-10-27 00:30:00.000001+00"},
	{"time(6)", "'-837:59:59.000001'", "INTERVAL", "-837:59:59.000001"},
	{"time", "'08:30:00'", "INTERVAL", "08:30:00"},
	{"char(5)", "'a  '", "VARCHAR", "a"},
	{"text", "'a,1 😀 '", "VARCHAR", "a,1 😀 "},
	{"varchar(9) character set latin1", "'größe €'", "VARCHAR", "größe €"},
	{"varchar(9) character set utf16", "'😀'", "VARCHAR", "😀"},
	{"enum('b', 'a') character set latin1", "'a'", "VARCHAR", "a"},
	{"set('x', 'y')", "'x,y'", "VARCHAR", "x,y"},
	{"binary(3)", "x'ff'", "BLOB", `\xFF\x00\x00`},
	{"longblob", "''", "BLOB", ""},
	{"point", "point(0, 0)", "BLOB", `\x00\x00\x00\x00\x01\x01` + strings.Repeat(`\x00`, 19)},
}

func TestMySQLTypes(t *testing.T) {
	p := newMySQL(t, "do 0", "t: {from: db.t}", "v: {from: db.v}", "q: {source: db, query: select * from t}")
	cases := append([][4]string{{"json", `'{"a": [1, "é"]}'`, "JSON", `{"a": [1, "é"]}`}}, myTypes...)
	if p.db.Server.MariaDB {
		const id = "f23e4567-e89b-12d3-a456-426614174000"
		cases[0][2] = "VARCHAR"
		cases = append(cases, [4]string{"uuid", "'" + id + "'", "UUID", id}, [4]string{"inet6", "'::1'", "VARCHAR", "::1"})
	}
	columns, values := "id int primary key", "1"
	for i, c := range cases {
		columns, values = fmt.Sprintf("%s, c%d %s", columns, i, c[0]), values+", "+c[1]
	}
	p.step("create table t (" + columns + "); insert into t values (" + values + "); insert into t (id) values (2); create view v as select * from t")
	types := p.Rows("select column_type from (describe t)")
	for _, name := range []string{"t", "v", "q"} {
		rows := p.Cells("from " + name + " order by id")
		for i, c := range cases {
			if got := rows[0][i+1]; (got != c[3] || rows[1][i+1] != "NULL" || types[i+1] != c[2]) && (name != "q" || c[0] != "bit(1)") {
				t.Errorf("%s in %s: got %s %q, want %s %q", c[0], name, types[i+1], got, c[2], c[3])
			}
		}
	}
	// Both sides hash every type alike.
	for _, load := range p.Refresh() {
		p.read(load, "fingerprint", 0)
	}
}

func TestMySQLFloatsArriveAndHashExactly(t *testing.T) {
	random, values := rand.New(rand.NewPCG(1, 1)), []float64{0, 1, -0.5, 1e15, math.Nextafter(1024, 0), math.Nextafter(1, 0), math.MaxFloat64, 5e-324}
	for range 300 {
		values = append(values, math.Float64frombits(random.Uint64()&^(1<<52)), random.NormFloat64()*math.Pow10(random.IntN(40)-20))
	}
	var rows []string
	for i, n := range values {
		rows = append(rows, fmt.Sprintf("(%d, %s, %s)", i, strconv.FormatFloat(n, 'e', -1, 64), strconv.FormatFloat(float64(float32(i)/7), 'e', -1, 64)))
	}
	p := newMySQL(t, "create table t (id int primary key, d double, f float); insert into t values "+strings.Join(rows, ","),
		"t: {from: db.t}", "texts: {from: db.t, types: {d: varchar}}")
	p.Refresh()
	for i, row := range p.Cells("select d, f::double from t order by id") {
		d, _ := strconv.ParseFloat(row[0], 64)
		if f, _ := strconv.ParseFloat(row[1], 64); d != values[i] || f != float64(float32(i)/7) {
			t.Errorf("row %d is %v, want %v", i, row, values[i])
		}
	}
	p.Expect("select count(*) from t join texts using (id) where t.d = texts.d::double", fmt.Sprint(len(values)))
	p.read(p.Refresh()["texts"], "fingerprint", 0)
	p.step("update t set f = 1.0000001 where id = 7; update t set d = d * -1 where id = 0")
	p.Expect("select f from t where id = 7", "1.0000001")
	p.Expect("select signbit(d)::int from t where id = 0", p.db.Value("select atan2(d, -1) < 0 from t where id = 0")) // MariaDB stores no -0
	p.read(p.Refresh()["t"], "fingerprint", 0)
}

func TestMySQLZeroDates(t *testing.T) {
	p := newMySQL(t, `set sql_mode = 'allow_invalid_dates'; create table t (id int primary key, d date not null, s datetime(2));
		insert into t values (1, '0000-00-00', 0), (2, '2025-00-15', null), (3, '2025-02-31', '2025-01-00 10:00:00'), (4, '2025-01-02', null)`,
		"t: {from: db.t}", "texts: {from: db.t, types: {d: varchar, s: varchar}}")
	harness.Contains(t, strings.Join(p.Refresh()["t"].Notes, "\n"), "3 values of d are zero or impossible dates", "2 values of s")
	p.Expect("from t", "1|NULL|NULL", "2|NULL|NULL", "3|NULL|NULL", "4|2025-01-02|NULL")
	p.equals("t", "texts")
	loads := p.step("delete from t where id in (2, 3)")
	p.read(loads["t"], "fingerprint", 0)
	p.read(loads["texts"], "fingerprint", 0)
	p.define(p.db.URL(), "keyed: {from: db.t, key: [d]}")
	p.Run("refresh").Fails(t, 1, `column "d"`, "0000-00-00", "`types`")
}

func TestMySQLWideDecimals(t *testing.T) {
	p := newMySQL(t, "create table t (id int primary key, n decimal(65,30)); insert into t values (1, 1.5)", "t: {from: db.t, mode: upsert}")
	p.Refresh()
	p.step("delete from t; insert into t values (2, 0.123456789012345678901234)")
	p.Expect("from t", "1|1.500000000000000000000000", "2|0.123456789012345678901234")
	p.db.Exec("insert into t values (3, 12345678901234567890.123456789012345678901234567891)")
	p.Run("refresh").Fails(t, 1, `column "n"`, "id = 3", "`types`")

	p.define(p.db.URL(), "texts: {from: db.t, types: {n: varchar}}", "floats: {from: db.t, types: {n: double}}")
	harness.Contains(t, strings.Join(p.Refresh()["floats"].Notes, ""), "2 values of n were rounded")
	p.equals("t", "texts")
}

func TestMySQLDeclaredTypes(t *testing.T) {
	p := newMySQL(t, `create table t (id int primary key, flag tinyint(1), clock time, code varchar(9), price decimal(9,2), seen datetime, day datetime, raw blob);
		insert into t values (1, 1, '08:30:00', '12', 1.5, '2024-01-01 10:00:00', '2024-01-01', 'é')`,
		"t: {from: db.t, types: {id: bigint, flag: boolean, clock: time, code: integer, price: 'decimal(20,4)', seen: timestamptz, day: date, raw: text}}")
	p.Refresh()
	p.Expect("from t", "1|true|08:30:00|12|1.5000|2024-01-01 10:00:00+00|2024-01-01|é")
	p.read(p.Refresh()["t"], "fingerprint", 0)
	for column, value := range map[string]string{"flag": "2", "clock": "'25:00:00'", "code": "'1x'", "day": "'2024-01-01 00:00:01'", "raw": "x'ff'"} {
		p.db.Exec(fmt.Sprintf("delete from t where id = 2; insert into t (id, %s) values (2, %s)", column, value))
		p.Run("refresh").Fails(t, 1, `column "`+column+`"`, "id = 2", "`types`")
	}
}

func TestMySQLRowsLongerThanAPacket(t *testing.T) {
	p := newMySQL(t, `create table t (id int primary key, a longtext, b longtext);
		insert into t values (1, repeat('a', @@max_allowed_packet * 0.51), repeat('b', @@max_allowed_packet * 0.51)), (2, 'a', 'b')`,
		"t: {from: db.t}", "bag: {from: db.t, key: []}")
	p.Refresh()
	p.step("update t set b = concat(b, 'c') where id = 1")
	p.Expect("select id, b[-2:] from t union all select id, b[-2:] from bag", "1|bc", "2|b", "1|bc", "2|b")
}
