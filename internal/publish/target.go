// Package publish keeps copies of objects outside the mart. It decides what
// each copy lacks; the packages below it deliver that to databases and files.
package publish

import (
	"context"
	"time"

	"tidemark/internal/mart"
	"tidemark/internal/schema"
)

// Target is the place where one output keeps its objects.
type Target interface {
	Traits() Traits
	Open(ctx context.Context, purpose Purpose) (Session, error)
}

// Traits say what a target needs.
type Traits struct {
	// Incremental is set where it takes changes. Other targets get whole objects, and hold no journal.
	Incremental bool
	// Together is set where each delivery must include every object, changed or not.
	Together bool
}

// Purpose is what a session is opened for.
type Purpose int

// The purposes.
const (
	Look   Purpose = iota // to see what it holds, and change nothing
	Write                 // to deliver, after checks that take little time
	Repair                // to deliver, after checks that may read all it holds
)

// Session is one visit to a target.
type Session interface {
	// Holds returns the position at which the target has an object. It returns
	// a Lost where it must get the object whole.
	Holds(ctx context.Context, object Object) (Position, error)
	// Deliver makes all of the deliveries last or, on an error, as few as it can.
	// It follows Holds for each, is called once, and may set their Seal.
	Deliver(ctx context.Context, from mart.Snapshot, deliveries []*Delivery) error
	Close()
}

// Lost says why a target has no copy of an object that changes could be applied to.
type Lost string

// The commonest reasons.
const (
	Absent   Lost = "it is not there yet"
	Tampered Lost = "its copy was removed, restored or changed by another hand"
	NullKey  Lost = "its key now holds a NULL, which a primary key cannot"
)

func (l Lost) Error() string { return string(l) }

// Refill is the error of a change that does not fit an object's copy. The delivery is made again, with that object whole.
type Refill struct {
	Object string
	Why    Lost
}

func (r Refill) Error() string { return string(r.Why) }

// Position is what a copy of an object equals. It is stored as JSON.
type Position struct {
	Version mart.Version `json:"version"`
	// Batch and At are the number and start of the batch that delivered it. A mart
	// that was rebuilt or restored uses versions again, but has no such batch.
	Batch int64     `json:"batch"`
	At    time.Time `json:"at"`
	// Layout is a digest of the options that shaped the copy.
	Layout string `json:"layout"`
	// Seal is the target's own evidence that the copy is as it left it.
	Seal string `json:"seal,omitempty"`
}

// Object is a table, entity or cube as the mart holds it.
type Object struct {
	Name    string
	Columns schema.Columns
	Key     schema.Columns // empty for a bag; a key may hold NULLs
	Indexes []schema.Columns
	Rows    int64
	Table   string // its name in the mart's SQL
	// Last is where the mart last saw the copy. A kill may have left the target further.
	Last Position
}

// Delivery is what a target must do for one object.
type Delivery struct {
	Object
	Position Position        // where it leads
	Whole    bool            // the rows of Table replace the copy
	Change   mart.Difference // otherwise; it may be empty
}

// Changes reports whether there are rows to write or remove.
func (d *Delivery) Changes() bool { return d.Whole || !d.Change.Empty() }
