package iceberg

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/mart/iceberg/dialect"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// Scan implements mart.Reader.
func (m *Mart) Scan(ctx context.Context, query string, visit func(*schema.Batch) error) error {
	return m.read(ctx, query, "", visit)
}

var namesBookkeeping = regexp.MustCompile(`(?i)` + mart.Reserved + `\W+(objects|batches|loads|steps)\b`)

// Spell implements mart.Mart.
func (m *Mart) Spell(ctx context.Context, list, relation string, visit func(*schema.Batch) error) error {
	if namesBookkeeping.MatchString(relation) {
		if err := m.show(ctx, mart.RecordFilter{}); err != nil {
			return err
		}
	}
	return m.read(ctx, "SELECT * FROM "+relation, list, visit)
}

func (m *Mart) read(ctx context.Context, query, list string, visit func(*schema.Batch) error) error {
	s, err := m.snapshot(ctx)
	if err != nil {
		return err
	}
	defer s.Discard()
	return s.spell(ctx, query, list, visit)
}

func (w *workspace) Scan(ctx context.Context, query string, visit func(*schema.Batch) error) error {
	return w.fail(w.spell(ctx, query, "", visit))
}

// spell streams a query's rows or, given a select list, that list of them.
func (w *workspace) spell(ctx context.Context, text, list string, visit func(*schema.Batch) error) error {
	q, err := w.plan(ctx, text)
	if err != nil {
		return err
	}
	listed := func(query string) string {
		if list == "" {
			return query
		}
		return "SELECT " + list + " FROM " + sqltext.Enclosed(query)
	}
	if len(q.remote) == 0 {
		return w.near.Scan(ctx, listed(text), visit)
	}
	if list != "" { // the query is a user's
		if err := w.mart.exact(q.Plan); err != nil {
			return err
		}
	}
	return w.mart.persist(ctx, func() error {
		printed, err := w.print(ctx, q, q.PrintAsText)
		if err != nil {
			return err
		}
		return w.mart.stream(ctx, printed, func(page string) error { return w.mart.local.Scan(ctx, listed(page), visit) })
	})
}

// A page of a result ends at so many rows or bytes.
const (
	pageRows  = 16 * schema.BatchRows
	pageBytes = 16 << 20
)

// stream runs a query whose columns are text. It hands on each page of rows as a SELECT in DuckDB that gives them their types back.
func (m *Mart) stream(ctx context.Context, printed dialect.Query, visit func(page string) error) (err error) {
	columns, typed := make(schema.Columns, len(printed.Types)), make([]string, len(printed.Types))
	for i, t := range printed.Types {
		columns[i] = schema.Column{Name: fmt.Sprint("c", i), Type: schema.Of(schema.Text)}
		typed[i] = t.FromText(columns[i].Name) + " AS " + columns[i].Name
	}
	var page *buffer
	started, batch := false, schema.NewBatch(columns)
	turnPage := func() error {
		full := page
		page, started = nil, true
		defer full.Drop()
		if err := errors.Join(full.Write(batch), full.Close()); err != nil {
			return err
		}
		return visit("SELECT " + strings.Join(typed, ", ") + " FROM " + full.Name())
	}
	err = m.client.Scan(ctx, printed.SQL, func(cells []sql.NullString) (err error) {
		if page == nil {
			if page, err = m.newBuffer(ctx, columns); err != nil {
				return err
			}
		}
		for i, cell := range cells {
			if cell.Valid {
				batch.Vectors[i].AppendBytes([]byte(cell.String))
			} else {
				batch.Vectors[i].AppendNull()
			}
		}
		if batch.EndRow() {
			err = page.Write(batch)
		}
		if err == nil && (page.rows >= pageRows || page.bytes >= pageBytes) {
			err = turnPage()
		}
		return err
	})
	if page != nil && err == nil {
		err = turnPage()
	} else if page != nil {
		_ = page.Close() // the read has failed already
		page.Drop()
	}
	if err != nil && started {
		return begun{err}
	}
	return err
}
