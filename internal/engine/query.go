package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/plan/bind"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// QueryRequest asks for the rows of one SELECT.
type QueryRequest struct {
	SQL string `json:"sql"`
	// NestedAsJSON spells lists, structs and maps as JSON, and gives them that type.
	NestedAsJSON bool `json:"nested_as_json,omitempty"`
}

// Cell is a value as the mart spells it, which loses nothing.
type Cell struct {
	Text string
	Null bool
}

// JSON spells the cell as a JSON value. A number keeps all its digits; NaN and infinity, which JSON lacks, are strings.
func (c Cell) JSON(t schema.Type) string {
	if c.Null {
		return "null"
	}
	if bare := t.IsExactNumber() || t.IsFloat() || t == schema.Of(schema.Bool) || t == schema.Of(schema.JSON); bare && json.Valid([]byte(c.Text)) {
		return c.Text
	}
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(c.Text) // a string always encodes
	return strings.TrimSuffix(quoted.String(), "\n")
}

// Rows receives a result: its columns, then each row. A row is valid during the call only.
type Rows interface {
	// Levels comes first for a cube, and tells how many of the leading columns are levels.
	Levels(count int)
	Columns(schema.Columns) error
	Row([]Cell) error
}

// Query reads the mart. It takes nothing but a SELECT, and either opens the mart only for reading or is confined.
func (e *Engine) Query(ctx context.Context, r QueryRequest, to Rows) error {
	return e.withMart(ctx, reading, func(m mart.Mart) error {
		if e.confined {
			if err := bind.Confine(ctx, m, r.SQL); err != nil {
				return err
			}
		}
		// query() parses its argument by itself, so no text can break out of it.
		err := streamRows(ctx, m, "query("+sqltext.String(r.SQL)+")", nil, r.NestedAsJSON, to)
		if err != nil && strings.Contains(err.Error(), "Expected a single SELECT statement") {
			return errors.New("query takes one SELECT statement, and cannot change the mart")
		}
		return err
	})
}

// streamRows hands on the rows of a relation as text. Its columns are looked up where they are nil.
func streamRows(ctx context.Context, m mart.Mart, relation string, columns schema.Columns, nestedAsJSON bool, to Rows) (err error) {
	if columns == nil {
		if columns, err = m.Describe(ctx, "SELECT * FROM "+relation); err != nil {
			return err
		}
	}
	list := make([]string, len(columns))
	for i, c := range columns {
		value := fmt.Sprint("#", i+1)
		if nestedAsJSON && c.Type.IsNested() {
			value, columns[i].Type = "to_json("+value+")", schema.Of(schema.JSON)
		}
		list[i] = sqltext.Text(value)
		if t := columns[i].Type; t.Kind == schema.Decimal && t.Dims == 0 && t.Scale == t.Precision { // DuckDB spells these .5, which is no JSON number
			list[i] = "replace(" + list[i] + ", '.', '0.')"
		}
	}
	if err := to.Columns(columns); err != nil {
		return err
	}
	cells := make([]Cell, len(columns))
	texts := make([]string, len(columns))
	return m.Spell(ctx, strings.Join(list, ", "), relation, func(b *schema.Batch) error {
		for i := range texts {
			texts[i] = string(b.Vectors[i].Data)
		}
		for row := range b.Rows {
			for i := range cells {
				start, end := b.Vectors[i].Span(row)
				cells[i] = Cell{Text: texts[i][start:end], Null: b.Vectors[i].IsNull(row)}
			}
			if err := to.Row(cells); err != nil {
				return err
			}
		}
		return nil
	})
}
