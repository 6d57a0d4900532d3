// Package bind turns an entity's SQL into a tree. DuckDB's own parser reads
// the text; this package resolves its names as DuckDB would, and declines
// whatever it cannot be sure of, which is then recomputed as written.
package bind

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"tidemark/internal/mart"
	"tidemark/internal/plan/tree"
	"tidemark/internal/sqltext"
)

// Query is one parsed SELECT.
type Query struct {
	SQL string
	// Err is set where the text is no SELECT that an entity can have.
	Err error
	// Tables are the names that it reads, as written, without those of its own CTEs.
	Tables []string
	// Volatile names what makes its result depend on more than those tables, or is "".
	Volatile string
	// Collates is set where it compares text by other rules than byte for byte.
	Collates bool

	syntax   json.RawMessage
	mentions map[string]int // how often each name stands in a FROM clause
}

var errNoSelect = errors.New("its SQL must be one SELECT statement; in a PIVOT, list the values with IN")

// kept holds a Query for each text of the project, since a cube's are needed at every refresh.
var kept sync.Map

// Parse parses a project's statements. The queries are shared, and must not be changed.
func Parse(ctx context.Context, r mart.Reader, texts ...string) ([]*Query, error) {
	fresh, err := parse(ctx, r, slices.DeleteFunc(slices.Clone(texts), func(text string) bool { _, known := kept.Load(text); return known })...)
	if err != nil {
		return nil, err
	}
	for _, q := range fresh {
		kept.Store(q.SQL, q)
	}
	return tree.Map(texts, func(text string) *Query { q, _ := kept.Load(text); return q.(*Query) }), nil
}

// parse takes one call of DuckDB for all the statements.
func parse(ctx context.Context, r mart.Reader, texts ...string) ([]*Query, error) {
	if len(texts) == 0 {
		return nil, nil
	}
	numbered := make([]string, len(texts))
	for i, text := range texts {
		numbered[i] = fmt.Sprintf("(%d, %s)", i, sqltext.String(text))
	}
	rows, err := mart.Texts(ctx, r, "SELECT CAST(json_serialize_sql(text, skip_null := true) AS VARCHAR) FROM (VALUES "+strings.Join(numbered, ", ")+") AS t(n, text) ORDER BY n")
	if err != nil {
		return nil, err
	}
	queries := make([]*Query, len(texts))
	for i, text := range texts {
		queries[i] = &Query{SQL: text, mentions: map[string]int{}}
		queries[i].Err = queries[i].read([]byte(rows[i][0]))
	}
	return queries, nil
}

func (q *Query) read(serialized []byte) error {
	var parsed struct {
		Error      bool
		Kind       string `json:"error_type"`
		Message    string `json:"error_message"`
		Position   string
		Statements []struct{ Node json.RawMessage }
	}
	if err := json.Unmarshal(serialized, &parsed); err != nil {
		return err
	}
	switch {
	case parsed.Error && parsed.Kind == "parser":
		at, _ := strconv.Atoi(parsed.Position)
		before := string([]rune(q.SQL)[:min(at, len([]rune(q.SQL)))])
		return fmt.Errorf("%s, in line %d of its SQL", parsed.Message, strings.Count(before, "\n")+1)
	case parsed.Error || len(parsed.Statements) != 1:
		return errNoSelect
	}
	q.syntax = parsed.Statements[0].Node
	var untyped any // so that no construct, known to this package or not, can hide a table
	if err := json.Unmarshal(q.syntax, &untyped); err != nil {
		return err
	}
	return q.survey(untyped, nil)
}

// survey notes the tables and functions below a value. ctes are the names in scope.
func (q *Query) survey(value any, ctes []string) (err error) {
	if list, ok := value.([]any); ok {
		for _, item := range list {
			err = errors.Join(err, q.survey(item, ctes))
		}
	}
	node, ok := value.(map[string]any)
	if !ok {
		return err
	}
	with, _ := node["cte_map"].(map[string]any)
	entries, _ := with["map"].([]any)
	for _, entry := range entries {
		cte, _ := entry.(map[string]any)
		err = errors.Join(err, q.survey(cte["value"], ctes))
		ctes = append(slices.Clip(ctes), sqltext.FoldASCII(text(cte, "key")))
	}
	err = errors.Join(err, q.note(node, ctes))
	for _, key := range slices.Sorted(maps.Keys(node)) {
		inScope := ctes
		if recursive := text(node, "cte_name"); recursive != "" && key == "right" {
			inScope = append(slices.Clip(ctes), sqltext.FoldASCII(recursive))
		}
		if key != "cte_map" {
			err = errors.Join(err, q.survey(node[key], inScope))
		}
	}
	return err
}

func text(node map[string]any, key string) string {
	value, _ := node[key].(string)
	return value
}

func (q *Query) note(node map[string]any, ctes []string) error {
	if node["sample"] != nil {
		q.Volatile = "a random sample"
	}
	q.Collates = q.Collates || text(node, "class") == "COLLATE"
	if names, _ := node["column_names"].([]any); len(names) == 1 && clockColumns[strings.ToLower(fmt.Sprint(names[0]))] {
		q.Volatile = fmt.Sprint(names[0])
	}
	if name := strings.ToLower(text(node, "function_name")); name == "query" || name == "query_table" {
		return fmt.Errorf("%s() hides which tables are read; name them in the SQL itself", name)
	} else if arguments, _ := node["arguments"].([]any); name != "" && !deterministic(name, len(arguments)) {
		q.Volatile = name + "()"
	}
	if text(node, "type") != "BASE_TABLE" {
		return nil
	}
	name, schema := text(node, "table_name"), strings.ToLower(text(node, "schema_name"))
	q.mentions[strings.ToLower(name)]++
	if schema != "" && schema != "main" && schema != "recurring" {
		name = schema + "." + name
	}
	isCTE := (schema == "" || schema == "recurring") && slices.Contains(ctes, sqltext.FoldASCII(name))
	if !isCTE && !slices.Contains(q.Tables, name) {
		q.Tables = append(q.Tables, name)
	}
	return nil
}

// Relation is the query as an item of FROM. query() parses its argument by
// itself, so a closing semicolon or comment does no harm.
func (q *Query) Relation() string { return "query(" + sqltext.String(q.SQL) + ")" }
