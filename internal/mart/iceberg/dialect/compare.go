package dialect

import (
	"slices"
	"strconv"
	"strings"

	"tidemark/internal/sqltext"
)

const (
	equal       = "COMPARE_EQUAL"
	notDistinct = "COMPARE_NOT_DISTINCT_FROM"
	lessThan    = "COMPARE_LESSTHAN"
	atMost      = "COMPARE_LESSTHANOREQUALTO"
)

// comparisons has the plain form of each, and that for floats: in DuckDB, NaN
// equals itself and exceeds every number.
var comparisons = map[string]struct{ plain, floats string }{
	equal:                          {"($1 = $2)", "($1 = $2 OR is_nan($1) AND is_nan($2))"},
	"COMPARE_NOTEQUAL":             {"($1 <> $2)", "($1 <> $2 AND NOT (is_nan($1) AND is_nan($2)))"},
	lessThan:                       {"($1 < $2)", "($1 < $2 OR is_nan($2) AND NOT is_nan($1))"},
	"COMPARE_GREATERTHAN":          {"($1 > $2)", "($1 > $2 OR is_nan($1) AND NOT is_nan($2))"},
	atMost:                         {"($1 <= $2)", "($1 <= $2 OR is_nan($2) AND $1 IS NOT NULL)"},
	"COMPARE_GREATERTHANOREQUALTO": {"($1 >= $2)", "($1 >= $2 OR is_nan($1) AND $2 IS NOT NULL)"},
	notDistinct:                    {"($1 IS NOT DISTINCT FROM $2)", "($1 IS NOT DISTINCT FROM $2)"},
	"COMPARE_DISTINCT_FROM":        {"($1 IS DISTINCT FROM $2)", "($1 IS DISTINCT FROM $2)"},
}

func (p *printer) compare(comparison string, a, b value) string {
	forms, ok := comparisons[comparison]
	template := forms.plain
	switch {
	case !ok:
		return p.refuse("the comparison %s", words(comparison))
	case comparison == notDistinct || comparison == "COMPARE_DISTINCT_FROM":
		p.matchable(a, b)
	case comparison != equal && comparison != "COMPARE_NOTEQUAL":
		a, b = p.ranked(a), p.ranked(b)
	default:
		if p.matchable(a, b); a.typ.is(listClass, structClass) { // NULLs within are equal
			template = "IF($1 IS NOT NULL AND $2 IS NOT NULL, ($1 IS NOT DISTINCT FROM $2) = " + strconv.FormatBool(comparison == equal) + ")"
		}
	}
	if a.typ.is(floatClass) { // the sums keep Iceberg from skipping files by bounds that tell -0 from 0
		template = strings.Replace(strings.Replace(forms.floats, "$1", "$1 + 0e0", 1), "$2", "$2 + 0e0", 1)
	}
	return p.fill(template, a.sql, b.sql)
}

func (p *printer) in(args []value) string {
	needle := args[0]
	if !needle.typ.is(floatClass, listClass, structClass) {
		p.groupable(needle)
		return "(" + needle.sql + " IN (" + sqltext.List(args[1:], func(v value) string { return v.sql }) + "))"
	}
	return p.let(needle.sql, func(sql string) string {
		needle.sql = sql
		return chain("OR", mapped(args[1:], func(v value) string { return p.compare(equal, needle, v) }))
	})
}

func (p *printer) between(e *expression, args []value) string {
	comparison := map[bool]string{false: lessThan, true: atMost}
	return p.let(args[0].sql, func(sql string) string {
		x := value{sql: sql, typ: args[0].typ}
		return "(" + p.compare(comparison[e.Data.LowerInclusive], args[1], x) + " AND " + p.compare(comparison[e.Data.UpperInclusive], x, args[2]) + ")"
	})
}

// groupable checks that values are the same in Trino just where they are in
// DuckDB. '1 day' and '24 hours' are not, but the planner tells them apart anyway.
func (p *printer) groupable(values ...value) {
	for _, v := range values {
		if p.stored(v.typ); v.typ.holds(intervalClass) {
			p.refuseUsers("comparing or grouping values of type %s", v.typ)
		}
	}
}

