//go:build trino

package dialect_test

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"tidemark/internal/mart/iceberg/dialect"
	"tidemark/internal/sqltext"
	"tidemark/internal/testkit/trinotest"
	"tidemark/internal/trino"
)

// engines runs queries on both DuckDB and Trino.
type engines struct {
	duck
	client *trino.Client
	schema string
	strict bool
}

var (
	schemas atomic.Int32
)

func openEngines(t *testing.T) *engines {
	t.Parallel()
	cluster := trinotest.Shared(t)
	address, err := trino.Parse(cluster.URL(""), "")
	must(t, err)
	client, err := trino.Connect(address, trino.Session{Source: "test", TimeZone: zone})
	must(t, err)
	e := &engines{duck: openDuck(t), client: client, strict: true, schema: fmt.Sprintf("%s.dialect_%d_%d", trinotest.Catalog, os.Getpid(), schemas.Add(1))}
	_, err = client.Exec(t.Context(), "CREATE SCHEMA "+e.schema)
	must(t, err)
	t.Cleanup(func() {
		defer client.Close()
		_, err := client.Exec(context.Background(), "DROP SCHEMA "+e.schema+" CASCADE")
		must(t, err)
	})
	return e
}

func (e *engines) options() dialect.Options {
	return dialect.Options{TimeZone: zone, Strict: e.strict, Relation: func(t dialect.Table) string { return e.schema + "." + sqltext.Name(t.Name) }}
}

// create makes a table of a query in each engine, and checks that the two are equal.
func (e *engines) create(name, query string) {
	e.t.Helper()
	e.exec("CREATE TABLE " + name + " AS " + query)
	plan, err := e.plan(query)
	must(e.t, err)
	options := e.options()
	options.Strict = false
	printed, err := plan.Print(options)
	must(e.t, err)
	_, err = e.client.Exec(e.t.Context(), fmt.Sprintf("CREATE TABLE %s.%s (%s) AS %s", e.schema, name, strings.Join(e.names(name), ", "), printed.SQL))
	must(e.t, err)
	e.same("FROM " + name)
}

// table has a row for each of the longest column's values, numbered by id. A
// column is given as "name TYPE: value | value", and ends in NULLs.
func (e *engines) table(name string, columns ...string) {
	e.t.Helper()
	names, rows := []string{"id"}, 0
	for _, column := range columns {
		rows = max(rows, strings.Count(column, " | ")+2)
	}
	cells := make([]string, rows)
	for i := range cells {
		cells[i] = strconv.Itoa(i)
	}
	for _, column := range columns {
		head, values, _ := strings.Cut(column, ": ")
		name, typ, _ := strings.Cut(head, " ")
		names = append(names, name)
		for i, v := range append(strings.Split(values, " | "), slices.Repeat([]string{"NULL"}, rows)...)[:rows] {
			cells[i] += ", CAST(" + v + " AS " + typ + ")"
		}
	}
	e.create(name, "FROM (VALUES ("+strings.Join(cells, "), (")+")) AS v("+strings.Join(names, ", ")+")")
}

// onTrino returns the query's rows as a DuckDB query.
func (e *engines) onTrino(plan *dialect.Plan) (string, error) {
	printed, err := plan.PrintAsText(e.options())
	if err != nil {
		return "", err
	}
	names, reads := make([]string, len(printed.Types)), make([]string, len(printed.Types))
	for i, t := range printed.Types {
		names[i] = "c" + strconv.Itoa(i)
		reads[i] = t.FromText("CAST(" + names[i] + " AS VARCHAR)")
	}
	rows := []string{strings.Repeat("NULL, ", len(names)) + "FALSE"}
	err = e.client.Scan(e.t.Context(), printed.SQL, func(row []sql.NullString) error {
		rows = append(rows, sqltext.List(row, func(cell sql.NullString) string {
			if !cell.Valid {
				return "NULL"
			}
			return sqltext.String(cell.String)
		})+", TRUE")
		return nil
	})
	return fmt.Sprintf("SELECT %s FROM (VALUES (%s)) AS v(%s, present) WHERE present", strings.Join(reads, ", "), strings.Join(rows, "), ("), strings.Join(names, ", ")), err
}

// spelled returns a query's rows with each value's type.
func (e *engines) spelled(query string) ([][]string, error) {
	return e.texts("SELECT typeof(COLUMNS(*)) || ' ' || coalesce('=' || replace(CAST(COLUMNS(*) AS VARCHAR), '-nan', 'nan'), 'NULL') FROM (" + query + ")")
}

// results runs a query on both engines. Rows are sorted unless the query orders them itself.
func (e *engines) results(query string) (want, got [][]string, inexact bool, err error) {
	if want, err = e.spelled(query); err != nil {
		return nil, nil, false, fmt.Errorf("on DuckDB: %w", err)
	}
	plan, err := e.plan(query)
	if err != nil {
		return nil, nil, false, err
	}
	rows, err := e.onTrino(plan)
	if err == nil {
		got, err = e.spelled(rows)
	}
	if err == nil && len(got) != len(want) {
		err = fmt.Errorf("DuckDB gives %d rows, and Trino %d", len(want), len(got))
	}
	if !strings.Contains(query[strings.LastIndex(query, ")")+1:], "ORDER BY") {
		slices.SortFunc(want, slices.Compare)
		slices.SortFunc(got, slices.Compare)
	}
	return want, got, plan.Inexact(zone), err
}

