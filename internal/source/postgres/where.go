package postgres

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"tidemark/internal/project"
	"tidemark/internal/sqltext"
	"tidemark/internal/suggest"
)

// filter is a table's Where, checked by the server.
type filter struct {
	sql      string // safe to put in parentheses
	unsteady string // why a row may cross it with no write, or empty
}

// checkFilter accepts the table's Where. An expression that parses both bare and
// in parentheses can neither close them nor add a clause.
func (s *session) checkFilter(ctx context.Context, t *table) error {
	if t.filter = (filter{}); t.Where == "" {
		return nil
	}
	sql := t.Where
	if strings.Contains(sql, "--") {
		sql += "\n"
	}
	for _, form := range []string{sql, "(" + sql + ")"} {
		if _, err := s.parse(ctx, "SELECT FROM "+t.from+" WHERE "+form); err != nil {
			return fmt.Errorf("in the condition %s: %w", oneLine(t.Where), err)
		}
	}
	t.filter.sql = sql
	if word := t.unsteadyWord(); word != "" {
		t.filter.unsteady = fmt.Sprintf("its condition uses %s, so rows may enter or leave with no write", word)
	}
	return nil
}

var (
	token        = regexp.MustCompile(`'(?:[^']|'')*'|"(?:[^"]|"")*"|\d[\d.]*(?:[eE][-+]?\d+)?|[\pL_][\pL\d_$]*(?:\s*\()?|::|[-+*/<>=~!@#%^&|?]+|\S`)
	movingMoment = regexp.MustCompile(`(?i)\b(now|today|tomorrow|yesterday)\b`)
	// steadyWords depend on nothing but their operands, and the settings that each transaction fixes.
	steadyWords = strings.Fields(`( ) [ ] , . :: = <> != < <= > >= + - * / % || & | ~ ~* !~ !~* -> ->> #> #>> @> <@ && ?
		t and or not in is null true false unknown distinct from between symmetric like ilike similar to escape any all some array row
		case when then else end cast as at time zone with without for both leading trailing
		bool boolean int int2 int4 int8 integer smallint bigint numeric decimal real float float4 float8 double precision
		text varchar char character varying uuid date timestamp timestamptz interval json jsonb
		year quarter month week day hour minute second dow isodow doy epoch
		coalesce nullif greatest least abs mod round trunc floor ceil ceiling sign lower upper length char_length left right
		substr substring position strpos trim btrim ltrim rtrim replace split_part starts_with md5 extract date_part date_trunc make_date cardinality`)
)

// unsteadyWord returns the first part of the Where that is not known to depend on the row alone.
func (t *table) unsteadyWord() string {
	for _, word := range token.FindAllString(t.Where, -1) {
		name, called := strings.CutSuffix(strings.ToLower(word), "(")
		name = strings.TrimSpace(name)
		if word[0] == '"' {
			name = strings.ReplaceAll(strings.Trim(word, `"`), `""`, `"`)
		}
		at := slices.IndexFunc(t.relation.Attributes, func(a attribute) bool { return a.Name == name })
		switch {
		case word == "(", word[0] >= '0' && word[0] <= '9':
		case word[0] == '\'' && !movingMoment.MatchString(word):
		case at >= 0 && !called && !t.types.column(t.relation.Attributes[at]).shifting && !isValueKeyword(word):
		case (at < 0 || called) && slices.Contains(steadyWords, name):
		default:
			return strings.TrimRight(word, "( ")
		}
	}
	return ""
}

// isValueKeyword reports whether a word is a function with no parentheses, even where a column has its name.
func isValueKeyword(word string) bool {
	word = strings.ToLower(word)
	return strings.HasPrefix(word, "current_") || strings.HasPrefix(word, "localtime") || strings.HasSuffix(word, "user")
}

// positionOnly reports whether the read is of no rows, and made for a position from which any Where may go on.
func (t *table) positionOnly() bool { return strings.EqualFold(t.Where, "FALSE") }

// sampledBlocks is about how many blocks show where a filter's rows lie.
const sampledBlocks = 400

// filteredCuts returns the blocks that cut the rows of a filter into n equal
// parts, or nil if it has too few. Equal ranges would leave them all to one connection.
func (r *read) filteredCuts(ctx context.Context, n int) (cuts []int, err error) {
	var blocks []int
	err = r.snapshot.session.visit(ctx, fmt.Sprintf("SELECT (t.ctid::text::point)[0] FROM (SELECT t.ctid FROM %s TABLESAMPLE SYSTEM (%f)%s ORDER BY 1) t",
		r.from, min(100, 100*sampledBlocks/float64(r.totalBlocks())), where(r.filter.sql)), func(c cells) { blocks = append(blocks, int(c.int(0))) })
	if len(slices.Compact(slices.Clone(blocks))) < 2*n {
		return nil, err
	}
	for i := 1; i < n; i++ {
		cuts = append(cuts, blocks[i*len(blocks)/n])
	}
	return cuts, err
}

// Range implements source.Ranger.
func (s *snapshot) Range(ctx context.Context, wanted *project.Table, name string) (low, high string, err error) {
	t, err := s.table(ctx, wanted)
	if err != nil {
		return "", "", err
	}
	all := t.allColumns()
	at := shapeOf(all).Index(name)
	if at < 0 {
		return "", "", fmt.Errorf("the source has no column %q; %s", name, suggest.Hint(name, shapeOf(all).Names()))
	}
	c, finite := all[at], ""
	switch {
	case c.Type.IsMoment():
		finite = "isfinite(" + c.expr + ")"
	case c.Type.IsInteger():
	case c.Type.IsFloat() || c.Type.IsExactNumber():
		finite = c.expr + "::text NOT IN ('NaN', 'Infinity', '-Infinity')"
	default:
		return "", "", fmt.Errorf("the column %s is %s; choose one that holds numbers, dates or timestamps", sqltext.Name(c.Name), c.Type)
	}
	err = s.session.visit(ctx, fmt.Sprintf("SELECT min(%s), max(%[1]s)%s", c.expr, t.rows(finite)), func(c cells) { low, high = c.text(0), c.text(1) })
	if err != nil {
		s.recover(ctx)
	}
	return low, high, err
}
