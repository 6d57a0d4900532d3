package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/plan/graph"
	"tidemark/internal/project"
	"tidemark/internal/schema"
	"tidemark/internal/source"
	"tidemark/internal/sqltext"
	"tidemark/internal/suggest"
)

// backfill is a first load in pieces. It begins with no rows and the source's
// position, and ends with an ordinary refresh from that position, which brings
// whatever changed meanwhile.
type backfill struct {
	*Loader
	request Request
	node    *graph.Node
	by      schema.Column
	step    string // as SQL
	report  func(mart.Record)
}

// Backfill loads the request's last object piece by piece, after refreshing the
// others. It reports each batch, and stops at the first that fails.
func (l *Loader) Backfill(ctx context.Context, request Request, by, step string, report func(mart.Record)) error {
	last := len(request.Objects) - 1
	b := &backfill{Loader: l, request: request, node: request.Objects[last], report: report}
	states, err := l.States(ctx)
	if err != nil {
		return err
	}
	state := states[b.node.Name]
	if state.Complete() || b.node.Table != nil && b.node.Table.File != "" { // a file can only be read whole
		_, err := b.run(ctx, request)
		return err
	}
	if b.node.Cube != nil {
		return project.Problemf("a cube is built at once from its fact; backfill that instead")
	}
	if state.Backfill == nil || !strings.EqualFold(state.Backfill.By, by) || b.node.Table != nil && state.Definition != l.definition(b.node.Table) {
		begin := b.piece(request.Objects, func(sqltext.Dialect) string { return "FALSE" }, mart.Backfill{By: by})
		if state, err = b.run(ctx, begin); err != nil {
			return err
		}
	}
	if err := b.parse(ctx, state, by, step); err != nil {
		return err
	}
	if err := b.pieces(ctx, *state.Backfill); err != nil {
		return err
	}
	_, err = b.run(ctx, request)
	return err
}

// ErrBatchFailed ends a backfill whose last reported batch tells why.
var ErrBatchFailed = errors.New("a batch failed")

func (b *backfill) run(ctx context.Context, request Request) (mart.State, error) {
	record, err := b.Refresh(ctx, request)
	if err != nil {
		return mart.State{}, err
	}
	if b.report(record); record.Status != mart.Succeeded {
		return mart.State{}, ErrBatchFailed
	}
	states, err := b.States(ctx)
	return states[b.node.Name], err
}

func (b *backfill) piece(objects []*graph.Node, condition Condition, after mart.Backfill) Request {
	request := b.request
	request.Objects, request.Subsets, request.backfill = objects, map[string]Condition{b.node.Name: condition}, &after
	return request
}

var (
	numberStep = regexp.MustCompile(`^\d{1,18}(\.\d{1,9})?$`)
	spanStep   = regexp.MustCompile(`^(\d{1,6}) ?(s|sec|seconds?|min|minutes?|h|hours?|d|days?|w|weeks?|mo|mon|months?|quarters?|y|years?)?$`)
)

func (b *backfill) parse(ctx context.Context, state mart.State, by, step string) error {
	if !state.Columns.Has(by) {
		return project.Problemf("--by: %s has no column %q; %s", state.Name, by, suggest.Hint(by, state.Columns.Names()))
	}
	b.by = state.Columns.Pick(by)[0]
	least := "> 0" // a step finer than the column would never leave a value behind
	switch span := spanStep.FindStringSubmatch(strings.ToLower(step)); {
	case b.by.Type.IsMoment() && span != nil:
		unit := cmp.Or(map[string]string{"": "day", "mo": "month"}[span[2]], span[2])
		b.step, least = "INTERVAL "+sqltext.String(span[1]+" "+unit), "> INTERVAL 0 DAY"
		if b.by.Type.Kind == schema.Date {
			least = ">= INTERVAL 1 DAY"
		}
	case b.by.Type.IsMoment():
		return project.Problemf("--step: %s is a time, so give a span such as 12h, 7d, 1month or 1y", b.by.Name)
	case !b.by.Type.IsExactNumber() && !b.by.Type.IsFloat():
		return project.Problemf("--by: %s is %s; choose a number, a date or a timestamp", b.by.Name, b.by.Type)
	case !numberStep.MatchString(step) || b.by.Type.IsInteger() && strings.Contains(step, "."):
		return project.Problemf("--step: %s is %s, so give a step such as 100000", b.by.Name, b.by.Type)
	default:
		if b.step = step; b.by.Type.Kind == schema.Decimal {
			least = fmt.Sprintf(">= 1e-%d", b.by.Type.Scale)
		}
	}
	enough, err := mart.Text(ctx, b.Mart, fmt.Sprintf("SELECT 'yes' WHERE %s %s", b.step, least))
	if err == nil && enough == "" {
		return project.Problemf("--step must be above zero, and no finer than %s, which is %s", b.by.Name, b.by.Type)
	}
	return err
}

