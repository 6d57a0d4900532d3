package dialect

import (
	"strings"

	"tidemark/internal/sqltext"
)

// spell turns a value into text as DuckDB's cast does.
func (p *printer) spell(v value) string {
	switch t := v.typ; t.class() {
	case textClass, enumClass, intervalClass, spelledClass:
		return v.sql
	case boolClass, intClass, uuidClass, nullClass:
		return "CAST(" + v.sql + " AS varchar)"
	case decimalClass:
		if t.Scale > 0 && t.Scale == t.Precision {
			return "replace(CAST(" + v.sql + " AS varchar), '0.', '.')"
		}
		return "CAST(" + v.sql + " AS varchar)"
	case floatClass:
		return p.spellFloat(v)
	case blobClass:
		return `regexp_replace(to_hex(` + v.sql + `), '(..)', b -> IF(b[1] BETWEEN '20' AND '7E' AND b[1] NOT IN ('22', '27', '5C'), from_utf8(from_hex(b[1])), '\x' || b[1]))`
	case dateClass:
		return p.fill(dateText, v.sql)
	case timeClass:
		return withoutZeros("CAST(" + v.sql + " AS varchar)")
	case timestampClass:
		return p.spellTimestamp(v.sql)
	case instantClass:
		return p.let(v.sql, func(x string) string {
			return "(" + p.spellTimestamp(wallClock(x, p.zone())) + " || " + p.fill(offsetText, p.offset(x, p.zone())) + ")"
		})
	case listClass:
		return "('[' || array_join(" + p.each(v.sql, func(e string) string { return p.spellPart(value{sql: e, typ: t.element()}) }) + ", ', ') || ']')"
	case structClass:
		return p.spellStruct(v)
	}
	return ""
}

const (
	dateText = "IF(year($1) BETWEEN 1 AND 9999, CAST($1 AS varchar), " +
		"IF($1 IS NOT NULL, format('%04d-%02d-%02d%s', IF(year($1) < 1, 1 - year($1), year($1)), month($1), day($1), IF(year($1) < 1, ' (BC)', ''))))"
	// offsetText spells seconds east of Greenwich.
	offsetText = "(IF($1 < 0, '-', '+') || format('%02d', abs($1) / 3600) || IF($1 / 60 % 60 = 0, '', format(':%02d', abs($1) / 60 % 60)))"
)

// withoutZeros drops the zeros that end a fraction, and then a bare point.
func withoutZeros(text string) string { return "rtrim(rtrim(" + text + ", '0'), '.')" }

func (p *printer) spellTimestamp(sql string) string {
	return p.let(sql, func(x string) string {
		return "(" + p.fill(dateText, "CAST("+x+" AS date)") + " || " + withoutZeros("substr(CAST("+x+" AS varchar), -16)") + ")"
	})
}

// spellFloat rearranges Java's digits, which tell all numbers apart but are not always the fewest that do.
func (p *printer) spellFloat(v value) string {
	p.refuseUsers("the cast from %s to VARCHAR (cast to a DECIMAL first)", v.typ)
	p.inexact = true
	return p.let(v.sql, func(x string) string {
		scientific := p.as("CAST("+x+" AS double)", varcharType)
		if v.typ.ID == "FLOAT" {
			scientific = "CAST(CAST(json_format(CAST(" + x + " AS json)) AS double) AS varchar)"
		}
		finite := p.let(scientific, func(s string) string {
			return p.fill("CASE WHEN $2 < -4 OR $2 > 15 THEN substr($1, 1, 1) || IF(length($1) > 1, '.', '') || substr($1, 2) || format('e%+03d', $2)"+
				" WHEN $2 < 0 THEN rpad('0.', 1 - $2, '0') || $1"+
				" WHEN length($1) > $2 + 1 THEN substr($1, 1, $2 + 1) || '.' || substr($1, $2 + 2) ELSE rpad($1, $2 + 1, '0') || '.0' END",
				"rtrim(translate(split_part("+s+", 'E', 1), '-.', ''), '0')", "CAST(split_part("+s+", 'E', 2) AS integer)")
		})
		return p.fill("IF(is_nan($1), 'nan', IF("+signBit+", '-', '') || CASE WHEN is_infinite($1) THEN 'inf' WHEN $1 = 0 THEN '0.0' WHEN $1 <> 0 THEN $2 END)", x, finite)
	})
}

// spellPart spells a value within a list or struct, in quotes where it could be misread.
func (p *printer) spellPart(v value) string {
	text := p.spell(v)
	if !v.typ.is(listClass, structClass, boolClass, intClass, decimalClass, floatClass) && v.typ.ID != "JSON" {
		text = p.fill(`IF(regexp_like($1, '\A\z|\A[ \t-\r]|[ \t-\r]\z|\A[nN][uU][lL][lL]\z|[\[\]{}(),:=''"\\]'), `+
			`'''' || replace(replace($1, '\', '\\'), '''', '\''') || '''', $1)`, text)
	}
	return "coalesce(" + text + ", 'NULL')"
}

var escapeKey = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

func (p *printer) spellStruct(v value) string {
	return p.fromFields(v.sql, v.typ, func(fields []value) string {
		parts, open, end := mapped(fields, p.spellPart), "'('", "')'"
		if len(parts) == 1 {
			end = "',)'"
		}
		for i, f := range v.typ.Fields {
			if v.typ.ID == "STRUCT" {
				parts[i], open, end = sqltext.String("'"+escapeKey.Replace(f.Name)+"': ")+" || "+parts[i], "'{'", "'}'"
			}
		}
		return "(" + open + " || " + joined("', '", parts) + " || " + end + ")"
	})
}

// joined concatenates the texts that are not NULL. Unlike Trino's concat_ws, it takes any number.
func joined(separator string, texts []string) string {
	return "array_join(ARRAY[" + strings.Join(texts, ", ") + "], " + separator + ")"
}
