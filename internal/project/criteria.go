package project

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"tidemark/internal/sqltext"
	"tidemark/internal/suggest"
)

// CriteriaState says whether a criteria may be used.
type CriteriaState string

// The states.
const (
	Draft CriteriaState = "draft"
	Ready CriteriaState = "ready"
)

func (CriteriaState) choices() []string { return []string{string(Draft), string(Ready)} }

// Criteria is a named set of conditions, all of which a row must meet.
type Criteria struct {
	Name string `yaml:"-" json:"name"`

	Conditions []Condition   `yaml:"conditions,short" json:"conditions"`
	State      CriteriaState `yaml:"state" json:"state"`
}

// Condition is SQL, or a column or expression with an operator and its values.
type Condition struct {
	SQL        string   `yaml:"sql,short" json:"sql,omitempty"`
	Column     string   `yaml:"column" json:"column,omitempty"`
	Expression string   `yaml:"expression" json:"expression,omitempty"`
	Operator   string   `yaml:"operator" json:"operator,omitempty"`
	Value      []string `yaml:"value" json:"value,omitempty"`

	written *Condition // as the file has it, if that names a variable
}

// operators gives how many values each takes; -1 for any number.
var operators = map[string]int{
	"=": 1, "!=": 1, "<>": 1, "<": 1, "<=": 1, ">": 1, ">=": 1, "like": 1, "not like": 1,
	"between": 2, "not between": 2, "in": -1, "not in": -1, "is null": 0, "is not null": 0,
}

var (
	plainNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?$`)
	plainColumn = regexp.MustCompile(`^[\pL\pN_ ]+$`)
)

// Where spells the criteria as one condition.
func (c *Criteria) Where(d sqltext.Dialect) string {
	return sqltext.Join(c.Conditions, " AND ", func(condition Condition) string { return condition.where(d) })
}

func (c Condition) where(d sqltext.Dialect) string {
	if c.SQL != "" {
		return sqltext.Enclosed(c.SQL)
	}
	subject, isColumn := sqltext.Enclosed(cmp.Or(c.Expression, c.Column)), plainColumn.MatchString(c.Column)
	if isColumn {
		subject = d.Name(c.Column)
	}
	// Quoted, a value takes its column's type, so that 007 stays a code and 7 can be one.
	value := func(text string) string {
		if plainNumber.MatchString(text) && (!isColumn || strings.Contains(text, ".")) {
			return text
		}
		return d.String(text)
	}
	operator := " " + strings.ToUpper(c.Operator)
	switch operators[c.Operator] {
	case 0:
		return subject + operator
	case -1:
		return subject + operator + " (" + sqltext.List(c.Value, value) + ")"
	}
	return subject + operator + " " + sqltext.Join(c.Value, " AND ", value)
}

// NamedCriteria returns the named criteria, or nil.
func (p *Project) NamedCriteria(name string) *Criteria {
	return find(p.Criteria, name, func(c *Criteria) string { return c.Name })
}

// ReadyCriteria returns the named criteria, if it may be used.
func (p *Project) ReadyCriteria(name string) (*Criteria, error) {
	switch found := p.NamedCriteria(name); {
	case found == nil:
		return nil, Problemf("there is no criteria %q; %s", name, suggest.Hint(name, names(p.Criteria, func(c *Criteria) string { return c.Name })))
	case found.State == Draft:
		return nil, Problemf("the criteria %s is a draft, which cannot be used; set its `state: ready`", found.Name)
	default:
		return found, nil
	}
}

func (c *checker) criteria(criteria *Criteria) {
	here := at("criteria", criteria.Name, "conditions")
	criteria.State = cmp.Or(criteria.State, Ready)
	if len(criteria.Conditions) == 0 && criteria.State == Ready {
		c.reportf(here, "list at least one condition")
	}
	for i := range criteria.Conditions {
		condition := &criteria.Conditions[i]
		condition.Operator = strings.ToLower(strings.Join(strings.Fields(condition.Operator), " "))
		wanted, known := operators[condition.Operator]
		switch structured := condition.Column+condition.Expression+condition.Operator != "" || condition.Value != nil; {
		case condition.SQL != "" && !structured:
		case condition.SQL != "" || (condition.Column == "") == (condition.Expression == ""):
			c.reportf(here, "write condition %d as SQL, or as `column` (or `expression`), `operator` and `value`", i+1)
		case !known:
			c.reportf(here, "%q is no operator; %s", condition.Operator, suggest.Hint(condition.Operator, slices.Sorted(maps.Keys(operators))))
		case wanted >= 0 && len(condition.Value) != wanted, wanted < 0 && len(condition.Value) == 0:
			c.reportf(here, "condition %d has the wrong number of values for %s", i+1, condition.Operator)
		}
	}
}
