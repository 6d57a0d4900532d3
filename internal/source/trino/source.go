// Package trino reads a catalog of a Trino cluster. Trino has no snapshot that
// spans statements, and shows neither keys nor open transactions.
// docs/trino-source.md describes what follows from that.
package trino

import (
	"context"
	"errors"
	"slices"
	"time"

	"tidemark/internal/project"
	"tidemark/internal/source"
	"tidemark/internal/source/sqlread"
	"tidemark/internal/sqltext"
	"tidemark/internal/trino"
)

// longestOption is the user's bound on how long after taking its cursor a write can show.
const longestOption = "longest_transaction"

// catalog is a source.Source.
type catalog struct {
	address trino.Address
	bounded bool // whether the URL gives longest
	longest time.Duration
}

// New returns the source at a URL, without connecting. Files that it names are relative to dir.
func New(url, dir string) (source.Source, error) {
	address, err := trino.Parse(url, dir, longestOption)
	if err != nil {
		return nil, err
	}
	if address.Catalog == "" {
		return nil, errors.New("the Trino URL names no catalog; write trino://user@host:8080/catalog, or …/catalog/schema")
	}
	c := &catalog{address: address, bounded: address.Options.Has(longestOption)}
	if c.bounded {
		if c.longest, err = time.ParseDuration(address.Options.Get(longestOption)); err != nil || c.longest < 0 {
			return nil, errors.New("the URL's option " + longestOption + " must be a span such as 30m or 2h")
		}
	}
	return c, nil
}

// systemSchemas are those of the databases behind Trino that their connectors do not hide.
var systemSchemas = []string{"information_schema", "pg_catalog", "sys", "system", "performance_schema"}

// Discover proposes the tables and views that the user may see: in the URL's schema, or else in all.
func (c *catalog) Discover(ctx context.Context) ([]project.Table, error) {
	s, err := c.connect(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return s.list(ctx, c.address.Schema)
}

func (s session) list(ctx context.Context, schema string) (tables []project.Table, err error) {
	condition := ""
	if schema != "" {
		condition = "table_schema = lower(" + sqltext.String(schema) + ")"
	}
	rows, err := sqlread.All(ctx, s, "SELECT table_schema, table_name FROM information_schema.tables"+sqltext.Where(condition)+" ORDER BY 1, 2")
	for _, row := range rows {
		if table := (project.Table{Name: row[1], Relation: row[1]}); schema != "" {
			tables = append(tables, table)
		} else if table.Schema = row[0]; !slices.Contains(systemSchemas, row[0]) {
			tables = append(tables, table)
		}
	}
	return tables, err
}
