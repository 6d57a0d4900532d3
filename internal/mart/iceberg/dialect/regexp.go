package dialect

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"

	"tidemark/internal/sqltext"
)

// regexpFunction prints a call whose pattern and options are constants.
func (p *printer) regexpFunction(c invocation) string {
	// The position of each function's options.
	at, ok := map[string]int{"regexp_matches": 2, "regexp_full_match": 2, "regexp_extract": 3, "regexp_replace": 3}[c.name]
	constants := make([]string, 4)
	for i := 1; ok && i < len(c.args); i++ {
		constants[i], ok = c.args[i].text()
	}
	if !ok {
		return ""
	}
	flags, options := syntax.Perl, constants[at]
	for _, option := range options {
		switch option {
		case 'i':
			flags |= syntax.FoldCase
		case 's':
			flags |= syntax.DotNL
		case 'g':
		default:
			return p.refuse("the option %c of %s", option, c.name)
		}
	}
	tree, err := syntax.Parse(constants[1], flags) // Go's syntax is that of RE2, which DuckDB uses
	var pattern strings.Builder
	if err != nil || !respell(&pattern, tree) {
		return p.refuse("the regular expression %s", c.args[1].sql)
	}
	text, java := c.args[0].sql, "(?:"+pattern.String()+")"
	switch c.name {
	case "regexp_matches":
		return "regexp_like(" + text + ", " + sqltext.String(java) + ")"
	case "regexp_full_match":
		return "regexp_like(" + text + ", " + sqltext.String(`\A`+java+`\z`) + ")"
	case "regexp_extract":
		group := int64(0)
		if len(c.args) > 2 {
			if group, ok = c.args[2].integer(); !ok || !c.args[2].typ.is(intClass) || group < 0 || group > int64(tree.MaxCap()) {
				return ""
			}
		}
		return p.fill(fmt.Sprintf("IF($1 IS NOT NULL, coalesce(regexp_extract($1, $2, %d), ''))", group), text, sqltext.String(java))
	}
	return p.regexpReplace(text, java, tree, constants[2], strings.Contains(options, "g"))
}

var replacementPart = regexp.MustCompile(`(?s)\\.?|[$0-9]`)

func (p *printer) regexpReplace(text, java string, tree *syntax.Regexp, replacement string, all bool) string {
	prefix, shift := "", 0
	if !all { // Trino replaces every match, so the pattern is made to have only one
		java, prefix, shift = `\A([\s\S]*?)(`+java+`)`, "$1", 2
	} else if matchesEmpty(tree) {
		return p.refuse("replacing all matches of a regular expression that can match no characters")
	}
	respelled := replacementPart.ReplaceAllStringFunc(replacement, func(part string) string {
		switch {
		case part == `\\`:
			return part
		case part[0] != '\\':
			return `\` + part
		case len(part) == 2 && part[1] >= '0' && int(part[1]-'0') <= min(9, tree.MaxCap()):
			return fmt.Sprint("$", int(part[1]-'0')+shift)
		}
		return p.refuse("the replacement %s", sqltext.String(replacement))
	})
	return "regexp_replace(" + text + ", " + sqltext.String(java) + ", " + sqltext.String(prefix+respelled) + ")"
}

const wordCharacter = `[0-9A-Za-z_]`

// fixedPatterns avoid the shorthands, which mean more in Trino than in RE2.
var fixedPatterns = map[syntax.Op]string{
	syntax.OpEmptyMatch:   `(?:)`,
	syntax.OpAnyCharNotNL: `[^\n]`,
	syntax.OpAnyChar:      `[\s\S]`,
	syntax.OpBeginLine:    `(?<![^\n])`,
	syntax.OpEndLine:      `(?![^\n])`,
	syntax.OpBeginText:    `\A`,
	syntax.OpEndText:      `\z`,
	syntax.OpWordBoundary: `(?:(?<=` + wordCharacter + `)(?!` + wordCharacter + `)|(?<!` + wordCharacter + `)(?=` + wordCharacter + `))`,
}

// respell writes a pattern in Java's syntax, and reports whether it means the same there.
func respell(out *strings.Builder, re *syntax.Regexp) bool {
	group := func(open, separator string) bool {
		out.WriteString(open)
		for i, sub := range re.Sub {
			if i > 0 {
				out.WriteString(separator)
			}
			if !respell(out, sub) {
				return false
			}
		}
		out.WriteByte(')')
		return true
	}
	switch re.Op {
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			out.WriteString("[" + character(r))
			for other := unicode.SimpleFold(r); re.Flags&syntax.FoldCase != 0 && other != r; other = unicode.SimpleFold(other) {
				out.WriteString(character(other))
			}
			out.WriteByte(']')
		}
		return true
	case syntax.OpCharClass:
		out.WriteByte('[')
		for i := 0; i < len(re.Rune); i += 2 {
			out.WriteString(character(re.Rune[i]) + "-" + character(re.Rune[i+1]))
		}
		out.WriteByte(']')
		return len(re.Rune) > 0
	case syntax.OpCapture:
		return group("(", "")
	case syntax.OpConcat:
		return group("(?:", "")
	case syntax.OpAlternate:
		return group("(?:", "|")
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat:
		if re.Op != syntax.OpQuest && matchesEmpty(re.Sub[0]) || !group("(?:", "") { // the engines leave an empty loop differently
			return false
		}
		times := map[syntax.Op]string{syntax.OpStar: "*", syntax.OpPlus: "+", syntax.OpQuest: "?"}[re.Op]
		if re.Op == syntax.OpRepeat {
			times = strings.Replace(fmt.Sprintf("{%d,%d}", re.Min, re.Max), "-1", "", 1)
		}
		if re.Flags&syntax.NonGreedy != 0 {
			times += "?"
		}
		out.WriteString(times)
		return true
	}
	pattern, ok := fixedPatterns[re.Op]
	out.WriteString(pattern)
	return ok
}

func character(r rune) string {
	if r < 0x80 && !unicode.IsLetter(r) && !unicode.IsDigit(r) {
		return fmt.Sprintf(`\x%02X`, r)
	}
	return string(r)
}

func matchesEmpty(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return false
	case syntax.OpCapture, syntax.OpPlus:
		return matchesEmpty(re.Sub[0])
	case syntax.OpRepeat:
		return re.Min == 0 || matchesEmpty(re.Sub[0])
	case syntax.OpConcat:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !matchesEmpty(sub) })
	case syntax.OpAlternate:
		return slices.ContainsFunc(re.Sub, matchesEmpty)
	}
	return true
}
