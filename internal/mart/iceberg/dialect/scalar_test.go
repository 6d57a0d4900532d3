//go:build trino

package dialect_test

import (
	"strings"
	"testing"
)

const comparisons = "= <> < <= > >="

func TestTrinoNumbers(t *testing.T) {
	e := openEngines(t)
	e.table("n",
		"t TINYINT: 0 | 1 | -1 | 127 | -128 | 7 | -7 | 15",
		"i INTEGER: 0 | 1 | -1 | 2147483647 | -2147483648 | 7 | -7 | 15 | 250 | -250 | 16777217",
		"b BIGINT: 0 | 3 | -1 | 9223372036854775807 | -9223372036854775808 | 9007199254740993 | -2",
		"u UBIGINT: 0 | 18446744073709551615 | 9007199254740993 | 7 | 2",
		"h HUGEINT: 0 | 5 | -7 | 99999999999999999999999999999999999999 | -9007199254740995 | -18446744073709553665 | 36893488147419107329 | 2 | -123456789012345678901234567",
		"d DECIMAL(10,2): 0 | 0.5 | -0.5 | 2.5 | -2.55 | 99999999.99 | 1.05 | -0.01 | 127.5 | 15.00",
		"m DECIMAL(18,6): 123456789012.345678 | -0.000001 | 9007199254.740993 | 0.1 | 0",
		"w DECIMAL(38,10): 1234567890123456789012345678.0123456789 | -0.5 | 0.0000000001 | 0.3 | 9007199254740993.5 | 0",
		"z DECIMAL(3,3): 0.5 | -0.005 | 0",
		"f DOUBLE: 0 | '-0.0' | 'nan' | 'inf' | '-inf' | 0.5 | 2.5 | -1.5 | 0.49999999999999994e0 | 1e300 | 5e-324 | 1.005e0 | 1e15 | 123456789012345678e5 | -0.00001e0 | 9223372036854775808e0 | -0.3e0 | 1e16",
		"r FLOAT: 0 | '-0.0' | 'nan' | 'inf' | 0.1 | 16777216 | 3.4e38 | 2.5 | -1.2345678 | 1e-10")
	pairs, pair := "n AS x, n AS y", "x.id || '/' || y.id"
	e.agree(pair, pairs, each("x.f # y.f; x.r # y.r; x.d # y.i; x.f # 1; NOT (x.f # y.f)", comparisons)+
		"; x.f IS DISTINCT FROM y.f; x.f IN (y.f, 0.5); x.i NOT IN (y.i, 7); x.f BETWEEN y.f AND 3; nullif(x.f, y.f); coalesce(x.i, y.d)"+
		"; greatest(x.f, y.f); least(x.f, y.f); greatest(x.i, y.i, x.t); least(x.d, y.i, 3, y.t); x.i & y.i; x.b | y.b; xor(x.t, y.t)")
	e.agree(pair, pairs, each("TRY(x.t # y.t); TRY(x.i # y.i); TRY(x.b # y.b); TRY(x.u # y.u); TRY(x.d # y.d); TRY(x.d # y.i); TRY(x.m # y.z); TRY(x.f # y.f); TRY(x.r # y.r)", "+ - * / // %")+
		"; TRY(x.h // y.i); TRY(x.h % y.i); x.w + y.d; x.d * y.z; x.d * 1.5 - y.d")
	e.agree("id", "n", each("TRY(-#); TRY(abs(#)); sign(#); floor(#); ceil(#); trunc(#); round(#); round(#, 1); round(#, 4); #::BOOLEAN", "t i u d w z f r")+
		"; round(d, -1); round(f, -2); TRY(round(i, -2)); round(f, 2); isnan(f); isinf(r); isfinite(f); signbit(f) AND f = 0; TRY(sqrt(f)); pi(); (i > 0)::INTEGER; (i > 0)::DECIMAL(4,1)")
	for _, to := range []string{"TINYINT", "BIGINT", "UINTEGER", "UBIGINT", "HUGEINT", "DECIMAL(4,1)", "DECIMAL(38,4)", "FLOAT", "DOUBLE"} {
		e.agree("id", "n", each("TRY_CAST(# AS "+to+")", "t i b u h d m w f r"))
	}
	e.agree("id", "n", each("#::VARCHAR", "t i b u h d m w z"))
	e.agree("id", "n", each("TRY(#(f))", "exp ln log10 log2 cbrt sin cos tan asin acos atan degrees radians")+"; pow(f, 2); pow(1, f); atan2(f, 2)")
	e.bothFail("n", "i + i; i // 0; d % 0; t::UTINYINT; f::INTEGER; error('no'); CASE WHEN i > 0 THEN error('no ' || i) ELSE d END; coalesce(error('no'), 'a')")
	e.agree("id", "n", "CASE WHEN id < 0 THEN error('no') ELSE [d] END; (SELECT NULL)::DATE")
	e.strict = false
	e.agree("id", "n", "nullif(f, 5e-324)::VARCHAR; r::VARCHAR; hash(f, i) % 4 < 4")
}