// pieces loads ranges that together hold every value: the first has no lower
// bound, and the last has no upper one and takes the NULLs.
func (b *backfill) pieces(ctx context.Context, done mart.Backfill) error {
	var low, high string
	var rows int64
	for search := true; !done.Finished; {
		var err error
		if search { // at the start, and to leap a gap
			if low, high, err = b.extent(ctx, b.within(done.Below, "", false)); err != nil {
				return err
			}
		}
		after := done
		if after.Below, err = b.next(ctx, low, high); err != nil {
			return err
		}
		after.Finished = after.Below == ""
		state, err := b.run(ctx, b.piece([]*graph.Node{b.node}, b.within(done.Below, after.Below, after.Finished), after))
		if err != nil {
			return err
		}
		done, low, search, rows = after, after.Below, state.Rows == rows, state.Rows
	}
	return nil
}

// within is the condition of a range, either of whose bounds may be missing.
func (b *backfill) within(from, below string, nulls bool) Condition {
	return func(d sqltext.Dialect) string {
		name, condition := d.Name(b.by.Name), ""
		for _, bound := range [][2]string{{" >= ", from}, {" < ", below}} {
			if bound[1] != "" && b.by.Type.IsMoment() {
				condition = sqltext.And(condition, name+bound[0]+d.String(bound[1]))
			} else if bound[1] != "" {
				condition = sqltext.And(condition, name+bound[0]+bound[1])
			}
		}
		if condition == "" {
			return "1 = 1"
		}
		if nulls {
			condition += " OR " + name + " IS NULL"
		}
		return condition
	}
}

// next returns the end of the piece that starts at low, or "" if that piece reaches high.
func (b *backfill) next(ctx context.Context, low, high string) (string, error) {
	if low == "" {
		return "", nil
	}
	wide := b.by.Type
	if wide.IsMoment() { // with no zone: a source's session is in UTC
		wide = schema.Of(schema.Timestamp)
	} else if wide.IsInteger() {
		wide = schema.Of(schema.Int128)
	}
	start := sqltext.Cast(sqltext.String(low), wide)
	return mart.Text(ctx, b.Mart, fmt.Sprintf("SELECT %s FROM (SELECT %s + %s AS bound) WHERE bound > %[2]s AND bound <= %[4]s",
		sqltext.Text("bound"), start, b.step, sqltext.Cast(sqltext.String(high), wide)))
}

// extent returns the lowest and highest value among the rows that meet a condition.
func (b *backfill) extent(ctx context.Context, condition Condition) (low, high string, err error) {
	if b.node.Table == nil {
		name := sqltext.Name(b.by.Name)
		rows, err := mart.Texts(ctx, b.Mart, fmt.Sprintf("SELECT %s, %s FROM %s WHERE %s",
			sqltext.Text("min("+name+")"), sqltext.Text("max("+name+")"), b.node.Query.Relation(), sqltext.And(condition(sqltext.Standard), "isfinite("+name+")")))
		if err != nil {
			return "", "", err
		}
		return rows[0][0], rows[0][1], nil
	}
	r, err := b.start(ctx, b.request, Plans)
	if err != nil {
		return "", "", err
	}
	from := r.openSnapshot(ctx, b.node.Table.Source, []*project.Table{b.node.Table})
	if from.err != nil {
		return "", "", from.err
	}
	defer from.Close()
	ranger, ok := from.Snapshot.(source.Ranger)
	if !ok {
		return "", "", nil
	}
	table := LimitedTable(b.node.Table, from.dialect)
	table.Where = sqltext.And(table.Where, condition(from.dialect))
	return ranger.Range(ctx, table, b.by.Name)
}
