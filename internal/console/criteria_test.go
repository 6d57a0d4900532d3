package console_test

import (
	"net/http"
	"strings"
	"testing"

	"tidemark/internal/testkit/harness"
	"tidemark/internal/testkit/mysqltest"
	"tidemark/internal/testkit/pgtest"
)

const (
	ledgerProject = `# The ledger.
tables:
  postings:               # from accounting
    file: postings.csv
    key: [id]

entities:
  fact_ledger: {kind: fact, sql: "select * from postings", key: [id]}   # for reports
`
	postings = "id,year,amount\n1,2015,10\n2,2016,20\n3,2016,30\n4,2017,40\n"
)

func TestAFirstLoadYearByYearWithCriteria(t *testing.T) {
	p := harness.New(t, ledgerProject)
	p.Write("postings.csv", postings)
	b := open(t, p)
	loadYear := func() {
		t.Helper()
		b.click("Mark ready")
		b.sees("one_year Ready")
		b.click("Overview", "fact_ledger", "Refresh by criteria…")
		b.fill("criteria", "one_year")
		b.confirm("Refresh")
		b.told("Refresh of fact_ledger is done")
	}
	b.click("Criteria", "New criteria…")
	b.fill("name", "one_year", "subject", "year", "value", "2016")
	b.click("Count rows")
	b.sees("2 of 4 rows of postings")
	b.confirm("Save draft")
	b.sees("one_year Draft", "year = 2016")
	loadYear()
	b.sees("only a subset is loaded")
	p.Expect("select id from fact_ledger order by id", "2", "3")

	b.click("Criteria", "Back to draft", "Edit…")
	b.fill("value", "2017")
	p.Append("tidemark.yaml", "# Added by hand meanwhile.\n")
	b.confirm("Save draft")
	loadYear()
	p.Expect("select id from fact_ledger order by id", "2", "3", "4")

	b.click("Criteria", "Delete…", "Delete")
	b.sees("No criteria yet")
	b.click("New criteria…")
	b.fill("name", "since_2016", "subject", "year", "operator", ">=", "value", "2016")
	b.click("Add a condition")
	b.fill("kind", "sql", "subject", "id in (select 1)")
	b.click("Save draft")
	b.sees("condition 2", "subquery")
	b.fill("subject", "amount > 0")
	b.confirm("Save draft")
	b.click("Mark ready", "Attach…")
	b.fill("object", "fact_ledger")
	b.click("Count rows")
	b.sees("3 of 4 rows of fact_ledger")
	b.confirm("Apply")
	b.sees("Attached to fact_ledger")
	want := strings.Replace(ledgerProject, "[id]}", "[id], criteria: since_2016}", 1) + `
criteria:
  since_2016:
    state: ready
    conditions: [{column: year, operator: ">=", value: 2016}, "amount > 0"]
# Added by hand meanwhile.
`
	if got := b.Read("tidemark.yaml"); got != want {
		t.Errorf("the project file is\n%s\nwant\n%s", got, want)
	}

	p.Append("postings.csv", "5,2014,50\n6,2018,60\n")
	b.click("fact_ledger", "Activate")
	b.sees("fact_ledger Fresh")
	p.Expect("select id from fact_ledger order by id", "2", "3", "4", "6")
	b.click("Criteria", "Detach from fact_ledger…", "Apply")
	b.sees("Not attached")
	p.Refresh()
	p.Expect("select count(*) from fact_ledger", "6")
}

func TestRowsAreCountedAtTheSource(t *testing.T) {
	for name, database := range map[string]func(*testing.T) (url string, exec func(string)){
		"postgres": func(t *testing.T) (string, func(string)) {
			d := pgtest.New(t)
			return d.URL(), d.Exec
		},
		"mysql": func(t *testing.T) (string, func(string)) {
			d := mysqltest.New(t)
			return d.URL(), d.Exec
		},
	} {
		t.Run(name, func(t *testing.T) {
			url, exec := database(t)
			exec("create table postings (id int primary key, booked int)")
			exec("insert into postings values (1, 2015), (2, 2016), (3, 2017), (4, null)")
			s := harness.New(t, "sources: {books: '"+url+`'}
tables:
  limited: {from: books.postings, columns: [id], criteria: first}
  queried: {source: books, query: "select * from postings;", key: [id]}
criteria: {first: id = 1}
`).Serve()
			for _, object := range []string{"limited", "queried"} {
				s.Answers("POST /api/v1/criteria/count?wait=true", `{"object": "`+object+`", "conditions": [{"column": "booked", "operator": ">", "value": ["2015"]}]}`,
					http.StatusOK, `{"rows":2,"total":4}`)
			}
		})
	}
}

func TestCriteriaOverHTTPAreConfined(t *testing.T) {
	t.Setenv("SECRET", "hidden")
	p := harness.New(t, ledgerProject)
	p.Write("postings.csv", postings)
	s := p.Serve()
	const save = "POST /api/v1/criteria/save"
	for _, condition := range []string{
		`{"sql": "true) or (true"}`, `{"sql": "note = '${SECRET}'"}`, `{"expression": "(select 1)", "operator": "is null"}`,
		`{"column": "1; select 2", "operator": "is null"}`, `{"column": "id", "operator": "= 1 or"}`,
	} {
		s.Answers(save, `{"name": "c", "conditions": [`+condition+`]}`, http.StatusBadRequest)
		s.Answers("POST /api/v1/criteria/count?wait=true", `{"object": "postings", "conditions": [`+condition+`]}`, http.StatusOK, `"state":"failed"`, `"problems"`)
	}
	const plain = `{"name": "c: d", "conditions": [{"column": "note", "operator": "=", "value": ["${SECRET}\nmart: x"]}]}`
	if status, _ := s.Request(save, plain, "Authorization", "Bearer "+s.ReadToken); status != http.StatusForbidden {
		t.Errorf("the read-only token got status %d", status)
	}
	s.Answers(save, plain, http.StatusOK)
	s.Answers("GET /api/v1/criteria", "", http.StatusOK, `"name":"c: d"`, `["${SECRET}\nmart: x"]`)
	s.Answers(save, plain, http.StatusBadRequest, "already")
	s.Answers(save, `{"name": "c: d", "state": "draft", "version": "older"}`, http.StatusBadRequest, "changed meanwhile")
}
