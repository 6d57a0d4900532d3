package trino

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"tidemark/internal/project"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

const (
	notTrue    = "IS NOT TRUE" // as the loader negates a condition; Trino lacks it
	quotedText = `'(?:[^']|'')*'`
	literal    = `(?:` + quotedText + `|-?\d+(?:\.\d+)?\b|NULL\b)`
)

const integerDigits = 20 // of a UBIGINT

var (
	text = regexp.MustCompile(quotedText)
	// piece matches a name and any comparison of it with literals, or else what must be passed over whole.
	piece = regexp.MustCompile(`(?is)` + quotedText + `|--[^\n]*|/\*.*?\*/|` + notTrue + `\b|\.\s*(?:"(?:[^"]|"")*"|\w+)|` +
		`("(?:[^"]|"")*"|\w+)(\s*[<>=!]+\s*` + literal +
		`|\s+(?:NOT\s+)?BETWEEN\s+` + literal + `\s+AND\s+` + literal +
		`|\s+(?:NOT\s+)?IN\s*\(\s*` + literal + `(?:\s*,\s*` + literal + `)*\s*\))?`)
)

// Typed implements source.Typer.
func (c *catalog) Typed(ctx context.Context, table *project.Table, condition string) (string, error) {
	s, err := c.snapshot(ctx, []*project.Table{table})
	if err != nil {
		return "", err
	}
	defer s.Close()
	r, err := s.relation(ctx, table)
	if err != nil {
		return "", err
	}
	return r.typedLiterals(condition), nil
}

// typedLiterals gives the texts that a condition compares with a column that
// column's type. Other databases do so by themselves, and criteria and backfills rely on it.
func (r *relation) typedLiterals(where string) string {
	shape := r.shape()
	return piece.ReplaceAllStringFunc(where, func(found string) string {
		parts := piece.FindStringSubmatch(found)
		if strings.EqualFold(found, notTrue) {
			return "IS DISTINCT FROM TRUE"
		}
		if parts[2] == "" {
			return found
		}
		at := shape.Index(strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(parts[1], `"`), `"`), `""`, `"`))
		if at < 0 {
			return found
		}
		operand, t := r.operand(at)
		if t == shape[at].Type {
			operand = parts[1]
		}
		return operand + text.ReplaceAllStringFunc(parts[2], func(quoted string) string { return typed(t, quoted) })
	})
}

// typed makes a literal of a type from quoted text, and rounds nothing.
func typed(t schema.Type, quoted string) string {
	switch {
	case t.IsExactNumber():
		return "DECIMAL " + quoted
	case t.IsMoment():
		return "TIMESTAMP " + quoted
	case t.Kind == schema.Float32:
		return "REAL " + quoted
	case t.Kind == schema.Float64, t.Kind == schema.Bool, t.Kind == schema.Time, t.Kind == schema.UUID:
		return t.String() + " " + quoted
	}
	return quoted
}

// operand returns a column as it is compared, and its type then. A number that
// Trino has only as text is compared as the number that `types` makes it.
func (r *relation) operand(at int) (string, schema.Type) {
	c := r.columns[at]
	name := sqltext.Name(c.Name)
	for declared, t := range r.types {
		switch {
		case !strings.EqualFold(declared, c.Name) || c.given.Type != "varchar":
		case t.Kind == schema.Int128:
			return "CAST(" + name + " AS decimal(38))", t
		case t.IsExactNumber():
			// With decimals to spare, a value that does not fit is met and refused, rather than rounded out of the condition.
			whole := max(t.Precision-t.Scale, integerDigits)
			return fmt.Sprintf("CAST(%s AS decimal(38, %d))", name, max(t.Scale, schema.MaxPrecision-whole)), t
		case t.IsFloat():
			return "CAST(" + name + " AS double)", schema.Of(schema.Float64)
		}
	}
	return name, c.Type
}
