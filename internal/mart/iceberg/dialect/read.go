package dialect

import (
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"
	"time"

	"tidemark/internal/sqltext"
)

// reading says which texts a cast understands. DuckDB knows many rare
// spellings, such as 0x1F and 1_000. One of those ends the query, even in
// TRY_CAST, since NULL would be a wrong answer.
type reading struct {
	usual    string // the spellings that are converted
	possible string // at least all those that DuckDB takes
}

const (
	blanks        = `[ \t-\r]*`
	usualDate     = `[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}`
	usualTime     = `(?:[01]?[0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:\.[0-9]+)?)?`
	usualOffset   = `(?:Z|[+-](?:0[0-9]|1[0-4])(?::?[0-5][0-9])?)`
	usualMoment   = usualDate + `(?:[ T](?:[01]?[0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:\.[0-9]+)?` + usualOffset + `?)?)?`
	possibleExact = `[+-]?[0-9_.]*(?:[0-9.][eE][0-9_.+-]*)?|0[xX][0-9a-fA-F_]+|0[bB][01_]+`
	possibleDate  = `-?(?:[0-9]+[-/\\ ][0-9]{1,2}[-/\\ ][0-9]|[iI][nN][fF]|[eE][pP][oO][cC][hH])[\s\S]*`
)

var readings = map[class]reading{
	intClass:       {`[+-]?(?:[0-9]{1,38}|[0-9]{1,18}\.[0-9]{1,18})`, possibleExact},
	decimalClass:   {`[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)`, possibleExact},
	floatClass:     {`[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?|[+-]?(?i:nan|inf|infinity)`, possibleExact + `|[+-]*(?i:nan.*|inf|infinity)`},
	dateClass:      {usualMoment, possibleDate},
	timestampClass: {usualMoment, possibleDate},
	instantClass:   {usualMoment, possibleDate},
	timeClass:      {usualTime, `[0-9]+:[\s\S]*|` + possibleDate},
	uuidClass:      {`[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}`, `[{}0-9a-fA-F-]{32,}`},
}

// read converts text, or returns "" where it knows no way to.
func (p *printer) read(v value, to Type, try bool) string {
	otherwise := "NULL"
	if !try {
		otherwise = failure("'Could not convert ''' || $1 || ''' to " + to.ID + "'")
	}
	unreadable := " WHEN $1 IS NOT NULL THEN " + otherwise + " END"
	text, isConstant := v.text()
	switch {
	case to.is(boolClass):
		return p.fill("CASE WHEN regexp_like($1, '\\A([tTyY1]|[tT][rR][uU][eE]|[yY][eE][sS])\\z') THEN true WHEN regexp_like($1, '\\A([fFnN0]|[fF][aA][lL][sS][eE]|[nN][oO])\\z') THEN false"+unreadable, v.sql)
	case to.is(enumClass):
		return p.fill("CASE WHEN $1 IN ($2) THEN $1"+unreadable, v.sql, sqltext.List(to.Values, sqltext.String))
	case to.is(blobClass) && isConstant:
		return blobLiteral(text)
	case to.is(blobClass):
		return p.fill(`CASE WHEN regexp_like($1, $2) THEN from_hex(regexp_replace($1, '\\x(..)|([\s\S])', b -> coalesce(b[1], to_hex(to_utf8(b[2])))))`+unreadable,
			v.sql, sqltext.String(blobSpelling.String()))
	case to.ID == "TIMESTAMP_NS" && isConstant:
		return p.momentLiteral(text, to)
	case (to.ID == "JSON" || to.is(spelledClass)) && !try && !p.Strict: // the planner reads back what DuckDB spelled
		return v.sql
	}
	r, ok := readings[to.class()]
	if !ok {
		return ""
	}
	if to.is(decimalClass) && to.ID != "DECIMAL" {
		r = readings[intClass]
	}
	whole := func(pattern string) string {
		if to.is(uuidClass) {
			return `\A(?:` + pattern + `)\z`
		}
		return `\A` + blanks + `(?:` + pattern + `)` + blanks + `\z`
	}
	convert := func(trimmed string) string {
		if try {
			return "TRY(" + p.readUsual(trimmed, to) + ")"
		}
		return p.readUsual(trimmed, to)
	}
	if isConstant {
		if literal := p.momentLiteral(text, to); literal != "" {
			return literal
		}
		if matches(whole(r.usual), text) {
			return convert(textConstant(strings.TrimSpace(text)).sql)
		}
		if !try || matches(whole(r.possible), text) {
			return p.refuse("the spelling %s of a %s", v.sql, to)
		}
		return p.null(to).sql
	}
	return p.let(v.sql, func(x string) string {
		return p.fill("CASE WHEN regexp_like($1, $2) THEN $3 WHEN regexp_like($1, $4) AND regexp_like($1, '[0-9a-zA-Z+.-]') "+
			"THEN fail('a Trino mart does not support the spelling ''' || $1 || ''' of a "+to.ID+"')"+unreadable,
			x, sqltext.String(whole(r.usual)), convert("trim("+x+")"), sqltext.String(whole(r.possible)))
	})
}

