package project

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"
)

// CheckName reports whether an object could take this name.
func CheckName(name string) error {
	c := &checker{Project: &Project{}, taken: map[string]string{}}
	if c.name("", name); len(c.problems) > 0 {
		return Problemf("%q cannot be a name%s", name, strings.TrimPrefix(c.problems[0].Message, "."+name))
	}
	return nil
}

// RenameObject changes the key under which the project file defines an object, and nothing else in it.
func (p *Project) RenameObject(name, to string) error {
	raw, err := os.ReadFile(p.places.file)
	if err != nil {
		return err
	}
	written, err := yaml.Marshal(to)
	if err != nil {
		return err
	}
	lines := strings.SplitAfter(string(raw), "\n")
	key := regexp.MustCompile(`(^|[\s{,])["']?` + regexp.QuoteMeta(name) + `["']?\s*:`)
	for _, section := range []string{"tables", "entities", "cubes"} {
		line := p.places.lines[section+pathSeparator+name]
		if line == 0 || line > len(lines) {
			continue
		}
		if at := key.FindStringSubmatchIndex(lines[line-1]); at != nil {
			lines[line-1] = lines[line-1][:at[3]] + strings.TrimSpace(string(written)) + ":" + lines[line-1][at[1]:]
			return p.save([]byte(strings.Join(lines, "")))
		}
	}
	return Problemf("%s cannot be found in %s; rename it there by hand", name, p.places.file)
}

// save replaces the project file whole, or not at all.
func (p *Project) save(text []byte) error {
	path, err := filepath.EvalSymlinks(p.places.file)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", text, info.Mode()); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
