package source

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
)

// Resume decodes the request's position, if it has one, into a pointer.
func (r Request) Resume(position any) error {
	if r.Position == nil {
		return nil
	}
	if err := json.Unmarshal(r.Position, position); err != nil {
		return fmt.Errorf("the mart's record of the last read is damaged (%w); refresh with --full", err)
	}
	return nil
}

// Reshaped reports whether the mart holds the table in another shape than this.
func (r Request) Reshaped(shape Shape) bool { return r.Held != nil && !r.Held.Equal(shape) }

// WhyWhole says why every row must be read in this shape, or is empty.
func (r Request) WhyWhole(shape Shape) string {
	switch {
	case r.Held == nil:
		return "this is the first load"
	case r.Position == nil:
		return "a full refresh was asked for, or the table's settings changed"
	case r.Reshaped(shape):
		return "its columns, types or key changed"
	}
	return ""
}

// Digest shortens facts that a position only needs to compare.
func Digest(text string) string { return fmt.Sprintf("%.10x", sha256.Sum256([]byte(text))) }
