package project

import (
	"net/url"
	"os"
	"regexp"
	"strings"
)

var (
	variable       = regexp.MustCompile(`\$?\$\{([A-Za-z_][A-Za-z0-9_]*)\}`)
	beforePassword = regexp.MustCompile(`^[a-z][a-z0-9+]*://[^:/]*:$`)
)

// expand replaces each ${NAME} in a parsed value, so that the environment can
// never add YAML. $${NAME} stands for the text ${NAME}.
func expand(text string) (expanded string, unset []string) {
	var out strings.Builder
	done := 0
	for _, at := range variable.FindAllStringSubmatchIndex(text, -1) {
		out.WriteString(text[done:at[0]])
		done = at[1]
		if text[at[0]+1] == '$' {
			out.WriteString(text[at[0]+1 : at[1]])
			continue
		}
		name := text[at[2]:at[3]]
		value, set := os.LookupEnv(name)
		if !set {
			unset = append(unset, name)
		}
		if strings.HasPrefix(text[done:], "@") && beforePassword.MatchString(out.String()) {
			value = url.UserPassword("", value).String()[1:] // a password may hold @, / or #
		}
		out.WriteString(value)
	}
	return out.String() + text[done:], unset
}