func differs(want, got string, inexact bool) bool {
	a, errA := strconv.ParseFloat(strings.TrimPrefix(want, "DOUBLE ="), 64)
	b, errB := strconv.ParseFloat(strings.TrimPrefix(got, "DOUBLE ="), 64)
	return want != got && (!inexact || errA != nil || errB != nil || !(math.Abs(a-b) <= 1e-12*math.Abs(a)))
}

// same checks that each query gives the same rows on both engines.
func (e *engines) same(queries ...string) {
	e.t.Helper()
	for _, query := range queries {
		want, got, inexact, err := e.results(query)
		for i := 0; err == nil && i < len(want); i++ {
			if !slices.EqualFunc(want[i], got[i], func(a, b string) bool { return !differs(a, b, inexact) }) {
				err = fmt.Errorf("\nDuckDB %q\nTrino  %q", want[i], got[i])
			}
		}
		if err != nil {
			e.t.Errorf("%v\nin %s", err, query)
		}
	}
}

// agree checks expressions, separated by semicolons, on each row that key identifies.
func (e *engines) agree(key, from, expressions string) {
	e.t.Helper()
	for some := range slices.Chunk(strings.Split(expressions, ";"), 40) {
		e.agreeOn(key, from, some)
	}
}

func (e *engines) agreeOn(key, from string, expressions []string) {
	e.t.Helper()
	want, got, inexact, err := e.results("SELECT " + key + ", " + strings.Join(expressions, ", ") + " FROM " + from)
	switch half := len(expressions) / 2; {
	case err != nil && half > 0:
		e.agreeOn(key, from, expressions[:half])
		e.agreeOn(key, from, expressions[half:])
		if !e.t.Failed() {
			e.t.Errorf("%s, together: %v", expressions, err)
		}
		return
	case err != nil:
		e.t.Errorf("%s: %v", strings.TrimSpace(expressions[0]), err)
		return
	}
	for i, expression := range expressions {
		shown := 0
		for row := range want {
			if w, g := want[row][i+1], got[row][i+1]; differs(w, g, inexact) && shown < 3 {
				e.t.Errorf("%s for %q: DuckDB %q, Trino %q", strings.TrimSpace(expression), want[row][0], w, g)
				shown++
			}
		}
	}
}

// bothFail checks that neither engine gives a result for any of these expressions.
func (e *engines) bothFail(from, expressions string) {
	e.t.Helper()
	for expression := range strings.SplitSeq(expressions, ";") {
		query := "SELECT " + expression + " FROM " + from
		plan, err := e.plan(query)
		must(e.t, err)
		_, onDuck := e.spelled(query)
		_, onTrino := e.onTrino(plan)
		if onDuck == nil || onTrino == nil || trino.Named(onTrino, "SYNTAX_ERROR") || trino.Named(onTrino, "TYPE_MISMATCH") {
			e.t.Errorf("%s: DuckDB says %v, and Trino %v", expression, onDuck, onTrino)
		}
	}
}

// each repeats expressions with each of these words in the place of "#".
func each(expressions, words string) string {
	return sqltext.Join(strings.Fields(words), ";", func(word string) string { return strings.ReplaceAll(expressions, "#", word) })
}

// typed is a select list that gives Trino's expressions the names and stored types of a table's columns.
func (e *engines) typed(table string, expression func(column int) string) string {
	e.t.Helper()
	plan, err := e.plan("FROM " + table)
	must(e.t, err)
	types, err := plan.Types()
	must(e.t, err)
	items := e.names(table)
	for i, t := range types {
		stored, _ := t.Trino()
		items[i] = fmt.Sprintf("CAST(%s AS %s) AS %s", expression(i), stored, items[i])
	}
	return strings.Join(items, ", ")
}

func (e *engines) names(table string) []string {
	e.t.Helper()
	columns, err := e.conn.Describe(e.t.Context(), "FROM "+table)
	must(e.t, err)
	return sqltext.Qualified("", columns.Names())
}

// copy puts a DuckDB table of plain types on the cluster, its rows as JSON.
func (e *engines) copy(table string) {
	e.t.Helper()
	items := e.typed(table, func(column int) string { return fmt.Sprintf("r[%d]", column+1) })
	parts, err := e.texts("SELECT to_json(list(r))::VARCHAR FROM (SELECT rowid // 3000 AS part, [" + sqltext.List(e.names(table), sqltext.Text) + "] AS r FROM " + table + ") GROUP BY part")
	must(e.t, err)
	statement := "CREATE TABLE " + e.schema + "." + table + " AS"
	for _, part := range parts {
		_, err := e.client.Exec(e.t.Context(), fmt.Sprintf("%s SELECT %s FROM UNNEST(CAST(json_parse(%s) AS array(array(varchar)))) AS t(r)",
			statement, items, sqltext.String(part[0])))
		must(e.t, err)
		statement = "INSERT INTO " + e.schema + "." + table
	}
}
