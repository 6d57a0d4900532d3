package dialect

import (
	"fmt"
	"regexp"

	"tidemark/internal/sqltext"
)

func padded(number, width string) string {
	return "lpad(CAST(" + number + " AS varchar), " + width + ", '0')"
}

var formatCodes = map[string]string{
	"%Y":  "IF(year($1) BETWEEN 0 AND 9999, " + padded("year($1)", "4") + ", CAST(year($1) AS varchar))",
	"%y":  padded("abs(year($1)) % 100", "2"),
	"%m":  padded("month($1)", "2"),
	"%-m": "CAST(month($1) AS varchar)",
	"%d":  padded("day($1)", "2"),
	"%-d": "CAST(day($1) AS varchar)",
	"%j":  padded("day_of_year($1)", "3"),
	"%H":  padded("hour($1)", "2"),
	"%-H": "CAST(hour($1) AS varchar)",
	"%I":  padded("(hour($1) + 11) % 12 + 1", "2"),
	"%p":  "IF(hour($1) < 12, 'AM', 'PM')",
	"%M":  padded("minute($1)", "2"),
	"%S":  padded("second($1)", "2"),
	"%g":  padded("millisecond($1)", "3"),
	"%f":  padded(fraction("$1"), "6"),
	"%A":  dayName,
	"%a":  "substr(" + dayName + ", 1, 3)",
	"%B":  monthName,
	"%b":  "substr(" + monthName + ", 1, 3)",
	"%u":  "CAST(day_of_week($1) AS varchar)",
	"%w":  "CAST(day_of_week($1) % 7 AS varchar)",
	"%V":  padded("week($1)", "2"),
	"%%":  "'%'",
}

var formatPart = regexp.MustCompile(`(?s)%-?.?|[^%]+`)

func (p *printer) strftime(moment, format value) string {
	text, ok := format.text()
	if !ok {
		return ""
	}
	return p.let(p.local(moment), func(wall string) string {
		parts := mapped(formatPart.FindAllString(text, -1), func(part string) string {
			if part[0] != '%' {
				return sqltext.String(part)
			}
			if formatCodes[part] == "" {
				return p.refuse("%s in the format of strftime", part)
			}
			return p.fill(formatCodes[part], wall)
		})
		return "IF(" + wall + " IS NOT NULL, " + joined("''", parts) + ")"
	})
}

// strptime reads formats of numbers. Where DuckDB is lenient, as about blanks, it fails.
func (p *printer) strptime(text, format value) string {
	layout, _ := format.text()
	parts := map[string]string{"%Y": "1900", "%m": "1", "%d": "1", "%H": "0", "%M": "0", "%S": "0"}
	pattern, groups := `\A`, 0
	for _, part := range formatPart.FindAllString(layout, -1) {
		switch {
		case part[0] != '%':
			pattern += regexp.QuoteMeta(part)
			continue
		case parts[part] == "":
			return p.refuse("%s in the format of strptime", part)
		case part == "%Y":
			pattern += "([0-9]{4})"
		default:
			pattern += "((?>[0-9]{1,2}))"
		}
		groups++
		parts[part] = fmt.Sprint("$", groups)
	}
	if groups == 0 {
		return ""
	}
	standard := fmt.Sprintf("'%s-%s-%s %s:%s:%s'", parts["%Y"], parts["%m"], parts["%d"], parts["%H"], parts["%M"], parts["%S"])
	return p.fill("IF(NOT regexp_like($1, $2), fail('Could not parse ''' || $1 || ''' with the format ' || $4), CAST(regexp_replace($1, $2, $3) AS timestamp(6)))",
		text.sql, sqltext.String(pattern+`\z`), standard, format.sql)
}
