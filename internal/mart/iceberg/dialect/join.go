package dialect

import (
	"slices"
	"strconv"
)

// joining is a join whose conditions are sorted by what Trino can do with them.
type joining struct {
	left, right relation
	// Trino hashes on pairs of keys that must be equal, and filters by the rest.
	leftKeys, rightKeys, rest []string
}

func (j joining) on() string {
	conditions := slices.Clone(j.rest)
	for i, key := range j.leftKeys[:min(len(j.leftKeys), len(j.rightKeys))] { // they differ only after a refusal
		conditions = append(conditions, key+" = "+j.rightKeys[i])
	}
	return chain("AND", conditions)
}

// side prints one side of a join as a single FROM item.
func (p *printer) side(o *operator) relation {
	r := p.relation(o)
	r.order = nil
	return p.nest(r, "")
}

func (p *printer) conditions(left, right relation, conditions []joinCondition) joining {
	j := joining{left: left, right: right}
	for _, c := range conditions {
		if c.Right == nil {
			j.rest = append(j.rest, p.test(left, right, c))
		} else {
			j.compare(p, c.Comparison, p.expression(c.Left, left.columns), p.expression(c.Right, right.columns))
		}
	}
	return j
}

func (j *joining) compare(p *printer, comparison string, l, r value) {
	if comparison != equal && comparison != notDistinct {
		j.rest = append(j.rest, p.compare(comparison, l, r))
		return
	}
	p.matchable(l, r)
	j.leftKeys = append(j.leftKeys, p.joinKeys(l, comparison == notDistinct)...)
	j.rightKeys = append(j.rightKeys, p.joinKeys(r, comparison == notDistinct)...)
}

func (o *operator) joinConditions() []joinCondition {
	if o.Condition != nil {
		return []joinCondition{{Left: o.Condition}}
	}
	return o.Conditions
}

func (p *printer) join(o *operator) relation {
	if o.JoinType == "MARK" {
		return p.marked(o, nil)
	}
	j := p.conditions(p.side(o.Children[0]), p.side(o.Children[1]), o.joinConditions())
	left, right := picked(j.left.columns, o.LeftMap), picked(j.right.columns, o.RightMap)
	var r relation
	switch o.JoinType {
	case "":
		r.from = j.left.from + " CROSS JOIN " + j.right.from
	case "INNER", "LEFT", "RIGHT", "FULL":
		r.from = j.left.from + " " + o.JoinType + " JOIN " + j.right.from + " ON " + j.on()
	case "SINGLE":
		r = p.single(j)
	case "SEMI":
		return p.matching(j).with(left...)
	case "ANTI":
		from, found := p.probe(j.left.from, j)
		return relation{from: from}.filtered("NOT " + found).with(left...)
	default:
		p.refuse("a %s JOIN", words(o.JoinType))
	}
	return r.with(left...).with(right...)
}

// asOf joins each left row to the nearest right row that meets the conditions.
func (p *printer) asOf(o *operator) relation {
	left := p.side(o.Children[0])
	n := len(left.columns)
	left = p.nest(left.with(value{sql: "row_number() OVER ()"}), "")
	row := left.columns[n].sql
	left.columns = left.columns[:n]
	j := p.conditions(left, p.side(o.Children[1]), o.Conditions)
	var nearest []ordering
	for _, c := range o.Conditions {
		if c.Comparison != equal && c.Comparison != notDistinct {
			nearest = append(nearest, ordering{Type: "DESCENDING", Expression: c.Right})
			if c.Comparison == lessThan || c.Comparison == atMost {
				nearest[0].Type = "ASCENDING"
			}
		}
	}
	if len(nearest) != 1 || nearest[0].Expression == nil || o.JoinType != "INNER" && o.JoinType != "LEFT" {
		p.refuse("this kind of ASOF JOIN")
		nearest = nil
	}
	r := relation{from: left.from + " " + o.JoinType + " JOIN " + j.right.from + " ON " + j.on()}
	r = r.with(picked(left.columns, o.LeftMap)...).with(picked(j.right.columns, o.RightMap)...)
	return p.firstOfEach(r, []string{row}, p.sortKeys(nearest, j.right.columns))
}