func TestTrinoTexts(t *testing.T) {
	e := openEngines(t)
	e.table("s",
		`s VARCHAR: '' | 'a' | 'abc' | 'Straße İı ǅ' | ' a b  ' | 'a%c' | 'a_c' | '%' | 'a\c' | '😀é😀' | 'it''s $1 "x"' | chr(9) || 'a' || chr(10) | chr(160) || 'a' || chr(12288) | 'a,b,,c' | ',' | 'ABC 12-345' | 'ｚ' | 'null' | chr(31) || chr(127)`,
		"n INTEGER: 0 | 1 | 2 | -1 | -2 | 3 | 5 | -5 | 20 | -20")
	e.agree("id", "s", each("#(s)", "upper lower length strlen trim ltrim rtrim ascii unicode md5 sha1 sha256 hex encode")+
		`; to_base64(encode(s)); encode(s)::VARCHAR; octet_length(encode(s)); chr(n + 300); substring(s, 2, 2); substr(s, 2); s LIKE 'a\%c' ESCAPE '\'; s ILIKE 'A!_!C' ESCAPE '!'; s NOT LIKE 'a\c' ESCAPE '!'`+
		`; [s, NULL]::VARCHAR; {'a''b': s, 'n': n}::VARCHAR; (s, n)::VARCHAR; json_object('a"', s, 'n', n); s = 'it''s $1 "x"'; '$2' || s; concat(s, n, NULL, 1.50); s IN ('a', 'abc', NULL)`)
	e.agree("x.id || '/' || y.id", "s AS x, s AS y", each("x.s # y.s", comparisons+" || LIKE ILIKE")+";"+
		each("#(x.s, y.s)", "trim ltrim rtrim strpos contains starts_with ends_with string_split concat greatest")+";"+
		each("#(x.s, y.n)", "left right repeat substring")+
		"; x.s NOT LIKE y.s; x.s NOT ILIKE y.s; replace(x.s, y.s, '$1'); translate(x.s, y.s, 'xy'); concat_ws(x.s, y.s, NULL, '', 'b'); split_part(x.s, ',', y.n); split_part(x.s, y.s, 2)"+
		"; lpad(x.s, y.n, 'é-'); rpad(x.s, y.n, '.'); TRY(lpad(x.s, 3, y.s))")
	e.agree("concat_ws('/', x.id, y.n, z.n)", "s AS x, (FROM s WHERE id <= 10) AS y, (FROM s WHERE id <= 10) AS z", "substring(x.s, y.n, z.n)")
	e.agree("id", "s", each(`regexp_matches(s, '#'); regexp_full_match(s, '#'); regexp_extract(s, '#'); regexp_replace(s, '#', '<\0$1>')`,
		`a.c ^a$ \w+ \s \d{2,3} [^a-c]+? (?i)ss|B \bb\b . \p{Lu} a* [%_\\] (?m)a$ 😀$`)+
		`; regexp_extract(s, '(\d+)-(x)?(\d+)', 3); regexp_extract(s, '(\d+)-(x)?', 2); regexp_replace(s, '(a)(x)?(.)', '\31\2\\\1', 'g'); regexp_replace(s, '[a-c]', '', 'gi'); s SIMILAR TO 'a.*'; regexp_matches(s, 'a.', 's')`)
}

