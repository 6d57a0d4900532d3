package e2e

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"tidemark/internal/testkit/harness"
)

const cleanCSV = "id,name,amount,day\n1,Zoë,1234.50,2012-03-22\n2,Bo b,-7.25,2014-08-05\n"

func TestCSVOrdinaryFiles(t *testing.T) {
	t.Parallel()
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanCSV) }
	days := func(first, second string) string { return with("2012-03-22", first, "2014-08-05", second) }
	in := func(e encoding.Encoding, text string) string {
		encoded, _ := e.NewEncoder().String(text)
		return encoded
	}
	for name, c := range map[string]struct{ content, option string }{
		"clean":              {content: cleanCSV},
		"CRLF":               {content: with("\n", "\r\n")},
		"CR":                 {content: with("\n", "\r")},
		"no last line end":   {content: strings.TrimSpace(cleanCSV)},
		"byte order mark":    {content: "\ufeff" + with("id", `"id"`)},
		"UTF-16":             {content: in(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), with(",", "\t", "\n", "\r\n"))},
		"UTF-16 big-endian":  {content: in(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), cleanCSV)},
		"Windows-1252":       {content: in(charmap.Windows1252, cleanCSV)},
		"named encoding":     {in(charmap.Macintosh, cleanCSV), "encoding: macintosh"},
		"late accent":        {content: with("day\n", "day"+strings.Repeat("\n", 2<<20))},
		"pipes":              {content: with(",", "|")},
		"named delimiter":    {with(",", "~"), "delimiter: '~'"},
		"sep line":           {content: "sep=;\r\n" + with(",", ";")},
		"decimal commas":     {content: with(",", ";", "1234.", "1.234,", ".", ",")},
		"quoted commas":      {content: with("1234.50", `"1234,50"`, "-7.25", `"-7,25"`)},
		"thousands":          {content: with("1234.50", `"1,234.50"`, "-7.25", "(7.25)")},
		"spaced thousands":   {content: with(",", ";", "1234.", "1\u00a0234,", "-7.", "\u22127,")},
		"exponents":          {content: with("1234.50", "1.2345E+03", "-7.25", "-725e-2")},
		"padding":            {content: with(",", " ,\t ", "Bo b", `"Bo b"`)},
		"quoted":             {content: `"` + strings.TrimSuffix(with(",", `","`, "\n", "\"\n\""), `"`)},
		"trailing separator": {content: with("\n", ",\n")},
		"empty rows":         {content: "\n" + with("\n", "\n\n  \n,,,\n")},
		"joined files":       {content: with("\n2", "\n\ufeffid,name,amount,day\n2")},
		"title":              {content: "Sales, March\n\n" + with(",", ";")},
		"padded title":       {content: "Sales,,,\nExported,2024-01-01,,\n" + cleanCSV},
		"title and groups":   {content: "Sales,,,\n\nCustomer,,Order,\n" + cleanCSV},
		"named header":       {"a,b,c,d\n" + cleanCSV, "header: 2"},
		"comments":           {"# it's \"odd\n" + with("\n2", "\n  #3,x\n2"), "comment: '#'"},
		"totals":             {cleanCSV + "Total,,1227.25,\n", "totals: skip"},
		"month names":        {content: days("22-Mar-2012", "5-AUG-14")},
		"long month names":   {content: days(`"March 22, 2012"`, "5 August 2014")},
		"dotted dates":       {content: days("22.03.2012", "05.08.2014")},
		"day first":          {content: days("22/03/12", "05/08/14")},
		"month first":        {content: days("3/22/2012", "8/5/2014")},
		"year first":         {content: days("2012/03/22", "2014/8/5")},
		"named date format":  {days("20120322", "20140805"), "date_format: YYYYMMDD"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := csvProject(t, "t.csv", c.option)
			p.Write("t.csv", c.content)
			refreshCSV(p, "1|Zoë|1234.50|2012-03-22", "2|Bo b|-7.25|2014-08-05")
			expectCSVColumns(p, "id BIGINT, name VARCHAR, amount DECIMAL(18,2), day DATE")
		})
	}
}

