package postgres

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"tidemark/internal/schema"
)

// misfitError is a value that its column's type in the mart cannot hold.
type misfitError struct {
	column     column
	row, value string
	cause      error
}

func (e *misfitError) Error() string {
	remedy := "VARCHAR"
	if dims, ok := errors.AsType[dimensionsError](e.cause); ok {
		deeper := e.column.Type
		deeper.Dims = int(dims)
		remedy = fmt.Sprintf("%q if every row has as many, or else VARCHAR", deeper)
	} else if e.column.wire.kind == schema.Decimal && e.column.Type.Dims == 0 {
		remedy = "VARCHAR to keep every digit or DOUBLE to round"
	}
	return fmt.Sprintf("column %q, in the row with %s: the value %s %v %s; give the column another type under `types`, such as %s",
		e.column.Name, e.row, e.value, e.cause, e.column.Type, remedy)
}

func (e *misfitError) Unwrap() error { return e.cause }

// identifies reports whether a column helps to name a row: the key does, or else the first few.
func (t *table) identifies(position int, c column) bool {
	return slices.Contains(t.key, c.Name) || len(t.key) == 0 && position < 3
}

func (s *stream) misfit(row []byte, at int, value string, cause error) error {
	var names []string
	for i, c := range s.columns {
		var field []byte
		if field, row = nextField(row); s.read.identifies(i, c) {
			names = append(names, c.Name+" = "+c.show(field))
		}
	}
	return &misfitError{column: s.columns[at], row: strings.Join(names, ", "), value: value, cause: cause}
}

// show spells a value in binary format for a message.
func (c column) show(field []byte) string {
	switch {
	case field == nil:
		return "NULL"
	case c.Type.Dims > 0:
		return "{…}"
	case c.wire.kind == schema.Text || c.wire.kind == schema.JSON:
		return shortened(fmt.Sprintf("%q", field))
	}
	types := pgtype.NewMap()
	if t, ok := types.TypeForName(c.wire.name); ok {
		if value, err := t.Codec.DecodeDatabaseSQLValue(types, t.OID, pgtype.BinaryFormatCode, field); err == nil {
			return shortened(fmt.Sprint(value))
		}
	}
	return shortened(fmt.Sprintf(`\x%x`, field))
}

func shortened(text string) string {
	if short := fmt.Sprintf("%.80s", text); short != text {
		return short + "…"
	}
	return text
}

// blameTypes points to `types` where the server refuses a conversion that it asked for.
func (t *table) blameTypes(err error) error {
	var declared []string
	for _, c := range t.columns {
		if c.declared && c.Type.Kind != schema.Text {
			declared = append(declared, fmt.Sprintf("%q (%s)", c.Name, c.Type))
		}
	}
	if declared == nil || !hasCode(err, classBadData) && !hasCode(err, codeCannotCast) {
		return err
	}
	return fmt.Errorf("%w; correct the value at the source, or what `types` says of the column %s", err, strings.Join(declared, " or "))
}
