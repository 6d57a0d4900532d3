package project

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // so that a zone is known on a machine without zone files
	"unicode"
)

// checker applies defaults and collects the mistakes that take more than one value to see.
type checker struct {
	*Project
	problems Problems
	taken    map[string]string // the section of each object, by its folded name
}

// at is a path from the top of the file.
func at(path ...string) []string { return path }

func (c *checker) reportf(path []string, format string, args ...any) {
	c.problems = append(c.problems, c.Problem(fmt.Sprintf(format, args...), path...))
}

var memorySize = regexp.MustCompile(`(?i)^\d+(\.\d+)? ?[MGT]i?B$`)

func (p *Project) check() Problems {
	c := &checker{Project: p, taken: map[string]string{}}
	c.mart()
	const month = Span(30 * 24 * time.Hour)
	p.KeepLog, p.KeepJournal = cmp.Or(p.KeepLog, month), cmp.Or(p.KeepJournal, month)
	c.timeZone(at("time_zone"), p.TimeZone)
	for _, criteria := range p.Criteria {
		c.criteria(criteria)
	}
	if p.MemoryLimit != "" && !memorySize.MatchString(p.MemoryLimit) {
		c.reportf(at("memory_limit"), "%q is not a size; write it as 2GB or 512MB", p.MemoryLimit)
	}
	for _, s := range p.Sources {
		if s.URL == "" && len(s.Unset) == 0 {
			c.reportf(at("sources", s.Name), "give the database's URL, such as postgres://user@host/database")
		}
	}
	for _, t := range p.Tables {
		c.name("tables", t.Name)
		c.table(t)
	}
	c.captures()
	for _, e := range p.Entities {
		c.name("entities", e.Name)
		c.entity(e)
	}
	for _, cube := range p.Cubes {
		c.name("cubes", cube.Name)
		c.cube(cube)
	}
	c.outputs()
	for _, g := range p.Groups {
		c.group(g)
	}
	return c.problems
}

func (c *checker) timeZone(path []string, name string) {
	if _, err := time.LoadLocation(name); err != nil || name == "Local" {
		c.reportf(path, "%q is not a time zone; use a name such as UTC or Europe/Oslo", name)
	}
}

// maxNameLength leaves names usable as file names.
const maxNameLength = 200

func (c *checker) name(section, name string) {
	folded := strings.ToLower(name)
	switch {
	case name == "" || len(name) > maxNameLength || strings.ContainsAny(name, `/\`) || strings.ContainsFunc(name, unicode.IsControl):
		c.reportf(at(section, name), "a name takes 1 to %d bytes, and no slash or control character", maxNameLength)
	case strings.HasPrefix(folded, "_tidemark"):
		c.reportf(at(section, name), "names that start with _tidemark are reserved; choose another")
	case c.taken[folded] != "":
		c.reportf(at(section, name), "this name is already used under %s, letter case aside; choose another", c.taken[folded])
	}
	c.taken[folded] = section
}

// distinct reports an empty or repeated name in a list.
func (c *checker) distinct(path, list []string) {
	seen := map[string]bool{}
	for _, name := range list {
		if name == "" || seen[strings.ToLower(name)] {
			c.reportf(path, "%q is empty or listed twice; remove it", name)
		}
		seen[strings.ToLower(name)] = true
	}
}

// CheckName reports whether an object could take this name.
func CheckName(name string) error {
	c := &checker{Project: &Project{}, taken: map[string]string{}}
	if c.name("", name); len(c.problems) > 0 {
		return Problemf("%q cannot be a name%s", name, strings.TrimPrefix(c.problems[0].Message, "."+name))
	}
	return nil
}

// storage checks the options that tables and entities share.
func (c *checker) storage(section, name string, s *Storage) {
	s.Refresh = cmp.Or(s.Refresh, Incremental)
	if s.CriteriaName != "" {
		var err error
		if s.Criteria, err = c.ReadyCriteria(s.CriteriaName); err != nil {
			c.reportf(at(section, name, "criteria"), "%v", err)
		}
	}
	c.distinct(at(section, name, "partition_by"), s.PartitionBy)
	c.distinct(at(section, name, "sort_by"), s.SortBy)
	for _, columns := range s.Indexes {
		if c.distinct(at(section, name, "indexes"), columns); len(columns) == 0 {
			c.reportf(at(section, name, "indexes"), "an index needs a column")
		}
	}
}