func TestCSVHeaders(t *testing.T) {
	t.Parallel()
	for content, want := range map[string][]string{
		"c0\nv0\na;b\n":                      {"c0 VARCHAR", "v0", "a;b"},
		"c0\na;b\nc;d\n":                     {"c0 VARCHAR", "a;b", "c;d"},
		"code,n\n#1001,1\n":                  {"code VARCHAR, n BIGINT", "#1001|1"},
		",a,A,a_2\n0,x,y,z\n":                {"column_1 BIGINT, a VARCHAR, A_3 VARCHAR, a_2 VARCHAR", "0|x|y|z"},
		"a,\nx,y\nz,w\n":                     {"a VARCHAR, column_2 VARCHAR", "x|y", "z|w"},
		"land,2020,2021\nfr,1,2\n":           {"land VARCHAR, 2020 BIGINT, 2021 BIGINT", "fr|1|2"},
		"My friends\nname,city\nal,rome\n":   {"name VARCHAR, city VARCHAR", "al|rome"},
		"a,b\n,abc1\n\n\n\"\",\n":            {"a VARCHAR, b VARCHAR", "NULL|abc1", "|NULL"},
		"a\tb\n\"Weird Al\" Y\t5\" disk\n":   {"a VARCHAR, b VARCHAR", `"Weird Al" Y|5" disk`},
		"a,b\n\" x\r\n\"\"y\"\" \",\"1,\"\n": {"a VARCHAR, b VARCHAR", " x\r\n\"y\" |1,"},
		"tags,x\n\"1,2\",0.5\n":              {"tags VARCHAR, x DECIMAL(18,1)", "1,2|0.5"},
		"a;b\n1.234;0,5\n":                   {"a BIGINT, b DECIMAL(18,1)", "1234|0.5"},
		"a,b\n03/04/2024,25/04/2024":         {"a DATE, b DATE", "2024-04-03|2024-04-25"},
		"a,b\n1,Zoë":                         {"a BIGINT, b VARCHAR", "1|Zoë"},
	} {
		t.Run(content, func(t *testing.T) {
			t.Parallel()
			p := csvProject(t, "t.csv")
			p.Write("t.csv", content)
			refreshCSV(p, want[1:]...)
			expectCSVColumns(p, want[0])
		})
	}
}