// DuckDB's own examples reach overloads and synonyms that the other tests may miss.
func TestTrinoDocumentedExamples(t *testing.T) {
	e := openEngines(t)
	examples, err := e.texts("SELECT DISTINCT unnest(examples) FROM duckdb_functions() WHERE function_type IN ('scalar', 'macro') " +
		"AND NOT regexp_matches(function_name, 'now|current|today|local|transaction|sleep') ORDER BY 1")
	must(t, err)
	var printable []string
	for _, example := range examples {
		query := "SELECT " + example[0]
		plan, err := e.plan(query)
		if err != nil || strings.Contains(query, ";") {
			continue
		}
		if printed, err := plan.Print(e.options()); err == nil && len(printed.Types) == 1 {
			if rows, err := e.spelled(query); err == nil && len(rows) == 1 {
				printable = append(printable, example[0])
			}
		}
	}
	if len(printable) < 100 {
		t.Fatalf("only %d examples print", len(printable))
	}
	e.agree("0", "range(1)", strings.Join(printable, ";"))
}

func TestTrinoLetterCase(t *testing.T) {
	openEngines(t).same(`SELECT i, upper(c), lower(c) FROM (SELECT i, chr(if(i BETWEEN 55296 AND 57343, 32, i)::INTEGER) AS c FROM range(1, 131072) AS r(i)) WHERE upper(c) <> c OR lower(c) <> c`)
}

func TestTrinoCastsFromText(t *testing.T) {
	e := openEngines(t)
	e.table("s", `s VARCHAR: '' | ' ' | 'abc' | '12' | ' -12 ' | '+7' | '007' | '1.5' | '-2.5' | '0.049' | '300' | '-0' | '9223372036854775808' | '1,5' | '12 3' | '12a' | '1.005' | 'true' | 'F' | 'Yes' | ' t' | '1' | 'N/A'`+
		` | '2024-02-29' | '2023-02-29' | '2024-2-3' | ' 2024-03-10 02:30:00 ' | '2024-11-03T01:30:00.1234567' | '2024-01-01 10:00' | '2024-01-01 23:00:00-05' | '2024-01-01 00:10:00+05:30' | '2024-01-01T00:00:00Z' | '2024-13-01' | '0001-01-01'`+
		` | '10:11:12.5' | '9:05' | '550e8400-E29B-41d4-a716-446655440000'`,
		`f VARCHAR: '1e3' | '-1.5E-3' | '.5' | '5.' | 'NaN' | '-inf' | 'Infinity' | '1e999' | '0.1' | '1d' | '0x10p1' | '-0' | '1e39'`)
	e.agree("id", "s", each("TRY_CAST(s AS #)", "TINYINT INTEGER BIGINT UBIGINT HUGEINT DECIMAL(4,1) DECIMAL(30,2) DOUBLE BOOLEAN DATE TIMESTAMP TIMESTAMPTZ UUID ENUM('abc','F')")+
		"; TRY_CAST(f AS DOUBLE); TRY_CAST(f AS FLOAT); TRY_CAST(CASE WHEN s NOT LIKE '%-%' THEN s END AS TIME); TRY_CAST('x' AS DATE); TRY_CAST('2023-02-30' AS DATE); '\\x00a\\xFF'::BLOB")
	e.bothFail("s", "s::INTEGER; s::DATE")
	plan, err := e.plan("SELECT TRY_CAST(f AS INTEGER) FROM s")
	must(t, err)
	if _, err := e.onTrino(plan); err == nil {
		t.Error("a spelling that only DuckDB reads passed for NULL")
	}
}

