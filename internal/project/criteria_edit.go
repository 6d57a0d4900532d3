package project

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"tidemark/internal/sqltext"
)

// Limits on a criteria that is not written by hand.
const (
	maxConditions   = 50
	maxCriteriaSize = 64 << 10
)

// Version changes whenever the criteria does. It is "" for nil.
func (c *Criteria) Version() string {
	if c == nil {
		return ""
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", c.Name, c.State, names(c.Conditions, Condition.yaml))))
}

// Check reports the mistakes in a criteria that is not from the file, and fills in its defaults.
func (c *Criteria) Check() error {
	if len(c.Conditions) > maxConditions || len(fmt.Sprint(*c)) > maxCriteriaSize {
		return Problemf("the criteria is past the limit of %d conditions or %d KiB; write it in the project file", maxConditions, maxCriteriaSize>>10)
	}
	if !slices.Contains([]CriteriaState{"", Draft, Ready}, c.State) {
		return Problemf("%q is no state; use draft or ready", c.State)
	}
	checking := &checker{Project: &Project{}}
	if checking.criteria(c); len(checking.problems) > 0 {
		return checking.problems
	}
	return nil
}

// Code returns the part of a condition that is run as it was typed, if any.
func (c Condition) Code() string {
	if plainColumn.MatchString(c.Column) {
		return ""
	}
	return cmp.Or(c.SQL, c.Expression, c.Column)
}

// Equal reports whether two conditions are written alike.
func (c Condition) Equal(other Condition) bool { return c.yaml() == other.yaml() }

func (c Condition) yaml() string {
	spell := scalar
	if c.written != nil {
		c, spell = *c.written, literal
	}
	if c.SQL != "" {
		return spell(c.SQL)
	}
	text := "{column: " + spell(c.Column)
	if c.Expression != "" {
		text = "{expression: " + spell(c.Expression)
	}
	if text += ", operator: " + spell(c.Operator); len(c.Value) == 1 {
		text += ", value: " + spell(c.Value[0])
	} else if len(c.Value) > 1 {
		text += ", value: [" + sqltext.List(c.Value, spell) + "]"
	}
	return text + "}"
}

// UsersOf returns the objects to which a criteria is attached.
func (p *Project) UsersOf(criteria string) []string {
	users := []string{}
	add := func(name string, s Storage) {
		if strings.EqualFold(s.CriteriaName, criteria) {
			users = append(users, name)
		}
	}
	for _, t := range p.Tables {
		add(t.Name, t.Storage)
	}
	for _, e := range p.Entities {
		add(e.Name, e.Storage)
	}
	return users
}

// SaveCriteria writes a checked criteria into the project file. version is that
// of the criteria which it replaces, or "" for a new one.
func (p *Project) SaveCriteria(c Criteria, version string) error {
	return p.edit(func(now, wanted *Project, e *editor) error {
		was, err := now.criteriaAt(c.Name, version, c.State == Draft)
		if err != nil {
			return err
		}
		if was == nil {
			was = &Criteria{Name: c.Name}
			wanted.Criteria = append(wanted.Criteria, &Criteria{Name: c.Name})
		}
		c.Name = was.Name
		*wanted.NamedCriteria(c.Name) = c
		same := slices.EqualFunc(was.Conditions, c.Conditions, Condition.Equal)
		if was.State == Ready && !same {
			return Problemf("the criteria %s is ready, and only a draft can be edited; make it a draft first", c.Name)
		}
		if at := e.find("criteria", c.Name); len(at.rest) == 0 && !e.holds(ast.MappingType, "criteria", c.Name) {
			e.set("{conditions: "+e.shortConditions(at.value, was)+"}", "criteria", c.Name)
		}
		if was.State != c.State {
			e.set(string(c.State), "criteria", c.Name, "state")
		}
		if !same {
			e.setConditions(c.Name, slices.Clone(was.Conditions), c.Conditions)
		}
		return nil
	})
}

// shortConditions respells, on one line, a criteria that is written as just its conditions. Variables stay variables.
func (e *editor) shortConditions(node ast.Node, c *Criteria) string {
	written := names(c.Conditions, Condition.yaml)
	for i, item := range items(unanchored(node)) {
		if s := e.spanOf(item); i < len(written) && item.Type() == ast.StringType {
			written[i] = literal(scalarText(item))
		} else if i < len(written) && s.end > 0 && e.text[s.start] == '{' && e.lineEnd(s.start) >= s.end {
			written[i] = e.text[s.start:s.end]
		}
	}
	return "[" + strings.Join(written, ", ") + "]"
}

// setConditions leaves alone those that stay, with their comments and variables.
func (e *editor) setConditions(name string, have, want []Condition) {
	for i := 0; i < max(len(have), len(want)); i++ {
		switch item := at("criteria", name, "conditions", strconv.Itoa(i)); {
		case !e.holds(ast.SequenceType, item[:3]...):
			e.set("["+sqltext.List(want, Condition.yaml)+"]", item[:3]...)
			return
		case i >= len(want), len(have) > len(want) && !have[i].Equal(want[i]):
			e.remove(item...)
			have = slices.Delete(have, i, i+1)
			i--
		case i >= len(have), !have[i].Equal(want[i]):
			e.set(want[i].yaml(), item...)
		}
	}
}

// RemoveCriteria takes a criteria, as it was at this version, out of the project file.
func (p *Project) RemoveCriteria(name, version string) error {
	return p.edit(func(now, wanted *Project, e *editor) error {
		was, err := now.criteriaAt(name, version, true)
		if was == nil {
			return cmp.Or(err, error(Problemf("there is no criteria %q", name)))
		}
		wanted.Criteria = slices.DeleteFunc(wanted.Criteria, func(c *Criteria) bool { return c.Name == was.Name })
		e.remove("criteria", was.Name)
		return nil
	})
}

// criteriaAt returns a criteria, or nil, if it is still at this version and, where that is needed, unused.
func (p *Project) criteriaAt(name, version string, unused bool) (*Criteria, error) {
	switch c, users := p.NamedCriteria(name), p.UsersOf(name); {
	case c != nil && version == "":
		return nil, Problemf("there is a criteria %s already; choose another name, or give its version", c.Name)
	case c.Version() != version:
		return nil, Problemf("the criteria %s has been changed meanwhile; load it again", name)
	case unused && len(users) > 0:
		return nil, Problemf("the criteria %s is attached to %s; detach it first", name, strings.Join(users, ", "))
	default:
		return c, nil
	}
}

// AttachCriteria limits a table or an entity to a criteria or, for "", to none.
func (p *Project) AttachCriteria(object, criteria string) error {
	return p.edit(func(now, wanted *Project, e *editor) error {
		object, err := now.Resolve(object)
		if err == nil && criteria != "" {
			_, err = now.ReadyCriteria(criteria)
		}
		if err != nil {
			return err
		}
		section := "tables"
		if t := wanted.Table(object); t != nil {
			t.CriteriaName = criteria
		} else if entity := find(wanted.Entities, object, func(e *Entity) string { return e.Name }); entity != nil {
			section, entity.CriteriaName = "entities", criteria
		} else {
			return Problemf("%s is a cube, which follows its fact; attach the criteria to that", object)
		}
		if criteria == "" {
			e.remove(section, object, "criteria")
		} else {
			e.set(scalar(criteria), section, object, "criteria")
		}
		return nil
	})
}
