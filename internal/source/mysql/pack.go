package mysql

import (
	"database/sql/driver"
	"errors"
	"slices"

	"tidemark/internal/source/sqlread"
	"tidemark/internal/sqltext"
)

// A packed value is at most 68 bytes, and max_allowed_packet, beyond which the server gives NULL, at least 1,024.
const maxPacked = 15

var errPacked = errors.New("the server garbled the numbers and times of a row")

// packs reports whether the server prints the column in the same way within a string, never empty and with no comma.
func (c *column) packs() bool {
	return (c.natural.IsExactNumber() || c.natural.IsMoment()) && c.Expr == c.sql()
}

// pack has the server join a row's numbers and times with commas. The driver
// allocates for each value, which would otherwise add a tenth to a first load.
func (t *table) pack(columns []sqlread.Column, add sqlread.Visitor) ([]sqlread.Column, sqlread.Visitor) {
	var packed, apart []int
	for i, c := range columns {
		if t.columns[t.Shape.Columns.Index(c.Name)].packs() {
			packed = append(packed, i)
		} else {
			apart = append(apart, i)
		}
	}
	if len(packed) < 2 {
		return columns, add
	}
	var selected []sqlread.Column
	for _, i := range apart {
		selected = append(selected, columns[i])
	}
	groups := slices.Collect(slices.Chunk(packed, maxPacked))
	for _, group := range groups {
		values := sqltext.List(group, func(i int) string { return "IFNULL(" + columns[i].Expr + ", '')" })
		selected = append(selected, sqlread.Column{Expr: "CONCAT_WS(',', " + values + ")"})
	}
	row, texts := make([]driver.Value, len(columns)), make([][]byte, len(columns))
	return selected, func(got []driver.Value) error {
		for at, i := range apart {
			row[i] = got[at]
		}
		for at, group := range groups {
			text, start := sqlread.Text(nil, got[len(apart)+at]), 0
			for _, i := range group {
				end := start
				for end < len(text) && text[end] != ',' {
					end++
				}
				if row[i] = nil; end > start {
					texts[i], row[i] = text[start:end], &texts[i]
				}
				start = end + 1
			}
			if start != len(text)+1 || text == nil {
				return errPacked
			}
		}
		return add(row)
	}
}