func TestTrinoMoments(t *testing.T) {
	e := openEngines(t)
	e.table("m",
		"d DATE: '2024-02-29' | '2021-01-03' | '2024-12-30' | '1969-12-31' | '0001-01-01' | '9999-12-31' | '1582-10-10' | '2024-03-10' | '2024-01-31' | '2006-10-29' | DATE '9999-12-31' + 400 | DATE '0001-01-01' - 800",
		"s TIMESTAMP: '2024-03-10 02:30:00' | '2024-11-03 01:30:00.000001' | '1969-12-31 23:59:59.999999' | '2024-01-31 12:00:00.12' | '0001-01-01 00:00:00' | '9999-12-31 23:59:59.999999' | '1900-06-01 10:20:30' | '2006-04-02 00:30:00' | '2050-07-01 00:00:00' | '2024-11-03 02:00:00'",
		"z TIMESTAMPTZ: '2024-03-10 05:29:59.999999Z' | '2024-03-10 05:30:00Z' | '2024-11-03 04:00:00Z' | '2024-11-03 05:00:00.5Z' | '2024-01-01 01:00:00Z' | '1969-12-31 23:59:59.000001Z' | '1900-06-01 00:00:00Z' | '2024-03-09 06:00:00Z' | '2024-11-02 04:00:00Z' | '2024-11-04 05:00:00Z' | '2024-03-11 05:00:00Z' | '9999-12-31 00:00:00Z' | '2006-10-29 12:00:00Z' | '0001-01-02 00:00:00Z' | '2024-10-03 04:00:00Z'",
		"t TIME: '00:00:00' | '23:59:59.999999' | '10:20:30.4'",
		"n INTEGER: 0 | 1 | -1 | 12 | -13 | 1000 | 25")
	parts := "year quarter month day hour minute second millisecond microsecond decade century dayofweek isodow dayofyear week isoyear yearweek dayname monthname last_day epoch epoch_us epoch_ms isfinite"
	units := "year quarter month week day hour minute second millisecond"
	intervals := "to_days(n) to_months(n) to_hours(n) to_microseconds(n) to_seconds(n/8) INTERVAL(n)YEAR INTERVAL'1week' n*INTERVAL'90minutes'"
	for _, column := range []string{"d", "s", "z"} {
		e.agree("id", "m", each("#("+column+")", parts)+";"+each("date_trunc('#', "+column+")", units)+";"+each(column+"::#", "VARCHAR DATE TIMESTAMP TIMESTAMPTZ")+";"+
			each(column+" + #; "+column+" - #", intervals)+
			"; strftime("+column+", '%Y %y %m %-m %d %-d %j %H %-H %I %p %M %S %g %f %A %a %B %b %u %w %V %% it''s $1'); extract(dow FROM "+column+"); date_part('Days', "+column+")")
		e.agree("x.id || '/' || y.id", "m AS x, m AS y", each("date_diff('#', x."+column+", y."+column+")", units)+"; x."+column+" < y.z; x."+column+" = y.d")
	}
	e.agree("id", "m", "d + n; d - n; d - DATE '2000-01-01'; s::TIME; t::VARCHAR; hour(t); minute(t); second(t); d + t; s - TIMESTAMP '2024-01-01 01:00:00'; s + INTERVAL '1 month 2 days 03:00:00.5'"+
		"; z AT TIME ZONE 'Asia/Kolkata'; s AT TIME ZONE 'Europe/London'; s AT TIME ZONE 'UTC'; TRY(make_date(2024, n, 31)); make_timestamp(n); epoch_ms(n); to_timestamp(n / 7)"+
		"; to_months(n); to_days(n); -to_minutes(n); INTERVAL '0 days'; INTERVAL '-1 year 2 mons -100:00:00.01'; strptime(strftime(s, '%-d.%m.%Y %H%M'), '%d.%m.%Y %H%M'); current_localtimestamp() > s; now() > z; current_date > d; [z]::VARCHAR")
}

