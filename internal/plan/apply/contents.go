package apply

import (
	"context"
	"fmt"

	"tidemark/internal/mart"
)

// Contents is the source's previous contents, for an append table with no key or cursor.
type Contents struct {
	mart.Relation
	Partial bool // the source is known to have lost some of them
	Batches bool // every changed content is a whole new batch
	// Unknown is set where batches were loaded under another definition, so that a change
	// of the contents cannot be told from that of the definition. Only the surplus is then added.
	Unknown bool
}

// CompareContents judges a whole read against the previous contents. Contents
// that include them all add their surplus, and contents that share none are a
// new batch. Anything between could be either, and fails.
func (r Read) CompareContents(ctx context.Context, w mart.Workspace, previous Contents) (d mart.Difference, newBatch bool, err error) {
	against, err := r.difference(ctx, w, r.plus(r.Staged), r.minus(previous.Relation), r.plus(r.Deleted))
	if err != nil {
		return d, false, err
	}
	shared := r.Staged.Rows - against.Added
	added := fmt.Sprintf("SELECT * FROM %s AS s WHERE %s > 0", against.Name, mart.Weight)
	switch {
	case against.Empty(), against.Removed == 0 && (!previous.Batches || r.Deleted.Rows > 0):
	case shared > 0 && against.Added == 0 && previous.Partial, shared > 0 && previous.Unknown:
	case shared == 0, previous.Batches:
		added, newBatch = r.plus(r.Staged), true
	default:
		return d, false, fmt.Errorf("the source holds %d of its previous %d rows and %d others, so its new rows cannot be told from those already loaded; "+
			"name a `key` or a `cursor`, or set `batches: true` if every changed content is a whole new batch",
			shared, shared+against.Removed, against.Added)
	}
	d, err = r.difference(ctx, w, added, r.minus(r.Deleted))
	return d, newBatch, err
}
