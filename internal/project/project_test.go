package project_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"tidemark/internal/project"
	"tidemark/internal/schema"
)

func load(t testing.TB, text string) (*project.Project, error) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, project.FileName), []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return project.Load(dir)
}

func TestMistakesAreReportedTogether(t *testing.T) {
	_, err := load(t, `sources:
  shop: postgres://u:secret@localhost/shop
tables:
  orders:
    from: shop.orders
    cursr: updated_at
    mode: mirorr
  lines:
    from: shpo.lines
  sales:
    file: sales.csv
    gates: [redy]
    types: {amount: decimle}
  ready: {file: ready.csv, allow_empty: perhaps}
  Orders: {file: "${TIDEMARK_UNSET}"}
  keyless: {file: k.csv, mode: upsert}
tabels: {}
`)
	want := []string{
		`:6: tables.orders.cursr: unknown key; did you mean "cursor"?`,
		`:7: tables.orders.mode: "mirorr" is not allowed; did you mean "mirror"?`,
		`:9: tables.lines.from: there is no source "shpo" under ` + "`sources`" + `; did you mean "shop"?`,
		`:12: tables.sales.gates: there is no table "redy"; did you mean "ready"?`,
		`:13: tables.sales.types.amount: "decimle" is not a type`,
		`:14: tables.ready.allow_empty: "perhaps" is neither true nor false`,
		`:15: tables.Orders.file: the environment variable TIDEMARK_UNSET is not set`,
		`:16: tables.keyless.mode: upsert needs a`,
		`:17: tabels: unknown key; did you mean "tables"?`,
	}
	got := strings.Split(err.Error(), "\n")
	if len(got) != len(want) {
		t.Fatalf("got:\n%v", err)
	}
	for i := range want {
		if !strings.Contains(got[i], project.FileName+want[i]) {
			t.Errorf("got %s\nwant %s", got[i], want[i])
		}
	}
}

func TestVariablesAreExpandedAfterParsing(t *testing.T) {
	t.Setenv("PASSWORD", "p@ss/w#rd")
	t.Setenv("NAME", "a.csv\n    mode: append")
	p, err := load(t, "\ufeffsources:\r\n  shop: postgres://u:${PASSWORD}@host/db\r\n  later: ${TIDEMARK_UNSET}\r\n"+
		"tables:\r\n  t:\r\n    file: /${NAME}$${KEPT}\r\n")
	if err != nil {
		t.Fatal(err)
	}
	if got := p.Sources[0].URL; got != "postgres://u:p%40ss%2Fw%23rd@host/db" {
		t.Errorf("the URL is %s", got)
	}
	if got := p.Tables[0]; got.File != "/a.csv\n    mode: append${KEPT}" || got.Mode != project.Mirror || len(p.Sources[1].Unset) != 1 {
		t.Errorf("the table is %+v", got)
	}
}

func TestAnchorsQuotedNamesAndShortForms(t *testing.T) {
	p, err := load(t, `sources: {shop: "postgres://h/d"}
tables:
  a: &usual
    from: shop."odd.schema".a
    mode: upsert
    key: id
    types: {n: "Numeric(12, 2)"}
  b:
    <<: *usual
    mode: append
    key: []
`)
	if err != nil {
		t.Fatal(err)
	}
	a, b := p.Tables[0], p.Tables[1]
	if a.Schema != "odd.schema" || a.Relation != "a" || !reflect.DeepEqual(a.Key, []string{"id"}) || a.Types["n"] != schema.DecimalOf(12, 2) {
		t.Errorf("a is %+v", a)
	}
	if b.Mode != project.Append || b.Key == nil || len(b.Key) > 0 || b.Relation != "a" {
		t.Errorf("b is %+v", b)
	}
}

func TestBadFilesAreRefusedWithoutTheirSecrets(t *testing.T) {
	for text, want := range map[string]string{
		"sources:\n  shop: postgres://u:secret@h/d\n   bad: [": ":2: ",
		"tables: " + strings.Repeat("[", 100_000):              "nested deeper",
		"tables: &t\n  <<: [*t, *t]":                           "refer to themselves",
		"tables:\n  a: {file: a}\n  a: {file: b}":              ":3: ",
		"- a": "expected keys and values",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%.40q gave %.300v, want %q", text, err, want)
		}
	}
}

func TestDraftReadsBackAndHoldsNoPassword(t *testing.T) {
	for _, url := range []string{"postgres://u:hunter2@h:5432/shop?sslmode=disable", "postgres://u:hu@nter2@h/shop", "postgres://h/shop?user=u&password=hunter2"} {
		source, connect, err := project.DraftSource(url, ".")
		if err != nil || connect != url {
			t.Fatal(connect, err)
		}
		text, err := project.DraftFile(source, []project.Table{
			{Name: "true", Schema: "a.b", Relation: `x: "y" #z`},
			{Name: "2024", File: "/${x} #1.tsv", FileOptions: project.FileOptions{Delimiter: "\t", Comment: "#"}},
		})
		if err != nil || strings.Contains(string(text), "nter2") || !strings.Contains(string(text), "${SHOP_PASSWORD}") {
			t.Fatalf("%s%v", text, err)
		}
		p, err := load(t, string(text))
		if err != nil {
			t.Fatalf("%s%v", text, err)
		}
		if a, b := p.Tables[0], p.Tables[1]; a.Name != "true" || a.Relation != `x: "y" #z` || b.File != "/${x} #1.tsv" || b.Delimiter != "\t" || b.Comment != "#" {
			t.Errorf("%sgave %+v %+v", text, a, b)
		}
	}
}

func TestTokensAndKeysAreSecrets(t *testing.T) {
	const url = "trino://u@h/erp/sales?token=hunter2&secret_key=hunter3&ca=ca.pem"
	source, _, err := project.DraftSource(url, ".")
	if want := "trino://u@h/erp/sales?token=${ERP_TOKEN}&secret_key=${ERP_SECRET_KEY}&ca=ca.pem"; err != nil || source.URL != want {
		t.Errorf("drafted %s, want %s: %v", source.URL, want, err)
	}
	if masked := project.WithoutPasswords("not " + url); strings.Contains(masked, "hunter") || !strings.HasSuffix(masked, "ca.pem") {
		t.Error(masked)
	}
}
