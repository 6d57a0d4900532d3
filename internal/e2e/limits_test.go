//go:build linux

package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"tidemark/internal/testkit/harness"
	"tidemark/internal/testkit/qvdtest"
)

// numbered repeats a format, which takes the number of each repeat.
func numbered(count int, format string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

// underCap runs a command with two minutes of processor time, and requires that it used under 1.5 GB.
// DuckDB reserves more than it touches, so the hard cap on memory is higher.
func underCap(p *harness.Project, command string) string {
	shell := p.Shell("ulimit -d 12000000; ulimit -t 120; GOMAXPROCS=2 tidemark " + command + " 2>&1 >/dev/null; echo exit $?")
	output, _ := shell.CombinedOutput()
	if kilobytes := shell.ProcessState.SysUsage().(*syscall.Rusage).Maxrss; kilobytes > 1_500_000 {
		p.Errorf("it used %d MB", kilobytes/1000)
	}
	return string(output)
}

// Input just past a limit of the manual is refused, and input just within it is taken. The
// cases within take some time, and need TIDEMARK_LIMITS. Other limits have tests beside their formats'.
func TestStatedLimits(t *testing.T) {
	t.Parallel()
	const mib = 1 << 20
	yaml := func(text string) func(*harness.Project) { return func(p *harness.Project) { p.Define(text) } }
	file := func(name string, content func(*harness.Project) string) func(*harness.Project) {
		return func(p *harness.Project) { p.Define("tables: {t: {file: " + name + "}}"); p.Write(name, content(p)) }
	}
	text := func(name, start, repeated string, count int, end string) func(*harness.Project) {
		return file(name, func(*harness.Project) string { return start + strings.Repeat(repeated, count) + end })
	}
	columns := func(name, start, format string, count int, end string) func(*harness.Project) {
		return file(name, func(*harness.Project) string { return start + numbered(count, format) + end })
	}
	qvd := func(old, repeated string, count int) func(*harness.Project) {
		return file("t.qvd", func(*harness.Project) string {
			return strings.Replace(string(qvdtest.File(qvdtest.NewColumn("c", "", qvdtest.Text("cell")))), old, old+strings.Repeat(repeated, count), 1)
		})
	}
	cube := func(members int) func(*harness.Project) {
		return yaml(fmt.Sprintf("entities: {t: {sql: from range(%d)}}\ncubes: {c: {from: t, dimensions: {d: [range]}, measures: {n: count(*)}}}", members))
	}
	output := func(sql, settings string) func(*harness.Project) {
		return yaml("entities: {t: {sql: " + sql + "}}\npublish: {o: {objects: t, " + settings + "}}")
	}
	for name, c := range map[string]struct {
		prepare       func(*harness.Project)
		refusal, then string
	}{
		"project size": {yaml(strings.Repeat("#\n", 2*mib+1)), "limit of 4 MiB", ""},
		"brackets":     {yaml("tables: " + strings.Repeat("[", mib/8)), "limit of 64", ""},
		"dashes":       {yaml(strings.Repeat("- ", mib/8) + "x"), "limit of 64", ""},
		"indentation": {yaml(func() (s string) {
			for i := range 2500 {
				s += strings.Repeat(" ", i) + "a:\n"
			}
			return s
		}()), "limit of 64", ""},
		"keys in a line":    {yaml(strings.Repeat("? ", mib/8) + "x"), "limit of 64", ""},
		"anchors in a line": {yaml("mart: " + strings.Repeat("&a !t ", mib/8) + "x"), "limit of 64", ""},
		"aliases":           {yaml("tables:\n  a: &a {<<: [*a, *a, *a]}"), "too many values", ""},
		"keys":              {yaml("tables:\n" + numbered(25_001, "  t%d: x\n")), "limit of 25000", ""},
		"long key":          {yaml(strings.Repeat("k", mib) + ": [" + strings.Repeat("1,", 100_000) + "]"), "limit of 1024", ""},
		"many mistakes":     {yaml("tables:\n" + numbered(10_000, "  t%d: {fil: x}\n")), "unknown key", ""},
		"name":              {yaml("entities: {" + strings.Repeat("n", 201) + ": {sql: select 1}}"), "200 bytes", ""},
		"mart's path":       {yaml("mart: a?b\nentities: {t: {sql: select 1 as n}}"), "question mark", ""},
		"line":              {text("t.csv", "a\n", "x", 64*mib+1, "\n"), "limit of 64 MiB", ""},
		"open quote":        {text("t.csv", "a,b\n1,\"", "x\n", 33*mib, ""), "limit of 64 MiB", ""},
		"title":             {text("t.csv", "", "Title\n", 31, "a,b,c\n"+strings.Repeat("1,2,3\n", 99)), "header", ""},
		"JSON nesting":      {text("t.jsonl", `{"a":`, "[", mib, "\n"), "exit 1", ""},
		"QVD header":        {qvd("<Fields>", " ", 32*mib), "limit of 32 MiB", ""},
		"pivot":             {cube(1001), "1000", "cube c --pivot range"},
		"partitions":        {output("'select range as k, 1 as v from range(100001)'", "to: out/, format: parquet, partition_by: k"), "100000", ""},
		"rows of a sheet":   {output("from range(1048576)", "to: t.xlsx"), "1048575", ""},
		"text of a cell":    {output(`"select repeat('x', 32768) as v"`, "to: t.xlsx"), "32767", ""},
		"sheets": {file("t.xlsx", func(p *harness.Project) string {
			return withPart(p, rawSheet(p, ""), "xl/workbook.xml", strings.Repeat(`<sheet name="s" id="rId1"/>`, 10_001))
		}), "limit of 10000", ""},

		"within: project size": {yaml("tables:\n" + numbered(20_000, "  table_%06[1]d:\n    file: t.csv\n    key: [id]\n    notes: "+strings.Repeat("x", 130)+"\n") + "entities: {t: {sql: select 1 as n}}"), "", "refresh t"},
		"within: line":         {text("t.csv", "a\n", "x", 64*mib-16, "\n"), "", ""},
		"within: JSON line":    {text("t.jsonl", `{"a": [`, "1,", 32*mib-16, "1]}\n"), "", ""},
		"within: columns":      {columns("t.csv", "", "c%d,", 16_383, "last\n"+strings.Repeat(strings.Repeat("1,", 16_383)+"x\n", 3)), "", ""},
		"within: JSON columns": {columns("t.jsonl", "{", `"c%d": 1, `, 16_383, `"last": 1}`), "", ""},
		"within: QVD header":   {qvd("<Fields>", " ", 31*mib), "", ""},
		"within: pivot":        {cube(1000), "", "cube c --pivot range"},
		"within: partitions":   {output("'select range as k, 1 as v from range(100000)'", "to: out/, format: parquet, partition_by: k"), "", ""},
		"within: sheet":        {output("from range(1048575)", "to: t.xlsx"), "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			if c.refusal == "" && os.Getenv("TIDEMARK_LIMITS") == "" {
				t.Skip("set TIDEMARK_LIMITS")
			}
			p, command := harness.New(t, ""), "refresh"
			if c.prepare(p); strings.HasPrefix(c.then, "cube") {
				p.Refresh()
			}
			if c.then != "" {
				command = c.then
			}
			said := underCap(p, command)
			if refused := strings.HasSuffix(said, "exit 1\n") || strings.HasSuffix(said, "exit 2\n"); strings.Contains(said, "goroutine ") ||
				c.refusal == "" && said != "exit 0\n" && !strings.HasSuffix(said, "\nexit 0\n") || c.refusal != "" && (!refused || !strings.Contains(said, c.refusal)) {
				t.Errorf("%.300s\n...%s", said, said[max(0, len(said)-30):])
			}
		})
	}
}
