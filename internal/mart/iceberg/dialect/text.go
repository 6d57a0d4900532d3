package dialect

import (
	"slices"
	"strings"
	"unicode"

	"tidemark/internal/sqltext"
)

// spaces are what DuckDB trims: Unicode's space separators, but no tab or line end.
const spaces = `U&' \00A0\1680\2000\2001\2002\2003\2004\2005\2006\2007\2008\2009\200A\202F\205F\3000'`

var textTemplates = map[string]string{
	"||(text,text)":             "$1 || $2",
	"||(blob,blob)":             "$1 || $2",
	"length(text)":              "length($1)",
	"strlen(text)":              "length(to_utf8($1))",
	"octet_length(blob)":        "length($1)",
	"trim(text)":                "trim(BOTH " + spaces + " FROM $1)",
	"ltrim(text)":               "ltrim($1, " + spaces + ")",
	"rtrim(text)":               "rtrim($1, " + spaces + ")",
	"trim(text,text)":           "trim(BOTH $2 FROM $1)",
	"ltrim(text,text)":          "ltrim($1, $2)",
	"rtrim(text,text)":          "rtrim($1, $2)",
	"left(text,int)":            "substr($1, 1, IF($2 < 0, length($1) + $2, $2))",
	"right(text,int)":           "substr($1, IF($2 < 0, 1 - $2, greatest(length($1) - $2, 0) + 1))",
	"lpad(text,int,text)":       "lpad($1, greatest($2, 0), IF($3 = '' AND $2 <= length($1), ' ', $3))",
	"rpad(text,int,text)":       "rpad($1, greatest($2, 0), IF($3 = '' AND $2 <= length($1), ' ', $3))",
	"repeat(text,int)":          "rpad('', length($1) * greatest($2, 0), IF($1 = '', ' ', $1))",
	"replace(text,text,text)":   "IF($2 = '' AND $3 IS NOT NULL, $1, replace($1, $2, $3))",
	"translate(text,text,text)": "translate($1, $2, $3)",
	"strpos(text,text)":         "strpos($1, $2)",
	"contains(text,text)":       "strpos($1, $2) > 0",
	"starts_with(text,text)":    "starts_with($1, $2)",
	"ends_with(text,text)":      "starts_with(reverse($1), reverse($2))",
	"~~(text,text)":             "$1 LIKE $2",
	"!~~(text,text)":            "$1 NOT LIKE $2",
	"ascii(text)":               "IF($1 = '', 0, codepoint(CAST(substr($1, 1, 1) AS varchar(1))))",
	"unicode(text)":             "IF($1 = '', -1, codepoint(CAST(substr($1, 1, 1) AS varchar(1))))",
	"chr(int)":                  "chr($1)",
	"encode(text)":              "to_utf8($1)",
	"hex(text)":                 "to_hex(to_utf8($1))",
	"hex(blob)":                 "to_hex($1)",
	"to_base64(blob)":           "to_base64($1)",
	"md5(text)":                 "lower(to_hex(md5(to_utf8($1))))",
	"md5(blob)":                 "lower(to_hex(md5($1)))",
	"sha1(text)":                "lower(to_hex(sha1(to_utf8($1))))",
	"sha256(text)":              "lower(to_hex(sha256(to_utf8($1))))",
	"string_split(text,text)":   pieces,
	"split_part(text,text,int)": "IF($1 IS NOT NULL AND $2 IS NOT NULL AND $3 IS NOT NULL, coalesce(element_at(" + pieces + ", nullif($3, 0)), ''))",
}

const pieces = `CASE WHEN $1 = '' OR $2 IS NULL AND $1 IS NOT NULL THEN ARRAY[$1] WHEN $2 = '' THEN regexp_extract_all($1, '[\s\S]') ELSE split($1, $2) END`

func (p *printer) textFunction(c invocation) string {
	args := c.args
	switch c.signature() {
	case "upper(text)":
		return upper(args[0].sql)
	case "lower(text)":
		return lower(args[0].sql)
	case "~~*(text,text)":
		return "(" + lower(args[0].sql) + " LIKE " + lower(args[1].sql) + ")"
	case "!~~*(text,text)":
		return "(" + lower(args[0].sql) + " NOT LIKE " + lower(args[1].sql) + ")"
	case "like_escape(text,text,text)":
		return likeEscaped(args[0].sql, args[1], args[2], func(sql string) string { return sql })
	case "ilike_escape(text,text,text)":
		return likeEscaped(args[0].sql, args[1], args[2], lower)
	case "substring(text,int)", "substring(text,int,int)":
		return p.substring(args)
	}
	switch isList := func(v value) bool { return v.typ.is(listClass) }; {
	case c.name == "concat" && c.result.is(textClass):
		return joined("''", mapped(args, p.spell))
	case c.name == "concat_ws" && !slices.ContainsFunc(args, isList):
		return joined(args[0].sql, mapped(args[1:], p.spell))
	case strings.HasPrefix(c.name, "regexp_"):
		return p.regexpFunction(c)
	}
	return p.templated(textTemplates, c)
}

// Java 17 does not know these letters, which Unicode 14 added.
var newCapitals, newSmalls = func() (capitals, smalls string) {
	capitals = "\u2C2F\uA7C0\uA7D0\uA7D6\uA7D8"
	for r := rune(0x10570); r <= 0x10595; r++ { // Vithkuqi
		if unicode.IsUpper(r) {
			capitals += string(r)
		}
	}
	return capitals, strings.ToLower(capitals)
}()

func upper(sql string) string {
	return "upper(translate(" + sql + ", 'ß" + newSmalls + "', 'ẞ" + newCapitals + "'))"
}

func lower(sql string) string {
	return "lower(translate(" + sql + ", '" + newCapitals + "', '" + newSmalls + "'))"
}

// likeEscaped respells a constant pattern, since Trino lets only wildcards be escaped.
func likeEscaped(text string, pattern, escape value, fold func(string) string) string {
	spelled, isConstant := pattern.text()
	mark, _ := escape.text()
	if !isConstant || len(mark) != 1 || strings.ToLower(mark) != strings.ToUpper(mark) {
		return ""
	}
	var respelled strings.Builder
	escaped := false
	for _, r := range spelled {
		if !escaped && string(r) == mark {
			escaped = true
			continue
		}
		if r == '\\' || escaped && (r == '%' || r == '_') {
			respelled.WriteByte('\\')
		}
		respelled.WriteRune(r)
		escaped = false
	}
	if escaped {
		return ""
	}
	return "(" + fold(text) + " LIKE " + fold(sqltext.String(respelled.String())) + ` ESCAPE '\')`
}

// substring counts a negative start from the end and a negative length
// backwards, and takes 0 for the place before the first character.
func (p *printer) substring(args []value) string {
	sqls := append(sqlOf(args), bigint(1<<30))[:3]
	start, _ := args[1].integer()
	if length, ok := args[len(args)-1].integer(); start > 0 && ok && length >= 0 {
		return p.fill("substr($1, $2, $3)", sqls...)
	}
	const from = "IF($2 < 0, length($1) + $2, $2 - 1)"
	return p.fill("substr($1, greatest("+from+" + least($3, 0), 0) + 1, "+from+" + greatest($3, 0) - greatest("+from+" + least($3, 0), 0))", sqls...)
}