// matchable checks that two values can be tested for equality.
func (p *printer) matchable(a, b value) {
	p.groupable(a, b)
	if a.unsteady == recomputed && b.unsteady == recomputed {
		p.refuseUsers("matching sums or averages of floats between two uses of one subquery, which Trino computes twice (cast to DECIMAL before summing)")
	}
}

// zeros has a value of each stored type, to stand in for NULL.
var zeros = map[class]string{
	boolClass: "false", intClass: "0", nullClass: "0", decimalClass: "0", floatClass: "0", blobClass: "X''",
	uuidClass: "'00000000-0000-0000-0000-000000000000'", dateClass: "'1970-01-01'", timeClass: "'00:00:00'",
	timestampClass: "'1970-01-01 00:00:00'", instantClass: "'1970-01-01 00:00:00 UTC'",
}

// joinKeys returns expressions that are all equal, by Trino's =, just where DuckDB's values are.
func (p *printer) joinKeys(v value, nullsMatch bool) []string {
	if v.typ.is(listClass, structClass) {
		v = value{sql: p.encode(v.sql, v.typ, true), typ: varcharType}
	}
	zero := "''"
	if z, ok := zeros[v.typ.class()]; ok {
		zero = p.as(z, v.typ)
	}
	switch isFloat := v.typ.is(floatClass); {
	case isFloat && nullsMatch:
		return []string{p.fill("IF(NOT is_nan($1), $1 + $2, $2)", v.sql, zero), p.fill("CASE is_nan($1) WHEN true THEN 1 WHEN false THEN 2 ELSE 0 END", v.sql)}
	case isFloat:
		return []string{p.fill("IF(is_nan($1), $2, $1 + $2)", v.sql, zero), "is_nan(" + v.sql + ")"}
	case nullsMatch:
		return []string{"coalesce(" + v.sql + ", " + zero + ")", "(" + v.sql + " IS NULL)"}
	}
	return []string{v.sql}
}

// ranked returns a value that Trino orders as DuckDB does the given one, NaN aside.
func (p *printer) ranked(v value) value {
	switch p.stored(v.typ); v.typ.class() {
	case enumClass:
		return value{sql: "array_position(ARRAY[" + sqltext.List(v.typ.Values, sqltext.String) + "], " + v.sql + ")", typ: bigintType}
	case intervalClass, spelledClass, listClass, structClass:
		if v.typ.ID != "TIMESTAMP_NS" { // whose spellings are in order
			p.refuse("ordering values of type %s", v.typ)
		}
	}
	return v
}

func (p *printer) sortKeys(orders []ordering, scope []value) []sortKey {
	var keys []sortKey
	for _, o := range orders {
		direction := " " + o.NullOrder
		if o.Type == "DESCENDING" {
			direction = " DESC" + direction
		}
		switch v := p.expression(o.Expression, scope); {
		case v.constant != nil:
		case v.typ.is(floatClass): // Trino puts NaN beside NULL, and -0 before 0
			keys = append(keys, sortKey{"is_nan(" + v.sql + ")", direction}, sortKey{"(" + v.sql + " + 0e0)", direction})
		case !p.Strict && v.typ.is(intervalClass, spelledClass, listClass, structClass): // any fixed order will do for the planner
			p.inexact = true
			keys = append(keys, sortKey{p.encode(v.sql, v.typ, true), direction})
		default:
			keys = append(keys, sortKey{p.ranked(v).sql, direction})
		}
	}
	return keys
}

// extreme prints greatest or least, which skip NULLs.
func (p *printer) extreme(name string, args []value) string {
	if len(args) == 1 {
		return args[0].sql
	}
	half := len(args) / 2
	t := args[0].typ
	return p.let(p.extreme(name, args[:half]), func(a string) string {
		return p.let(p.extreme(name, args[half:]), func(b string) string {
			pair := []value{{sql: a, typ: t}, {sql: b, typ: t}}
			if name == "least" {
				slices.Reverse(pair)
			}
			return "IF(" + a + " IS NULL OR " + p.compare(lessThan, pair[0], pair[1]) + ", " + b + ", " + a + ")"
		})
	})
}
