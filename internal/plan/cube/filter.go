package cube

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"tidemark/internal/mart"
	"tidemark/internal/project"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// Unknown is how people see and type the NULL member, under which facts with no matching member count.
const Unknown = "(unknown)"

// filter is one condition on a level.
type filter struct {
	level string
	// tests are SQL to follow the level, as in "= 1", of which one must hold.
	tests   []string
	negated bool
	chooses bool // it names members, and so widens another that does
}

type filters []filter

func (fs filters) levels() []string {
	levels := make([]string, len(fs))
	for i, f := range fs {
		levels[i] = f.level
	}
	return levels
}

func (fs filters) condition(sqlOf func(level string) string) string {
	if len(fs) == 0 {
		return "TRUE"
	}
	return sqltext.Join(fs, " AND ", func(f filter) string {
		condition := "(" + sqltext.Join(f.tests, " OR ", func(test string) string { return sqlOf(f.level) + " " + test }) + ")"
		if f.negated {
			return condition + " IS NOT TRUE"
		}
		return condition
	})
}

func literal(text string, t schema.Type) string { return sqltext.Cast(sqltext.String(text), t) }

var filterText = regexp.MustCompile(`(?s)^(.+?)(!=|<>|>=|<=|=|<|>)(.*)$`)

func (b Built) parseFilters(ctx context.Context, texts []string) (parsed filters, err error) {
	for _, text := range texts {
		parts := filterText.FindStringSubmatch(text)
		if parts == nil || !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
			return nil, project.Problemf("%q is no filter; write LEVEL=VALUE, LEVEL=A,B, LEVEL=LOW..HIGH or LEVEL>=VALUE", text)
		}
		f := filter{negated: parts[2] == "!=" || parts[2] == "<>", chooses: parts[2] == "="}
		if f.level, err = find("level", parts[1], b.LevelNames()); err != nil {
			return nil, err
		}
		v := &values{Built: b, ctx: ctx, level: b.Columns.Pick(f.level)[0]}
		if f.negated || f.chooses {
			f.tests = v.members(v.trimmed(parts[3]))
		} else {
			f.tests = []string{parts[2] + " " + v.literal(v.trimmed(parts[3]))}
		}
		if v.err != nil {
			return nil, v.err
		}
		if at := slices.IndexFunc(parsed, func(other filter) bool { return other.level == f.level && other.chooses }); at >= 0 && f.chooses {
			parsed[at].tests = append(parsed[at].tests, f.tests...)
		} else {
			parsed = append(parsed, f)
		}
	}
	return parsed, nil
}

// values reads what a user typed for a level, and keeps the first error.
type values struct {
	Built
	ctx   context.Context
	level schema.Column
	err   error
}

func (v *values) holds(query string) bool {
	if v.err != nil {
		return false
	}
	var found string
	found, v.err = mart.Text(v.ctx, v.Reader, "SELECT 'yes' "+query+" LIMIT 1")
	return found != ""
}

func (v *values) isText() bool { return v.level.Type.Kind == schema.Text }

func (v *values) isMember(text string) bool {
	table := v.Reader.Name(mart.Table{Object: v.smallest([]string{v.level.Name}, "").Name})
	return v.holds(fmt.Sprintf("FROM %s WHERE %s = %s", table, sqltext.Text(sqltext.Name(v.level.Name)), sqltext.String(text)))
}

// trimmed drops the spaces around a value, as in `city = Oslo`, unless a member has them.
func (v *values) trimmed(text string) string {
	if bare := strings.TrimSpace(text); bare != text && !v.isMember(text) {
		return bare
	}
	return text
}

var (
	wholeNumber   = regexp.MustCompile(`^\s*[-+]?\d+\s*$`)
	decimalNumber = regexp.MustCompile(`^\s*[-+]?(\d+\.?\d*|\.\d+)\s*$`)
)

// literal spells a value for comparing with the level. It is never rounded to fit the level's type.
func (v *values) literal(text string) string {
	t, quoted := v.level.Type, sqltext.String(text)
	fits := true
	switch {
	case t.IsInteger() && wholeNumber.MatchString(text), t.IsExactNumber() && !t.IsInteger() && decimalNumber.MatchString(text):
		return "(" + text + ")"
	case t.IsExactNumber():
		fits = false
	case t == schema.Of(schema.Date):
		fits = v.holds(fmt.Sprintf("WHERE TRY_CAST(%s AS DATE) = TRY_CAST(%[1]s AS TIMESTAMP)", quoted))
	case !v.isText():
		fits = v.holds(fmt.Sprintf("WHERE TRY_CAST(%s AS %s) IS NOT NULL", quoted, t))
	}
	if v.err == nil && !fits {
		v.err = project.Problemf("%q is no value of %s, which is %s", text, v.level.Name, t)
	}
	return literal(text, t)
}

// members reads a value, a list or a range. What is a member as it stands is
// that member, whatever commas or dots it holds.
func (v *values) members(text string) (tests []string) {
	plain := !strings.Contains(text, ",") && !strings.Contains(text, "..") && text != Unknown
	if plain || v.isMember(text) {
		return []string{"= " + v.literal(text)}
	}
	parts := strings.Split(text, ",")
	for _, part := range parts {
		part = strings.TrimSpace(part)
		member := v.isText() && v.isMember(part)
		switch low, high, isRange := strings.Cut(part, ".."); {
		case member:
			tests = append(tests, "= "+v.literal(part))
		case part == Unknown:
			tests = append(tests, "IS NULL")
		case isRange && low == "":
			tests = append(tests, "<= "+v.literal(high))
		case isRange && high == "":
			tests = append(tests, ">= "+v.literal(low))
		case isRange:
			tests = append(tests, "BETWEEN "+v.literal(low)+" AND "+v.literal(high))
		case !v.isText():
			tests = append(tests, "= "+v.literal(part))
		case !slices.ContainsFunc(parts, func(other string) bool { return v.isMember(strings.TrimSpace(other)) }):
			return []string{"= " + v.literal(text)} // as a list or as one value, it matches nothing
		case v.err == nil:
			v.err = project.Problemf("%s has no member %q, nor %q, so this could be one value or a list; give each value a --where of its own", v.level.Name, text, part)
		}
	}
	return tests
}
