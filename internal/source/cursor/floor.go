// Package cursor decides from where a table can be read by its cursor. A mark
// is a value below which no transaction that starts later will write.
package cursor

import (
	"fmt"
	"math/big"
	"slices"

	"tidemark/internal/project"
)

// Floor is how far a cursor can be trusted. A mark becomes the floor once a read
// has completed whose snapshot began after all transactions open at the mark had ended.
type Floor struct {
	Value     string   `json:"value,omitempty"`
	Candidate string   `json:"candidate,omitempty"`
	Waiting   []string `json:"waiting,omitempty"` // the transactions that hold the candidate back
}

// Advanced returns the floor after a read, given its mark and the transactions open then.
func (f Floor) Advanced(mark string, open []string) Floor {
	f.Waiting = slices.DeleteFunc(slices.Clone(f.Waiting), func(id string) bool { return !slices.Contains(open, id) })
	switch {
	case len(open) == 0:
		return Floor{Value: mark}
	case len(f.Waiting) > 0:
		return f
	case f.Candidate != "":
		f.Value = f.Candidate
	}
	return Floor{Value: f.Value, Candidate: mark, Waiting: open}
}

// Above reports whether a mark shows that the cursor has gone down, and so may have started over.
func (f Floor) Above(mark string) bool { return below(mark, f.Value) || below(mark, f.Candidate) }

// Reason is that of a read from the floor.
func (f Floor) Reason(column string) string {
	return fmt.Sprintf("Only rows whose %s is at least %s, or NULL, are looked at. This relies on the promise that every write sets %[1]s "+
		"from the server's clock or a rising sequence; late commits, ties and future dates are allowed for.", column, f.Value)
}

// Excuse continues a reason with why a cursor that has no floor was not used. Distrust may be empty.
func Excuse(mode project.Mode, distrust string) string {
	switch {
	case !mode.KeepsRows():
		return "; a mirror does not rely on its cursor"
	case distrust != "":
		return "; the cursor is not used, because " + distrust
	}
	return "; the cursor takes over once it has a value that no open transaction can be behind"
}

// below compares two marks: numbers, or ISO moments in UTC. No mark is below all others.
func below(a, b string) bool {
	x, isNumber := new(big.Rat).SetString(a)
	if y, ok := new(big.Rat).SetString(b); ok && isNumber {
		return x.Cmp(y) < 0
	}
	return a < b
}
