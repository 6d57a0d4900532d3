package file

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"tidemark/internal/project"
	"tidemark/internal/source"
	"tidemark/internal/source/file/cell"
	"tidemark/internal/source/filestamp"
)

// position is what a table has taken from its files. Columns are named in lower case.
type position struct {
	Files []mark `json:"files"`
	// Gone are files whose rows an append table keeps, so that one that comes
	// back, or was only renamed, is not loaded twice.
	Gone []mark `json:"gone,omitempty"`
	// Untyped columns have had no value yet, and are text only for want of a type.
	Untyped []string `json:"untyped,omitempty"`
	// Styles are the last that were settled, for later files that leave them open.
	Styles map[string]cell.Style `json:"styles,omitempty"`
}

// maxGone is how many vanished files are remembered, newest first.
const maxGone = 10_000

// mark is a file as it was last read.
type mark struct {
	Name   string                `json:"name"`
	Stamp  filestamp.Stamp       `json:"stamp"`
	Hash   string                `json:"hash"`
	Styles map[string]cell.Style `json:"styles,omitempty"`
	progress
}

// progress is how far a run of rows went.
type progress struct {
	Rows int64 `json:"rows"`
	End  int64 `json:"end"` // the place after the last row that cannot change
	// Open reports that the row at End was loaded though nothing ended it, and
	// Unfinished that it was left for later.
	Open       bool `json:"open,omitempty"`
	Unfinished bool `json:"unfinished,omitempty"`
}

// outcome records the files as they have now been read.
func (r *read) outcome() (source.Outcome, error) {
	next := position{Untyped: r.last.Untyped, Styles: map[string]cell.Style{}}
	for key, style := range r.last.Styles {
		next.Styles[key] = r.rules.Or(style)
	}
	outcome := source.Outcome{Notes: r.notes()}
	for _, p := range r.reading {
		maps.Copy(next.Styles, p.mark.Styles)
	}
	for _, p := range r.pieces {
		next.Files = append(next.Files, p.mark)
		outcome.Total += p.mark.Rows
	}
	if r.columns != nil {
		next.Untyped = nil
		for _, c := range r.columns {
			if c.untyped {
				next.Untyped = append(next.Untyped, c.key)
			}
		}
	}
	if r.table.Mode == project.Append && !r.keyed() {
		slices.SortStableFunc(r.gone, func(a, b mark) int { return cmp.Compare(b.Stamp.Modified, a.Stamp.Modified) })
		next.Gone = r.gone[:min(len(r.gone), maxGone)]
	}
	var err error
	outcome.Empty = outcome.Total == 0
	outcome.Position, err = json.Marshal(next)
	return outcome, err
}
