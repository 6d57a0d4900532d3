package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"tidemark/internal/source/sourcetest"
	"tidemark/internal/testkit/harness"
)

func TestJSONLConformance(t *testing.T) {
	fileConformance(t, ".jsonl", func(_ *testing.T, table sourcetest.Table) (text []byte) {
		for _, row := range table.Rows {
			var members []string
			for i, c := range table.Columns {
				value := row[i]
				if value == sourcetest.Null {
					continue
				} else if !c.Type.IsExactNumber() {
					value = strconv.Quote(value)
				}
				members = append(members, fmt.Sprintf("%q: %s", c.Name, value))
			}
			text = fmt.Appendf(text, "{%s}\n", strings.Join(members, ", "))
		}
		return text
	})
}

func TestJSONLValues(t *testing.T) {
	t.Parallel()
	p := csvProject(t, "t.ndjson.gz")
	p.Write("t.ndjson.gz", gzipped("\ufeff"+
		`{"label":"Total","d":12345678901234567.89,"big":123456789012345678901234567890,"e":1e3,"code":"12","yes":true,"at":"2024-01-02T03:04:05Z","o":{"a": [1.10, "\u00e9"]},"any":1,"s":"a\"\n"}`+"\r\n \n"+
		`{"s":"","any":[2],"o":[],"code":"007","D":0.1,"e":1E-2,"big":null,"label":"x"}`+"\n"+`{"label":"Total","d":1}`))
	refreshCSV(p, "Total|12345678901234567.89|123456789012345678901234567890|1000.00|12|true|2024-01-02 03:04:05+00|"+`{"a":[1.10,"é"]}`+"|1|a\"\n",
		"x|0.10|NULL|0.01|007|NULL|NULL|[]|[2]|", "Total|1.00"+strings.Repeat("|NULL", 8))
	expectCSVColumns(p, "label VARCHAR, d DECIMAL(38,2), big DECIMAL(38,0), e DECIMAL(18,2), code VARCHAR, yes BOOLEAN, at TIMESTAMP WITH TIME ZONE, o JSON, any VARCHAR, s VARCHAR")
}

func TestJSONLLateKeysAndValues(t *testing.T) {
	t.Parallel()
	early := strings.Repeat(`{"v":10.5,"padding":"`+strings.Repeat("x", 200)+"\"}\n", 40_000) // enough for two parts
	p := harness.New(t, "tables: {t: {file: t.jsonl}, chosen: {file: t.jsonl, columns: [late], types: {late: int}}}")
	p.Write("t.jsonl", early+`{"v":"11.0.1"}`+"\n"+`{"late":7}`+"\n")
	p.Refresh()
	p.Expect("SELECT v, late, count(*) FROM t GROUP BY ALL", "10.5|NULL|40000", "11.0.1|NULL|1", "NULL|7|1")
	p.Expect("SELECT sum(late) FROM chosen", "7")
	p.Append("t.jsonl", `{"late":8}`+"\n")
	expectCSVRead(p, p.Refresh()["t"], "tail", 1)
	p.Append("t.jsonl", `{"later":true}`+"\n")
	p.Counts(p.Refresh("t")["t"], 1, 0, 0)
	p.Counts(p.Refresh("t", "--full")["t"], 0, 0, 0)
	p.Write("t.jsonl", `{"v":"a"}`) // a key that no line has is NULL
	refreshCSV(p, "a|NULL|NULL|NULL")
}

func TestJSONLHalfWritten(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"mirror", "append"} {
		p := csvProject(t, "t.jsonl", "mode: "+mode, `comment: "//"`)
		p.Write("t.jsonl", `{"n":1,"s":"a"}`+"\n// a rem")
		for _, more := range []string{"ark\n{", `"n":1`, `2,"s":"` + "\xc3", "\xa9\""} {
			refreshCSV(p, "1|a")
			p.Append("t.jsonl", more)
		}
		harness.Contains(t, p.Run("refresh").Stderr, "last line is incomplete")
		p.Append("t.jsonl", "}")
		expectCSVRead(p, refreshCSV(p, "1|a", "12|é"), "tail", 1)
	}
}

func TestJSONLBadLines(t *testing.T) {
	t.Parallel()
	p := csvProject(t, "t.jsonl")
	const good = `{"a":"é"}` + "\n"
	p.Write("t.jsonl", good)
	p.Refresh()
	for line, message := range map[string]string{
		`{"a":1`: "does not end", `{"a":1,}`: "not valid JSON", `{"a":NaN}`: "not valid JSON", `[{"a":1}]`: "not a JSON object", `{"a":1} x`: "not a JSON object",
		`{"a":1,"A":2}`: "twice", "{\"a\":\"\xff\"}": "`encoding`", `{"a":` + strings.Repeat("[", 20_000): "depth",
	} {
		p.Write("t.jsonl", good+"\n"+line+"\n"+good)
		p.Run("refresh").Fails(t, 1, "t.jsonl", "line 3", message)
	}
	var keys strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&keys, "{\"k%d\":1}\n", i)
	}
	p.Write("t.jsonl", keys.String())
	refusedUnderCap(p, "limit of 16384")
	p.Write("t.jsonl", `{"a":"`+strings.Repeat("x", 65<<20))
	refusedUnderCap(p, "limit of 64 MiB")
	p.Expect("FROM t", "é")
}