// single joins at most one row, as a subquery that stands for a value must give.
func (p *printer) single(j joining) relation {
	if len(j.rest) > 0 {
		p.refuse("this correlated subquery")
	}
	count := p.name()
	return relation{
		from: j.left.from + " LEFT JOIN (SELECT *, count(*) OVER (" + partitionBy(j.rightKeys) + ") AS " + count + " FROM " + j.right.from + ") ON " + j.on(),
	}.filtered("IF(" + count + " > 1, " + failure("'More than one row returned by a subquery used as an expression'") + ", true)")
}

// perKey reduces the right side to a row for each key, with these aggregates.
// It returns the join's right side with its ON clause, and the aggregates' names.
func (p *printer) perKey(j joining, aggregates ...string) (string, []string) {
	r := relation{from: j.right.from, columns: mapped(slices.Concat(j.rightKeys, aggregates), func(sql string) value { return value{sql: sql} })}
	positions := make([]string, len(j.rightKeys))
	for i := range positions {
		positions[i] = strconv.Itoa(i + 1)
	}
	r = p.nest(r, groupBy(positions))
	names := sqlOf(r.columns)
	j.rightKeys = names[:len(positions)]
	return r.from + " ON " + j.on(), names[len(positions):]
}

// matching keeps the left rows that have a match. As an inner join, it lets
// Trino carry conditions on the keys from one side to the other.
func (p *printer) matching(j joining) relation {
	if len(j.rest) > 0 || len(j.rightKeys) == 0 {
		from, found := p.probe(j.left.from, j)
		return relation{from: from}.filtered(found)
	}
	keys, _ := p.perKey(j)
	return relation{from: j.left.from + " JOIN " + keys}
}

// probe extends a FROM clause so that a condition can tell whether a left row has a match.
func (p *printer) probe(from string, j joining) (extended, found string) {
	if len(j.rest) > 0 || len(j.rightKeys) == 0 {
		return from, "EXISTS (SELECT 1 FROM " + j.right.from + " WHERE " + j.on() + ")"
	}
	keys, names := p.perKey(j, "true")
	return from + " LEFT JOIN " + keys, "(" + names[0] + " IS NOT NULL)"
}

// marked adds the outcome of EXISTS, IN or ANY to each left row. The filters
// are those that its rows are about to meet.
func (p *printer) marked(o *operator, filters []*expression) relation {
	left, right := p.side(o.Children[0]), p.side(o.Children[1])
	j := p.conditions(left, right, o.joinConditions())
	columns := picked(left.columns, o.LeftMap)
	mark := func(r relation, sql string) relation {
		return r.with(columns...).with(value{sql: sql, typ: booleanType, binding: binding{Table: o.MarkIndex}})
	}
	if slices.ContainsFunc(filters, func(e *expression) bool { return e.Type == "BOUND_REF" && e.Index == len(columns) }) {
		return mark(p.matching(j), "true")
	}
	// The conditions that tie a subquery to its outer row are never unknown.
	var ties, tests []joinCondition
	for _, c := range o.joinConditions() {
		if c.Comparison == notDistinct {
			ties = append(ties, c)
		} else {
			tests = append(tests, c)
		}
	}
	isIn := len(tests) == 1 && tests[0].Comparison == equal
	if isIn && len(j.leftKeys) == 1 {
		return mark(relation{from: left.from}, "("+j.leftKeys[0]+" IN (SELECT "+j.rightKeys[0]+" FROM "+right.from+"))")
	}
	from, found := p.probe(left.from, j)
	if len(tests) == 0 {
		return mark(relation{from: from}, found)
	}
	tied := p.conditions(left, right, ties)
	var unknown string
	if isIn {
		keys, names := p.perKey(tied, "bool_or("+p.expression(tests[0].Right, right.columns).sql+" IS NULL)")
		from += " LEFT JOIN " + keys
		unknown = names[0] + " OR " + names[0] + " IS NOT NULL AND " + p.expression(tests[0].Left, left.columns).sql + " IS NULL"
	} else {
		for _, test := range tests {
			tied.rest = append(tied.rest, "coalesce("+p.test(left, right, test)+", true)")
		}
		from, unknown = p.probe(from, tied)
	}
	return mark(relation{from: from}, "CASE WHEN "+found+" THEN true WHEN "+unknown+" THEN NULL ELSE false END")
}

func (p *printer) test(left, right relation, c joinCondition) string {
	if c.Right == nil {
		return p.expression(c.Left, slices.Concat(left.columns, right.columns)).sql
	}
	return p.compare(c.Comparison, p.expression(c.Left, left.columns), p.expression(c.Right, right.columns))
}
