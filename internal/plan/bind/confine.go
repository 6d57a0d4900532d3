package bind

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/suggest"
)

// Confined SQL may use only what these lists name, besides the deterministic
// functions. DuckDB's own switches cannot help: they bind a whole instance, for good.
var (
	harmlessFunctions = words(`
		now today current_date current_localtime current_localtimestamp get_current_time get_current_timestamp transaction_timestamp
		age ago random uuid uuidv4 uuidv7 gen_random_uuid version bar list_distinct array_distinct list_aggregate list_string_agg
		duckdb_tables duckdb_columns duckdb_views duckdb_indexes duckdb_schemas`)
	readingNodes = words(`SELECT_NODE SET_OPERATION_NODE RECURSIVE_CTE_NODE CTE_NODE`)

	// DuckDB's parser cannot be interrupted, and needs time and memory by the square of such a run.
	// It takes Unicode's spaces, those of no width too, for plain ones.
	deeplyNested = regexp.MustCompile(`(?:(?:[(+~@!]|-[^-]|-/\*(?s:.*?)\*/)(?:[\s\v\p{Z}\p{Cf}]|--.*|/\*(?s:.*?)\*/)*){101}`)
)

// Confine fails unless the text is one SELECT that reads nothing but the mart's
// own tables. DuckDB would take the name of any other for that of a file.
func Confine(ctx context.Context, r mart.Reader, sql string) error {
	q, err := confined(ctx, r, sql)
	if err != nil || len(q.Tables) == 0 {
		return err
	}
	rows, err := mart.Texts(ctx, r, `SELECT lower(CASE schema_name WHEN 'main' THEN '' ELSE schema_name || '.' END || table_name)
		FROM (SELECT database_name, schema_name, table_name FROM duckdb_tables() UNION ALL
			SELECT database_name, schema_name, view_name FROM duckdb_views() WHERE NOT internal OR schema_name = 'information_schema')
		WHERE database_name IN (current_database(), 'system') ORDER BY 1`)
	known := slices.Concat(rows...)
	for _, name := range q.Tables {
		if err == nil && !slices.Contains(known, strings.ToLower(name)) {
			err = fmt.Errorf("the mart has no table %q, and SQL sent to the server cannot read files; %s", name,
				suggest.Hint(name, slices.DeleteFunc(slices.Clone(known), func(known string) bool { return strings.Contains(known, ".") })))
		}
	}
	return err
}

// ConfineCondition fails unless the text is one condition on a row. It may run
// at a source too, so it can hold nothing that another database would split differently.
func ConfineCondition(ctx context.Context, r mart.Reader, condition string) error {
	for _, unsure := range []string{";", "\\", "--", "/*", "#", "$", "`", "@"} {
		if strings.Contains(condition, unsure) {
			return fmt.Errorf("a condition sent to the server cannot hold %s; write it as a column, an operator and a value", unsure)
		}
	}
	// Only a whole expression parses both with brackets and without.
	for _, sql := range []string{"SELECT 1 WHERE " + condition, "SELECT CASE WHEN (" + condition + ") THEN 1 END"} {
		q, err := confined(ctx, r, sql)
		if err != nil {
			return err
		}
		if strings.Count(string(q.syntax), `_NODE"`) > 1 {
			return errors.New("a condition sent to the server cannot hold a subquery")
		}
	}
	return nil
}

func confined(ctx context.Context, r mart.Reader, sql string) (*Query, error) {
	if len(sql) > 256<<10 || deeplyNested.MatchString(sql) {
		return nil, errors.New("SQL sent to the server is limited to 256 KiB, and to 100 brackets or signs in a row; simplify it")
	}
	queries, err := parse(ctx, r, sql)
	if err != nil {
		return nil, err
	}
	q := queries[0]
	if errors.Is(q.Err, errNoSelect) {
		return nil, errors.New("query takes one SELECT statement, and cannot change the mart; in a PIVOT, list the values with IN")
	} else if q.Err != nil {
		return nil, q.Err
	}
	var untyped any
	if err := json.Unmarshal(q.syntax, &untyped); err != nil {
		return nil, err
	}
	return q, onlyReads(untyped)
}

func onlyReads(value any) error {
	var below []any
	switch node := value.(type) {
	case []any:
		below = node
	case map[string]any:
		kind, function, table := text(node, "type"), strings.ToLower(text(node, "function_name")), text(node, "table_name")
		switch {
		case strings.HasSuffix(kind, "_NODE") && !readingNodes[kind]:
			return errors.New("SQL sent to the server can only read")
		case function != "" && (!deterministic(function, 2) && !harmlessFunctions[function] || text(node, "catalog") != ""):
			return fmt.Errorf("SQL sent to the server cannot call %s()", function)
		case node["value"] != nil && strings.Contains(text(node, "key"), "."):
			// Wherever DuckDB did not find such a CTE in scope, it would read the file of that name.
			return fmt.Errorf("SQL sent to the server cannot name a CTE %q; leave out the dot", text(node, "key"))
		case kind == "BASE_TABLE" && (text(node, "catalog_name") != "" || text(node, "schema_name") == "recurring"),
			kind == "SHOW_REF" && table != "" && !strings.EqualFold(strings.Trim(table, `"`), "tables"):
			return fmt.Errorf("SQL sent to the server cannot name %s in this way", table)
		}
		below = slices.Collect(maps.Values(node))
	}
	for _, item := range below {
		if err := onlyReads(item); err != nil {
			return err
		}
	}
	return nil
}
