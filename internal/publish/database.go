package publish

import (
	"crypto/sha256"
	"fmt"
	"math"

	"tidemark/internal/mart"
)

// What the targets that are databases have in common.
const (
	// PositionTable holds a position for each table beside it, and commits with their rows.
	PositionTable = mart.Reserved + "_published"
	// Mark is the comment of a table that Tidemark created.
	Mark = "Published by Tidemark"

	// sampleRows keeps the look at a large table well below the time of a small change.
	sampleRows = 20_000
)

// Foreign is the error for a table that is in the way.
func Foreign(table string) error {
	return fmt.Errorf("the target has a table or view %s that Tidemark did not create, and it is left alone; rename or drop it, or set another `schema`", table)
}

// Sample returns how many rows of a table a session looks at, and how many it should find of those published.
func Sample(purpose Purpose, rows int64) (limit, want int64) {
	if purpose == Repair {
		return math.MaxInt64, rows
	}
	return sampleRows, min(rows, sampleRows)
}

// HiddenName is a short name, the same in each run, for something that belongs to a table or a database.
func HiddenName(owner string) string { return mart.Reserved + "_" + Digest(owner) }

// Digest is a short text that differs where these values do.
func Digest(values ...any) string {
	return fmt.Sprintf("%.10x", sha256.Sum256(fmt.Appendf(nil, "%q", values)))
}
