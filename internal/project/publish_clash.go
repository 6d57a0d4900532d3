package project

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// claim is a file or a glob that an output must keep off.
type claim struct{ pattern, owner string }

func (c *checker) claims() []claim {
	own, _ := filepath.Abs(c.places.file)
	claims := []claim{{c.Mart, "the mart"}, {own, "the project file"}}
	for _, t := range c.Tables {
		if t.File != "" {
			claims = append(claims, claim{t.File, "read by the table " + t.Name})
		}
	}
	for _, e := range c.Entities {
		if e.SQLFile != "" {
			claims = append(claims, claim{c.Path(e.SQLFile), "read by the entity " + e.Name})
		}
	}
	for _, s := range c.Sources {
		if scheme, rest, _ := strings.Cut(s.URL, ":"); strings.HasPrefix(strings.ToLower(scheme), "sqlite") {
			file, _, _ := strings.Cut(strings.TrimPrefix(rest, "//"), "?")
			claims = append(claims, claim{c.Path(file), "the source " + s.Name})
		}
	}
	for i := range claims {
		claims[i].pattern = canonical(claims[i].pattern)
	}
	return claims
}

// outputClashes reports an output that would write over what the project reads, or over another output.
func (c *checker) outputClashes() {
	if len(c.Outputs) == 0 {
		return
	}
	claims, writers := c.claims(), map[string]*Output{}
	for _, o := range c.Outputs {
		if len(o.To.Unset) > 0 {
			continue
		}
		for _, object := range o.Objects {
			place := strings.Join([]string{o.To.Text, o.Schema, object}, pathSeparator)
			if o.Format != "" {
				place = canonical(o.Path(object))
			}
			if other := writers[place]; other != nil && other != o {
				c.reportf(at("publish", o.Name, "to"), "the output %s also puts %s there; choose another place", other.Name, object)
			}
			writers[place] = o
			for _, claim := range claims {
				if o.Format != "" && o.reaches(place, claim.pattern) {
					c.reportf(at("publish", o.Name, "to"), "it would write %s, which is %s; choose another place", o.Path(object), claim.owner)
					return
				}
			}
		}
	}
}

// reaches reports whether the output, writing at a place, writes a file that a path or glob names. Both are canonical.
func (o *Output) reaches(place, pattern string) bool {
	if o.manyFiles() {
		if strings.HasPrefix(pattern, place+"/") {
			return true
		}
		place += strings.Repeat("/*", len(o.PartitionBy)) + "/*." + string(o.Format)
	}
	// The folders that both start with are no glob, whatever characters they have.
	shared := 0
	for i := 0; i < min(len(place), len(pattern)) && place[i] == pattern[i]; i++ {
		if place[i] == '/' {
			shared = i + 1
		}
	}
	matches, _ := doublestar.Match(pattern[shared:], place[shared:])
	return matches || place == pattern
}

// canonical follows links as far as the path exists, and folds letter case as some file systems do.
func canonical(path string) string {
	head, tail := filepath.Clean(path), ""
	for head != filepath.Dir(head) {
		if _, err := os.Stat(head); err == nil {
			break
		}
		head, tail = filepath.Dir(head), filepath.Join(filepath.Base(head), tail)
	}
	if resolved, err := filepath.EvalSymlinks(head); err == nil {
		head = resolved
	}
	return strings.ToLower(filepath.ToSlash(filepath.Join(head, tail)))
}

// Writes reports whether an output writes a file that this path or glob names.
func (o *Output) Writes(pattern string) bool {
	for _, object := range o.Objects {
		if o.Format != "" && o.reaches(canonical(o.Path(object)), canonical(pattern)) {
			return true
		}
	}
	return false
}
