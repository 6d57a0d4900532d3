package dialect

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"tidemark/internal/sqltext"
)

// cast converts as DuckDB's CAST does or, with try, its TRY_CAST.
func (p *printer) cast(v value, to Type, try bool) value {
	from := v.typ
	switch {
	case from.equal(to):
		return v
	case v.isNull():
		return p.null(to)
	case from.is(nullClass): // the type of error(), which must still be computed
		return value{sql: "IF(" + v.sql + " IS NULL, " + p.null(to).sql + ", " + failure("'not NULL'") + ")", typ: to}
	case from.ID == "VARCHAR" && to.is(intervalClass):
		return p.readInterval(v)
	}
	if text, ok := v.text(); ok && from.is(intClass, decimalClass) {
		n, _ := new(big.Rat).SetString(text)
		if to.is(intClass, decimalClass) && to.Scale >= from.Scale && to.admits(n) {
			return p.number(n, to)
		}
		if to.is(floatClass) && n.IsInt() && len(text) < 8 {
			return value{sql: strings.ToUpper(p.stored(to)) + " " + sqltext.String(text), typ: to, constant: v.constant}
		}
	}
	sql := p.convert(v, to, try)
	if sql == "" {
		sql = p.refuse("the cast from %s to %s", from, to)
	}
	return value{sql: sql, typ: to}
}

func (t Type) admits(n *big.Rat) bool {
	low, high := t.bounds()
	return n.Cmp(low) >= 0 && n.Cmp(high) <= 0
}

// convert returns "" for a cast that it does not know.
func (p *printer) convert(v value, to Type, try bool) string {
	attempt := func(sql string) string {
		if try && sql != "" {
			return "TRY(" + sql + ")"
		}
		return sql
	}
	switch from := v.typ; {
	case to.ID == "VARCHAR":
		return p.spell(v)
	case from.ID == "VARCHAR", from.is(enumClass) && to.is(enumClass):
		return p.read(v, to, try)
	case from.is(intClass, decimalClass, floatClass) && to.is(boolClass):
		return "(" + v.sql + " <> 0)"
	case from.is(boolClass) && to.is(intClass, decimalClass, floatClass):
		return attempt(p.as("CAST("+v.sql+" AS integer)", to))
	case from.is(intClass, decimalClass) && to.is(intClass, decimalClass):
		if low, high := from.bounds(); !to.admits(low) || !to.admits(high) {
			return attempt(p.checked(p.as(v.sql, to), to))
		}
		if p.stored(from) == p.stored(to) {
			return v.sql
		}
		return p.as(v.sql, to)
	case from.is(intClass, decimalClass) && to.is(floatClass):
		return p.toFloat(v, to)
	case from.is(floatClass) && to.is(intClass, decimalClass, floatClass):
		return attempt(p.fromFloat(v, to))
	case from.is(listClass) && to.is(listClass):
		return p.as(p.each(v.sql, func(e string) string { return p.cast(value{sql: e, typ: from.element()}, to.element(), try).sql }), to)
	case from.is(structClass) && to.is(structClass):
		return p.convertStruct(v, to, try)
	}
	return p.convertMoment(v, to)
}

// checked fails for a number of the stored type that the DuckDB type does not have.
func (p *printer) checked(sql string, t Type) string {
	if !slices.Contains([]string{"TINYINT", "SMALLINT", "UTINYINT", "USMALLINT", "UINTEGER", "UBIGINT"}, t.ID) {
		return sql
	}
	low, high := t.bounds()
	return p.fill("IF($1 NOT BETWEEN $2 AND $3, "+failure("'a value is out of range for "+t.ID+"'")+", $1)", sql, p.number(low, t).sql, p.number(high, t).sql)
}

const twoTo64 = "DECIMAL '18446744073709551616'"