// momentLiteral prints the commonest spellings as literals, by which Trino skips files.
func (p *printer) momentLiteral(text string, to Type) string {
	for _, layout := range []string{time.DateOnly, time.DateTime, time.DateTime + "Z07:00", time.DateTime + "Z07"} {
		moment, err := time.Parse(layout, text)
		hasOffset := len(layout) > len(time.DateTime)
		switch wall := "TIMESTAMP '" + moment.Format("2006-01-02 15:04:05.000000"); {
		case err != nil || strings.Contains(text, ","):
		case to.is(dateClass) && layout == time.DateOnly:
			return "DATE '" + text + "'"
		case to.ID == "TIMESTAMP_NS" && !hasOffset:
			return sqltext.String(moment.Format(time.DateTime + ".999999999"))
		case to.is(timestampClass) && !hasOffset:
			return wall + "'"
		case to.is(instantClass) && hasOffset:
			return wall + moment.Format(" -07:00'")
		}
	}
	return ""
}

func matches(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) }

// readUsual converts a usual spelling, and fails where its value does not exist.
func (p *printer) readUsual(text string, to Type) string {
	clock := "regexp_extract($1, '[0-9]+:[0-9]+(:[0-9]+(\\.[0-9]{1,6})?)?')" // DuckDB drops further digits
	date := "CAST(regexp_extract($1, '" + usualDate + "') AS date)"
	wall := "CAST(CAST(" + date + " AS varchar) || ' ' || coalesce(" + clock + ", '00:00') AS timestamp(6))"
	switch to.class() {
	case intClass:
		return p.checked(p.as(p.as(text, hugeintType), to), to)
	case decimalClass:
		return p.checked(p.as(text, to), to)
	case floatClass:
		return p.as("replace(regexp_replace(lower("+text+"), 'inf.*', 'Infinity'), 'nan', 'NaN')", to)
	case dateClass:
		return p.fill(date, text)
	case timeClass:
		return p.as(p.fill(clock, text), to)
	case timestampClass:
		return p.fill(wall, text)
	case instantClass:
		return p.let(text, func(x string) string {
			offset := p.fill("regexp_extract($1, ':.*?(Z|[+-].*)', 1)", x)
			minutes := p.fill("IF($1 = 'Z', 0, CAST(substr(rpad(replace($1, ':'), 5, '0'), 1, 3) AS integer) * 60 + "+
				"CAST(substr($1, 1, 1) || substr(rpad(replace($1, ':'), 5, '0'), 4) AS integer))", offset)
			return p.let(p.fill(wall, x), func(w string) string {
				return "coalesce(" + p.instant("date_add('minute', -"+minutes+", "+w+")", utc) + ", " + p.instant(w, p.zone()) + ")"
			})
		})
	}
	return p.as(text, to)
}

var (
	blobSpelling = regexp.MustCompile(`\A(?:[\x00-\x5B\x5D-\x7F]|\\x[0-9a-fA-F]{2})*\z`)
	blobByte     = regexp.MustCompile(`(?s)\\x..|.`)
)

func blobLiteral(text string) string {
	if !blobSpelling.MatchString(text) {
		return ""
	}
	return "X'" + blobByte.ReplaceAllStringFunc(text, func(b string) string {
		if len(b) > 1 {
			return b[2:]
		}
		return hex.EncodeToString([]byte(b))
	}) + "'"
}

var intervalPart = regexp.MustCompile(`(?i)\A\s*(?:(-?[0-9]{1,9})\s*([a-z]+?)s?\b|(-?)([0-9]{1,6}):([0-5][0-9]):([0-5][0-9])(?:\.([0-9]{1,6}))?\s*\z)\s*`)

// readInterval reads a constant such as '1 year 2 days 03:00:00'.
func (p *printer) readInterval(v value) value {
	rest, ok := v.text()
	if !ok {
		return value{sql: p.refuse("the cast from VARCHAR to INTERVAL"), typ: intervalType}
	}
	var total unit
	for ok = rest != ""; ok && rest != ""; {
		m := intervalPart.FindStringSubmatch(rest)
		if ok = m != nil; !ok {
			break
		}
		rest = rest[len(m[0]):]
		number := func(text string) int64 { n, _ := strconv.ParseInt(text, 10, 64); return n }
		n, u := number(m[1]), units[strings.ToLower(m[2])]
		if m[2] == "" {
			n, u = number(m[3]+"1"), unit{micros: (number(m[4])*3600+number(m[5])*60+number(m[6]))*1e6 + number((m[7] + "000000")[:6])}
		} else if u == (unit{}) {
			ok = false
		}
		total = unit{total.months + n*u.months, total.days + n*u.days, total.micros + n*u.micros}
	}
	if !ok {
		p.refuse("the spelling %s of an INTERVAL", v.sql)
	}
	return p.interval(constantSpan(total.months, total.days, total.micros))
}
