package sqlread

import (
	"context"

	"tidemark/internal/source"
	"tidemark/internal/source/cursor"
)

// WhyCompare says why a table that need not be read whole cannot be read from
// its cursor's floor, or is empty. Lack is what keeps the source from a better
// method; unsteady and distrust are what speaks against its filter and its cursor.
func (r *Read) WhyCompare(lack, unsteady string, floor cursor.Floor, distrust string) string {
	switch {
	case r.Request.Compare:
		return "a comparison was asked for"
	case r.Cursor == "":
		return lack
	case unsteady != "":
		return unsteady
	case len(r.Shape.Key) == 0 && !r.Shape.Columns.Has(r.Cursor):
		return "with no key and no cursor among its columns, equal rows must be counted together"
	case floor.Value == "":
		return lack + cursor.Excuse(r.Mode, distrust)
	}
	return ""
}

// FromFloor reads the rows that meet a condition on the cursor.
func (r *Read) FromFloor(ctx context.Context, s Session, reason, condition string) error {
	if err := r.Begin(ctx, source.Plan{Extent: source.Changed, Method: "cursor", Reason: reason, Statement: r.Select(r.Fields, condition)}); err != nil {
		return err
	}
	return r.Copy(ctx, Alone(s), r.Fields, condition, func() source.Writer { return r.Target.Rows(ctx) })
}