// Each case is a column of one file: its cells, its type, and its values if they are not as typed.
func TestCSVTypes(t *testing.T) {
	t.Parallel()
	cases := []struct{ cells, declared, typ, values string }{
		{cells: "02|007", typ: "VARCHAR"},
		{cells: "+4912|5", typ: "VARCHAR"},
		{cells: "1E5|12", typ: "VARCHAR"},
		{cells: "123 456 789|987 654 321", typ: "VARCHAR"},
		{cells: "192.168.100.200|10.100.100.100", typ: "VARCHAR"},
		{cells: "1.2.10|3.4.11", typ: "VARCHAR"},
		{cells: "1.5|NaN", typ: "VARCHAR"},
		{cells: "2025-00-15|0000-00-00", typ: "VARCHAR"},
		{cells: "2023-02-29|2024-02-29", typ: "VARCHAR"},
		{cells: "2024-01-01 00:00:00Z|2024-01-01 00:00:00", typ: "VARCHAR"},
		{cells: "1|" + strings.Repeat("9", 39), typ: "VARCHAR"},
		{cells: "9223372036854775807|-9223372036854775808", typ: "BIGINT"},
		{cells: "3349714808|9823372057939841974", typ: "DECIMAL(38,0)"},
		{cells: "-1|-" + strings.Repeat("123456", 6), typ: "DECIMAL(38,0)"},
		{cells: "0.123456789012345678901234|-1.000000000000000000000001", typ: "DECIMAL(38,24)"},
		{cells: "0.01233|-.5", typ: "DECIMAL(18,5)", values: "0.01233|-0.50000"},
		{cells: "1e-300|2.5", typ: "DOUBLE"},
		{cells: "TRUE|False", typ: "BOOLEAN", values: "true|false"},
		{cells: "09:30|1:02:03.5 PM", typ: "TIME", values: "09:30:00|13:02:03.5"},
		{cells: "0001-01-01|infinity", typ: "DATE"},
		{cells: "03.04.2024|05.06.2024", typ: "DATE", values: "2024-04-03|2024-06-05"},
		{cells: "1969-12-31 23:59:59.999999|-infinity", typ: "TIMESTAMP"},
		{cells: "2024-01-01|2024-01-01T12:30", typ: "TIMESTAMP", values: "2024-01-01 00:00:00|2024-01-01 12:30:00"},
		{cells: "2024-01-01 00:00:00.123456789|1900-03-01 00:00:00", typ: "TIMESTAMP_NS"},
		{cells: "2024-01-01T05:30:00+05:30|2024-01-01 00:00 -0100", typ: "TIMESTAMP WITH TIME ZONE", values: "2024-01-01 00:00:00+00|2024-01-01 01:00:00+00"},
		{"007|+12.0", "smallint", "SMALLINT", "7|12"},
		{"1|n", "boolean", "BOOLEAN", "true|false"},
		{"0.10000000000000001|NaN", "double", "DOUBLE", "0.1|nan"},
		{"0.01233|1", "'decimal(12,6)'", "DECIMAL(12,6)", "0.012330|1.000000"},
		{"18446744073709551615|0", "ubigint", "UBIGINT", ""},
		{"1.50|03/04/2024", "text", "VARCHAR", ""},
		{"f81d4fae-7dec-11d0-a765-00a0c91e6bf6|00000000-0000-0000-0000-000000000001", "uuid", "UUID", ""},
	}
	var lines [3][]string
	var types []string
	for i, c := range cases {
		name := "c" + strings.Repeat("x", i)
		first, second, _ := strings.Cut(c.cells, "|")
		lines = [3][]string{append(lines[0], name), append(lines[1], first), append(lines[2], second)}
		if c.declared != "" {
			types = append(types, name+": "+c.declared)
		}
	}
	p := csvProject(t, "t.csv", "types: {"+strings.Join(types, ", ")+"}")
	p.Write("t.csv", strings.Join(lines[0], ",")+"\n"+strings.Join(lines[1], ",")+"\n"+strings.Join(lines[2], ",")+"\n")
	harness.Contains(t, strings.Join(p.Refresh()["t"].Notes, "\n"), "more than 38 digits; `types`")
	described, rows := p.Cells("SELECT column_type FROM (DESCRIBE t)"), p.Cells("FROM t")
	for i, c := range cases {
		if c.values == "" {
			c.values = c.cells
		}
		if got := rows[0][i] + "|" + rows[1][i]; got != c.values || described[i][0] != c.typ {
			t.Errorf("%s: got %s as %s, want %s as %s", c.cells, got, described[i][0], c.values, c.typ)
		}
	}
}

func TestCSVLateCellsDecide(t *testing.T) {
	t.Parallel()
	p := csvProject(t, "t.csv", "null_text: NA")
	p.Write("t.csv", "day,n,late,version\n"+strings.Repeat("03/04/2024,1,NA,10.5\n", 100_000)+"04/25/2024,0.25,7,11.0.1")
	p.Refresh()
	p.Expect("SELECT *, count(*) FROM t GROUP BY ALL", "2024-03-04|1.00|NULL|10.5|100000", "2024-04-25|0.25|7|11.0.1|1")
	expectCSVColumns(p, "day DATE, n DECIMAL(18,2), late BIGINT, version VARCHAR")
}

func TestCSVKeys(t *testing.T) {
	t.Parallel()
	p := csvProject(t, "t.csv", "key: [a, b]", "cursor: at")
	p.Write("t.csv", "a,b,at\n1,23,1\n12,3,1\nb,,1\nb,,2\n")
	refreshCSV(p, "1|23|1", "12|3|1", "b|NULL|2")
	// An update that moves no stamp, a back-dated insert, a delete and a NULL cursor.
	p.Write("t.csv", "A , B,AT\n1,23,1\n12,4,0\nb,,2\nc,1,\n")
	p.Counts(refreshCSV(p, "1|23|1", "12|4|0", "b|NULL|2", "c|1|NULL"), 2, 0, 1)
	expectCSVColumns(p, "a VARCHAR, b BIGINT, at BIGINT")
}

func TestCaptionsAsWideAsTheTableAreATitle(t *testing.T) {
	t.Parallel()
	p := csvProject(t, "t.csv")
	p.Write("t.csv", "Generated:,2024-01-02\nOwner:,Ann\n\nid,v\n1,a\n2,b\n")
	refreshCSV(p, "1|a", "2|b")
}