func TestTrinoOtherTypes(t *testing.T) {
	e := openEngines(t)
	e.table("o",
		"l INTEGER[]: [] | [1] | [1, NULL] | [NULL] | [1, 2] | [1, NULL]",
		"f DOUBLE[][]: [['nan'::DOUBLE], NULL, []] | [['-0.0'::DOUBLE]] | [[0e0]] | [['nan'::DOUBLE], NULL, []]",
		`s STRUCT(a INTEGER, "Bc" VARCHAR[]): (1, ['x', '"\', NULL]) | (NULL, NULL) | (1, NULL) | (1, NULL) | (2, [])`,
		"r STRUCT(z TIMESTAMPTZ, b BLOB)[]: [('2024-01-01 00:00:00Z', 'a\\x00'), NULL, (NULL, NULL)] | []",
		"e ENUM('z', 'it''s', 'a'): 'a' | 'z' | 'it''s'",
		"u UUID: '00000000-0000-0000-0000-000000000001' | 'ffffffff-0000-0000-0000-000000000000' | '7fffffff-0000-0000-8000-000000000000' | '7fffffff-0000-0000-0000-0000000000ff' | '01000000-0000-0000-0000-000000000000'",
		`b BLOB: '' | 'a' | '\xFF\x00' | '\x7F\x22\x5C'`,
		`j JSON: '{"a": 1}' | 'null'`,
		"i INTERVAL: '1 day' | '24 hours' | '-1 month'",
		"n TIMESTAMP_NS: '2024-01-01 00:00:00.123456789' | '2024-01-01 00:00:00' | '2024-01-01 00:00:00.5'",
		"z TIMETZ: '10:00:00+02'",
		"k BOOLEAN: true | false")
	e.agree("x.id || '/' || y.id", "o AS x, o AS y", each("x.# = y.#; x.# <> y.#; x.# IS DISTINCT FROM y.#", "l f s r e j")+";"+each("x.# < y.#; greatest(x.#, y.#)", "e u b k n")+
		"; x.l[y.id - 3]; list_contains(x.l, y.id); range(x.id, y.id); generate_series(x.id, y.id, -2); x.l IN (y.l, [1]); x.k AND y.k; x.k OR y.k; x.k IS TRUE"+
		"; x.l[y.id - 3:]; x.l[:y.id - 3]; 'abcd'[x.id - 3:y.id - 2]; x.l || y.l; list_concat(x.l, y.l); list_filter(x.l, lambda v: v < y.id)"+
		"; list_transform(x.l, lambda v: list_transform(y.l, lambda w: v * 1000 + w * 100 + x.id * 10 + y.id))")
	e.agree("id", "o", each("#::VARCHAR; # IS NULL", "l s r e u b j i n z k")+`; s.a; s.bc[2]; r[1].b; len(l); l::DOUBLE[]; s::STRUCT(a BIGINT, x DATE); {'k "x': k, 'l': l}; [e]; len(range(id * 9000)); NULL; [NULL]; e = 'a'; list_sort([id, NULL, 2]); array_to_string(l, '-'); n > '2024-01-01 00:00:00.10'`)
	e.same("SELECT id, unnest(r), unnest(l) FROM o", "SELECT id, x, y.z FROM o, unnest(l) AS a(x), unnest(r) AS b(y)",
		"SELECT id, x, place FROM o LEFT JOIN unnest(l) WITH ORDINALITY AS a(x, place) ON true",
		"SELECT id, (SELECT sum(x) FROM unnest(l) AS a(x)) FROM o", "SELECT id, x FROM o, range(id) AS a(x)",
		"SELECT min(e), max(e), min(u), max(b), count(DISTINCT l), count(DISTINCT s), count(DISTINCT f) FROM o", "SELECT id FROM o ORDER BY e DESC, id",
		"SELECT x.id, y.id FROM o AS x JOIN o AS y ON x.l = y.l AND x.f IS NOT DISTINCT FROM y.f", "SELECT id, s IN (SELECT s FROM o WHERE id IN (1, 2)) FROM o",
		"SELECT l, s, count(*) FROM o GROUP BY ALL")
	e.strict = false
	e.same("SELECT x.id, y.id FROM o AS x JOIN o AS y ON "+sqlAll("x.# IS NOT DISTINCT FROM y.#", "l f s r e u b j i n z k"), "SELECT i, count(*) FROM o GROUP BY i, i::VARCHAR",
		"SELECT [i], z, count(*) FROM o GROUP BY [i], [i]::VARCHAR, z", "SELECT list(f)[1], count(*) FROM o GROUP BY f, f::VARCHAR")
}

func sqlAll(condition, words string) string {
	return strings.ReplaceAll(each(condition, words), ";", " AND ")
}
