package file

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"tidemark/internal/project"
	"tidemark/internal/schema"
	"tidemark/internal/source/file/cell"
	"tidemark/internal/source/file/format"
)

// chooseTypes gives each column a type, and each file the fields that read it.
func (r *read) chooseTypes() error {
	doubt, observed := r.typeColumns(), false
	// An open last row counts too, unless the other rows show that it is cut short.
	for _, p := range r.reading {
		if row := p.lastRow; row != nil && !cutShort(p.fields, row) {
			row.Open, p.lastRow, observed = false, nil, true
			p.rows--
			r.observer(p, &p.findings)(row)
		}
	}
	if observed {
		return r.typeColumns()
	}
	return doubt
}

// typeColumns goes on past a doubt, and returns the first.
func (r *read) typeColumns() (doubt error) {
	proofs := make([]proof, len(r.reading))
	for i, p := range r.reading {
		proofs[i], p.fields = newProof(p), make([]format.Field, len(r.columns))
		p.mark.Styles = maps.Clone(r.boundStyles(p))
	}
	r.remarks = nil
	for i := range r.columns {
		doubt = cmp.Or(doubt, r.typeColumn(i, proofs))
	}
	return doubt
}

// boundStyles are those in which a file's rows were loaded, and must still be read.
func (r *read) boundStyles(p *piece) map[string]cell.Style {
	if r.fresh || p.change != unchanged && p.change != grown {
		return nil
	}
	return p.old.Styles
}

// proof is the styles that a file's own cells settle.
type proof struct {
	columns []cell.Style
	file    cell.Style // what its columns agree on
}

func newProof(p *piece) proof {
	styles := make([]cell.Style, len(p.evidence))
	for i := range p.evidence {
		styles[i] = p.evidence[i].Proves(p.layout.Habit)
	}
	// Beside commas and real decimal points, "1,2" is a list.
	if p.layout.Habit == cell.Points && slices.ContainsFunc(styles, func(s cell.Style) bool { return s.Decimal == cell.Point }) {
		for i := range styles {
			styles[i].Decimal = cell.Point
		}
	}
	return proof{styles, cell.Agreed(styles...)}
}

func (r *read) typeColumn(index int, proofs []proof) error {
	c := &r.columns[index]
	styles := make([]cell.Style, len(r.reading))
	for i := range proofs {
		styles[i] = proofs[i].columns[index]
	}
	last := r.last.Styles[c.key]
	elsewhere := cell.Agreed(styles...).Or(last)
	var need cell.Need
	isText := c.fixed()
	for i, p := range r.reading {
		e := &p.evidence[index]
		usual := cell.Agreed(elsewhere, e.Suggests(p.layout.Habit))
		styles[i] = r.rules.Or(r.boundStyles(p)[c.key]).Or(e.Bearing(styles[i].Or(proofs[i].file).Or(usual)))
		need, isText = need.With(e.Need(styles[i])), isText || e.IsText()
	}
	switch stated := r.stated(index); {
	case c.rules.Declared:
	case stated != schema.Type{}:
		c.Type = need.Widen(common(c.held, stated))
	case c.held == schema.Type{}:
		c.Type, c.untyped = need.Type(), need.Empty() && !c.fileName
	default:
		c.Type = need.Widen(c.held)
	}
	r.shape.Columns[index].Type = c.Type
	var doubt error
	for i, p := range r.reading {
		p.fields[index] = r.newField(p, c, styles[i])
		if !isText {
			doubt = cmp.Or(doubt, r.doubtStyle(p, c, &p.evidence[index], styles[i]))
		}
		if c.Type != textType {
			r.keepStyle(p, c, p.evidence[index].Bearing(styles[i]))
		}
	}
	r.remarkOnType(index, need)
	return doubt
}

func (r *read) keepStyle(p *piece, c *column, style cell.Style) {
	if style == (cell.Style{}) {
		return
	}
	last := r.last.Styles[c.key]
	if cell.Agreed(style, last) != style.Or(last) && r.boundStyles(p)[c.key] == (cell.Style{}) && r.rules.Style == (cell.Style{}) {
		r.remarks = append(r.remarks, fmt.Sprintf("%s: the cells of %q show %s, unlike those loaded before", p.name, c.Name, style))
	}
	if p.mark.Styles == nil {
		p.mark.Styles = map[string]cell.Style{}
	}
	p.mark.Styles[c.key] = style.Or(p.mark.Styles[c.key])
}

// doubtStyle refuses to guess between two readings of a cell.
func (r *read) doubtStyle(p *piece, c *column, e *cell.Evidence, style cell.Style) error {
	const orderRemedy = "set `date_format`, such as \"%d/%m/%Y\" or \"%m/%d/%Y\""
	var seen *cell.Sighting
	var problem string
	only := e.Orders.Only
	switch {
	case r.rules.Order == "" && only[0] != nil && only[1] != nil:
		seen, problem = only[1], fmt.Sprintf("has the month first, while %q has the day first; correct the file, or %s", only[0].Text, orderRemedy)
	case r.rules.Order == "" && (style.Order == cell.DayFirst && only[1] != nil || style.Order == cell.MonthFirst && only[0] != nil):
		seen, problem = cmp.Or(only[:]...), fmt.Sprintf("cannot be read %s, as the rows before it were; correct the file, or %s", style.Order, orderRemedy)
	case c.Type == textType:
	case style.Order == "" && e.Orders.Either != nil:
		seen, problem = e.Orders.Either, "could have the day or the month first, and no row settles it; "+orderRemedy
	case style.Decimal == "" && e.Marks != cell.Choice{}:
		seen = cmp.Or(e.Marks.Either, e.Marks.Only[1], e.Marks.Only[0])
		problem = "could have a fraction or thousands, and no row settles it; set `decimal` to \".\" or \",\""
	}
	if seen == nil {
		return nil
	}
	name := c.Name
	return &format.Doubt{
		Message: fmt.Sprintf("%s: %q in the column %q %s", p.locate(seen.At), seen.Text, name, problem),
		Settle: func(t *project.Table) {
			if t.Types == nil {
				t.Types = map[string]schema.Type{}
			}
			t.Types[name] = textType
		},
	}
}

// remarkOnType explains a type that the user may not expect.
func (r *read) remarkOnType(index int, need cell.Need) {
	c := &r.columns[index]
	if c.rules.Declared || c.Type == c.held {
		return
	}
	for _, p := range r.reading {
		if p.observed != nil && p.observed[index].Note != "" {
			r.remarks = append(r.remarks, p.name+": "+p.observed[index].Note)
			return
		}
	}
	remark := ""
	if c.held != (schema.Type{}) {
		remark = fmt.Sprintf("the column %q widens from %s to %s", c.Name, c.held, c.Type)
	}
	for _, p := range r.reading {
		if stray := p.evidence[index].Stray(); stray != nil {
			remark = fmt.Sprintf("the column %q is text because %s of %s has %q; `null_text` names a cell that stands for no value",
				c.Name, p.contents.Locate(stray.At), p.name, stray.Text)
			break
		}
	}
	if need.Codes() && c.Type == textType {
		remark = fmt.Sprintf("the column %q is text because its numbers are all stored as text or spelled like codes; `types` can make it a number", c.Name)
	}
	if need.TooLong() && c.Type == textType {
		remark = fmt.Sprintf("the column %q is text because its numbers need more than %d digits; `types` can set another type", c.Name, schema.MaxPrecision)
	}
	if remark != "" {
		r.remarks = append(r.remarks, remark)
	}
}