func (p *printer) toFloat(v value, to Type) string {
	// Trino rounds a decimal correctly only where it has few digits, but text always.
	parsed := func(sql string) string { return p.as("CAST("+sql+" AS varchar)", to) }
	switch from := v.typ; {
	case from.is(intClass), from.ID == "DECIMAL" && from.Precision <= 15 && to.ID == "DOUBLE":
		return p.as(v.sql, to)
	case from.ID == "HUGEINT" || from.Precision > 18 && from.Scale == 0:
		// DuckDB converts the two halves of 128 bits, and adds them.
		low := "mod(mod($1, " + twoTo64 + ") + " + twoTo64 + ", " + twoTo64 + ")"
		return p.as(p.fill("CASE WHEN abs($1) < 9007199254740992 THEN CAST(CAST($1 AS bigint) AS double)"+
			" WHEN $1 < 0 AND $1 >= -"+twoTo64+" THEN -CAST(CAST(-$1 - 1 AS varchar) AS double) - 1"+
			" ELSE CAST(CAST("+low+" AS varchar) AS double) + CAST(CAST(($1 - "+low+") / "+twoTo64+" AS bigint) AS double) * 18446744073709551616e0 END", v.sql), to)
	}
	return parsed(v.sql)
}

func (p *printer) fromFloat(v value, to Type) string {
	x := p.as(v.sql, doubleType)
	switch to.ID {
	case "DOUBLE":
		return x
	case "FLOAT":
		return p.fill("IF(is_finite($1) AND is_infinite(CAST($1 AS real)), "+failure("'a value is out of range for FLOAT'")+", CAST($1 AS real))", x)
	case "DECIMAL":
		whole := p.wholeNumber(p.fill(roundHalfAway, fmt.Sprintf("(%s * 1e%d)", x, to.Scale)), hugeintType)
		return p.as(whole+" * "+decimalUnit(to.Scale), to)
	}
	return p.checked(p.as(p.wholeNumber(p.fill(roundHalfEven, x), to), to), to)
}

// decimalUnit is the least positive decimal of a scale.
func decimalUnit(scale int) string {
	if scale == 0 {
		return "DECIMAL '1'"
	}
	return "DECIMAL '." + strings.Repeat("0", scale-1) + "1'"
}

// wholeNumber converts a double that has no fraction. Trino's own cast to a
// decimal would keep only the digits that it prints.
func (p *printer) wholeNumber(sql string, to Type) string {
	tooLarge := failure("'a number is out of range for its new type'")
	if to.is(intClass) {
		return p.fill("IF($1 < -9223372036854775808e0 OR $1 >= 9223372036854775808e0 OR is_nan($1), "+tooLarge+", CAST($1 AS bigint))", sql)
	}
	return p.fill("CASE WHEN abs($1) < 9e18 THEN CAST(CAST($1 AS bigint) AS decimal(38,0)) WHEN abs($1) > 1e38 OR is_nan($1) THEN "+tooLarge+
		" ELSE CAST(truncate($1 / 18446744073709551616e0) AS bigint) * "+twoTo64+
		" + CAST(mod($1, 18446744073709551616e0) / 4 AS bigint) * DECIMAL '4' END", sql)
}

// convertStruct matches fields by name where both types have names.
func (p *printer) convertStruct(v value, to Type, try bool) string {
	return p.fromFields(v.sql, v.typ, func(fields []value) string {
		converted := make([]value, len(to.Fields))
		for i, f := range to.Fields {
			source := i
			if v.typ.ID == "STRUCT" && to.ID == "STRUCT" {
				source = v.typ.field(f.Name)
			}
			if converted[i] = p.null(f.Type); source >= 0 && source < len(fields) {
				converted[i] = p.cast(fields[source], f.Type, try)
			}
		}
		return p.construct(to, converted)
	})
}

func (p *printer) convertMoment(v value, to Type) string {
	switch from := v.typ; {
	case from.is(timestampClass, instantClass) && to.is(timeClass): // Trino's cast is a second off before 1970
		return p.as("substr(CAST("+p.local(v)+" AS varchar), -15)", to)
	case v.isMoment() && to.is(timestampClass, dateClass):
		return p.as(p.local(v), to)
	case from.is(dateClass, timestampClass) && to.is(instantClass):
		return p.instant(p.local(v), p.zone())
	}
	return ""
}
