package source

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	token        = regexp.MustCompile(`'(?:[^']|'')*'|"(?:[^"]|"")*"|` + "`[^`]*`" + `|\d[\d.]*(?:[eE][-+]?\d+)?|[\pL_][\pL\d_$]*(?:\s*\()?|::|[-+*/<>=~!@#%^&|?]+|\S`)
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

// Unsteady says why a row may cross a Where with no write, or is empty if the
// Where is known to depend on the row alone. Column tells of a name, which is in
// lower case unless it was quoted.
func Unsteady(where string, column func(name string) (exists, steady bool)) string {
	for _, word := range token.FindAllString(where, -1) {
		name, called := strings.CutSuffix(strings.ToLower(word), "(")
		name = strings.TrimSpace(name)
		if word[0] == '"' || word[0] == '`' {
			name = strings.ReplaceAll(strings.Trim(word, word[:1]), `""`, `"`)
		}
		switch exists, steady := column(name); {
		case word == "(", word[0] >= '0' && word[0] <= '9':
		case word[0] == '\'' && !movingMoment.MatchString(word):
		case steady && !called && !isValueKeyword(word):
		case (!exists || called) && slices.Contains(steadyWords, name):
		default:
			return fmt.Sprintf("its condition uses %s, so rows may enter or leave with no write", strings.TrimRight(word, "( "))
		}
	}
	return ""
}

// isValueKeyword reports whether a word is a function with no parentheses, even where a column has its name.
func isValueKeyword(word string) bool {
	word = strings.ToLower(word)
	return strings.HasPrefix(word, "current_") || strings.HasPrefix(word, "localtime") || strings.HasSuffix(word, "user")
}

// PositionOnly reports whether a Where picks no rows, as in a read that is made for a position from which any Where may go on.
func PositionOnly(where string) bool { return where == "FALSE" || strings.HasSuffix(where, "(FALSE)") }
