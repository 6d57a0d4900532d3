package manual

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"tidemark/internal/project"
)

// projectPage is written by hand, and gives the schema its descriptions. Each of its
// tables lists the keys within those that the heading above names, or else at the top.
const projectPage = "project-file.md"

type place struct{ within, key string }

func (p place) String() string {
	if p.within == "" {
		return "`" + p.key + "` at the top level"
	}
	return "`" + p.key + "` under a heading that names `" + p.within + "`"
}

var (
	codeWord = regexp.MustCompile("`(\\w+)`")
	link     = regexp.MustCompile(`\[([^]]+)\]\(([^)]+)\)`)
)

func meanings(page string) map[place]string {
	found := map[place]string{}
	var within [][]string
	for line := range strings.Lines(page) {
		if strings.HasPrefix(line, "#") {
			if within = codeWord.FindAllStringSubmatch(line, -1); within == nil {
				within = [][]string{{"", ""}}
			}
		}
		if !strings.HasPrefix(line, "| `") {
			continue
		}
		cells := strings.Split(strings.ReplaceAll(line, `\|`, "\x00"), "|")
		meaning := strings.TrimSpace(cells[2])
		if fallback := strings.TrimSpace(cells[3]); fallback != "" {
			meaning += ". Default: " + fallback
		}
		for _, parent := range within {
			for _, key := range codeWord.FindAllStringSubmatch(cells[1], -1) {
				found[place{parent[1], key[1]}] = strings.ReplaceAll(link.ReplaceAllString(meaning, "$1"), "\x00", "|")
			}
		}
	}
	return found
}

// projectSchema fails unless the page and the decoder have the same keys.
func projectSchema(page string) ([]byte, error) {
	described, used := meanings(page), map[place]bool{}
	var problems []error
	schema := project.JSONSchema(func(within, key string) string {
		at := place{within, key}
		if described[at] == "" && !used[at] {
			problems = append(problems, fmt.Errorf("docs/%s needs a row for %s; add it, and run `make docs`", projectPage, at))
		}
		used[at] = true
		return described[at]
	})
	for at := range described {
		if !used[at] {
			problems = append(problems, fmt.Errorf("docs/%s lists %s, which the project file does not take", projectPage, at))
		}
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", " ")
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(schema)
	return text.Bytes(), errors.Join(append(problems, err)...)
}
