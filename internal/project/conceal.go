package project

import (
	"cmp"
	"encoding/hex"
	"errors"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
)

// minSecret is the length below which a value hides nothing, and would be found in any text.
const minSecret = 4

// variables are the values of those that a project's SQL names, by their ${NAME}.
type variables map[string]string

func holdsSQL(path []string) bool {
	return len(path) > 0 && (path[0] == "criteria" || path[0] == "cubes" || slices.Contains([]string{"sql", "query"}, path[len(path)-1]))
}

func (v variables) note(written string) {
	for _, found := range variable.FindAllStringSubmatch(written, -1) {
		if !strings.HasPrefix(found[0], "$$") {
			v[found[0]] = os.Getenv(found[1])
		}
	}
}

// Conceal puts back ${NAME} for the value of each variable in the project's SQL, since that may be a secret.
func (p *Project) Conceal(text string) string {
	longestFirst := func(a, b string) int { return cmp.Or(len(p.inSQL[b])-len(p.inSQL[a]), cmp.Compare(a, b)) }
	var pairs []string
	for _, name := range slices.SortedFunc(maps.Keys(p.inSQL), longestFirst) {
		if value := p.inSQL[name]; len(value) >= minSecret {
			// A literal doubles its quotes or, for MySQL, may be hexadecimal.
			pairs = append(pairs, name, name, strings.ReplaceAll(value, "'", "''"), name, value, name, hex.EncodeToString([]byte(value)), name)
		}
	}
	if pairs == nil {
		return text
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// ConcealError is Conceal for an error's message.
func (p *Project) ConcealError(err error) error {
	if err == nil || p.Conceal(err.Error()) == err.Error() {
		return err
	}
	return errors.New(p.Conceal(err.Error()))
}

func (c Condition) texts() string {
	return strings.Join(append([]string{c.SQL, c.Column, c.Expression, c.Operator}, c.Value...), "\x00")
}

// keepWritten remembers how a condition that names a variable stands in the file.
func (d *decoder) keepWritten(node ast.Node, c *Condition) {
	written, named := &Condition{}, variables{}
	again := &decoder{places: places{lines: map[string]int{}}, anchors: d.anchors, values: d.values, verbatim: true}
	again.value(node, reflect.ValueOf(written), nil)
	if named.note(written.texts()); len(named) > 0 {
		c.written = written
	}
}

func (c Condition) shown() Condition {
	shown := *cmp.Or(c.written, &c)
	shown.Operator = c.Operator
	return shown
}

// Shown returns the criteria with its variables unexpanded.
func (c *Criteria) Shown() Criteria {
	shown := *c
	shown.Conditions = slices.Clone(c.Conditions)
	for i, condition := range c.Conditions {
		shown.Conditions[i] = condition.shown()
	}
	return shown
}

// RestoreVariables undoes Shown for the conditions that the project has. No other can read the environment.
func (p *Project) RestoreVariables(c *Criteria) error {
	known := map[string]Condition{}
	for _, own := range p.Criteria {
		for _, condition := range own.Conditions {
			known[condition.shown().texts()] = condition
		}
	}
	for i, condition := range c.Conditions {
		if own, found := known[condition.texts()]; found {
			c.Conditions[i] = own
			continue
		}
		for _, name := range variable.FindAllString(condition.texts(), -1) {
			if _, used := p.inSQL[name]; used {
				return Problemf("condition %d: one that names the variable %s can only be written in the project file; edit it there", i+1, name)
			}
		}
	}
	return nil
}
