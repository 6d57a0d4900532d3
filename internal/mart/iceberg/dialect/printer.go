package dialect

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// printer holds the state of one printing. It keeps the first refusal and goes
// on with placeholders, so that the result's types are known in any case.
type printer struct {
	Options
	root    *operator
	err     error
	inexact bool
	names   int
	with    []string
	sharing int                       // how many enclosing CTEs have several references
	shared  map[uint64]sharedRelation // by the index of their CTE
}

// longestQuery is the default of Trino's query.max-length.
const longestQuery = 1_000_000

func newPrinter(plan *Plan, o Options) *printer {
	o.TimeZone = cmp.Or(o.TimeZone, "UTC")
	return &printer{Options: o, root: plan.root, shared: map[uint64]sharedRelation{}}
}

func (p *printer) query(root *operator, column func(*printer, value) string) (Query, error) {
	r := p.named(p.relation(root))
	items := make([]string, len(r.columns))
	for i, c := range r.columns {
		p.stored(c.typ)
		items[i] = column(p, c) + " AS c" + strconv.Itoa(i)
	}
	sql := r.selecting(items) + orderBy(r.order)
	if len(p.with) > 0 {
		sql = "WITH " + strings.Join(p.with, ",\n") + "\n" + sql
	}
	if len(sql) > longestQuery {
		p.refuse("a query of more than %d characters in Trino's SQL", longestQuery)
	}
	if p.err != nil {
		return Query{}, p.err
	}
	return Query{sql, r.types()}, nil
}

// refuse notes what cannot be printed, and returns a placeholder.
func (p *printer) refuse(format string, args ...any) string {
	if p.err == nil {
		p.err = Unsupported{fmt.Sprintf(format, args...)}
	}
	return "NULL"
}

// refuseUsers refuses what is right only for the purposes of Tidemark's own queries.
func (p *printer) refuseUsers(format string, args ...any) {
	if p.Strict {
		p.refuse(format, args...)
	}
}

// name returns a name that nothing else in the query has.
func (p *printer) name() string {
	p.names++
	return "v" + strconv.Itoa(p.names)
}

func (p *printer) stored(t Type) string {
	stored, err := t.Trino()
	p.err = cmp.Or(p.err, err)
	return stored
}

// as is Trino's own cast to a stored type.
func (p *printer) as(sql string, t Type) string { return "CAST(" + sql + " AS " + p.stored(t) + ")" }

// longestRepeated bounds the expressions that are written out more than once,
// which keeps the query's size linear in the plan's.
const longestRepeated = 100

// let gives body an expression that it may repeat.
func (p *printer) let(sql string, body func(string) string) string {
	if len(sql) <= longestRepeated {
		return body(sql)
	}
	return p.each("ARRAY["+sql+"]", body) + "[1]"
}

// each maps the elements of an array.
func (p *printer) each(array string, body func(element string) string) string {
	element := p.name()
	return "transform(" + array + ", " + element + " -> " + body(element) + ")"
}

// fill puts expressions in the places $1 to $9 of a template, which holds no text of a user's.
func (p *printer) fill(template string, args ...string) string {
	var bind func(pairs []string) string
	bind = func(pairs []string) string {
		i := len(pairs) / 2
		if i == len(args) {
			return strings.NewReplacer(pairs...).Replace(template)
		}
		place := "$" + strconv.Itoa(i+1)
		next := func(sql string) string { return bind(append(pairs, place, sql)) }
		if strings.Count(template, place) > 1 {
			return p.let(args[i], next)
		}
		return next(args[i])
	}
	return bind(nil)
}

// failure ends the query with an error that TRY catches: 7 is INVALID_FUNCTION_ARGUMENT.
func failure(message string) string { return "fail(7, " + message + ")" }

func mapped[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

// chain joins conditions by AND or OR as a balanced tree, since Trino recurses into them.
func chain(word string, conditions []string) string {
	switch n := len(conditions); {
	case n == 0:
		return strconv.FormatBool(word == "AND")
	case n == 1:
		return conditions[0]
	case n > 16:
		conditions = []string{chain(word, conditions[:n/2]), chain(word, conditions[n/2:])}
	}
	return "(" + strings.Join(conditions, " "+word+" ") + ")"
}

// words turns the name of a DuckDB constant into words for a message.
func words(constant string) string {
	return strings.ReplaceAll(strings.TrimPrefix(constant, "LOGICAL_"), "_", " ")
}
