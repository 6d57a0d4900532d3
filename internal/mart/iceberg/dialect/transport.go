package dialect

import (
	"fmt"
	"strings"

	"tidemark/internal/sqltext"
)

// encode turns a value into text that loses nothing. A nested value is a JSON
// array of its parts' texts. As a key, equal values have equal texts: -0 is 0.
func (p *printer) encode(sql string, t Type, asKey bool) string {
	switch t.class() {
	case floatClass: // Trino's text of a real has too few digits
		if sql = "CAST(" + sql + " AS double)"; asKey {
			sql += " + 0e0"
		}
	case blobClass:
		return "to_hex(" + sql + ")"
	case instantClass:
		sql = wallClock(sql, utc)
	case listClass:
		return "json_format(CAST(" + p.each(sql, func(e string) string { return p.encode(e, t.element(), asKey) }) + " AS json))"
	case structClass:
		return p.fromFields(sql, t, func(fields []value) string {
			return "json_format(CAST(ARRAY[" + sqltext.List(fields, func(f value) string { return p.encode(f.sql, f.typ, asKey) }) + "] AS json))"
		})
	}
	return "CAST(" + sql + " AS varchar)"
}

// FromText is the DuckDB expression that reads a column of Plan.PrintAsText.
func (t Type) FromText(expr string) string {
	switch t.class() {
	case nullClass:
		return "NULL"
	case blobClass:
		return "unhex(" + expr + ")"
	case floatClass:
		expr = "CAST(" + expr + " AS DOUBLE)"
	case dateClass, timestampClass: // Trino signs a year of five digits
		expr = "ltrim(" + expr + ", '+')"
	case instantClass:
		expr = "ltrim(" + expr + ", '+') || '+00'"
	case listClass:
		// The parameter hides that of an enclosing list, which its body does not need.
		return "list_transform(json_extract_string(" + expr + ", '$[*]'), lambda _element: " + t.element().FromText("_element") + ")"
	case structClass:
		fields, pack := make([]string, len(t.Fields)), "row"
		for i, f := range t.Fields {
			if fields[i] = f.Type.FromText(fmt.Sprintf("json_extract_string(%s, '$[%d]')", expr, i)); f.Name != "" {
				fields[i], pack = sqltext.Name(f.Name)+" := "+fields[i], "struct_pack"
			}
		}
		return "CASE WHEN " + expr + " IS NOT NULL THEN " + pack + "(" + strings.Join(fields, ", ") + ") END"
	}
	return "CAST(" + expr + " AS " + t.String() + ")"
}
