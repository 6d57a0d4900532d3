package mart

import (
	"encoding/json"
	"time"

	"tidemark/internal/schema"
)

// Version is a point in an object's life, and so a reader's position in its journal.
type Version struct {
	// Generation is the batch that last made the object anew, by a first load or
	// a change of shape. No journal leads from one generation to another.
	Generation int64 `json:"generation"`
	// Change counts the batches that changed its rows since.
	Change int64 `json:"change"`
}

// State is what the mart records of an object. It is stored as JSON, so a
// field may be added but not renamed.
type State struct {
	Name string `json:"name"`
	Kind string `json:"kind"` // committing a state with none forgets the object
	// Definition is a digest of the settings that decide its rows.
	Definition string `json:"definition,omitempty"`

	Columns  schema.Columns `json:"columns,omitempty"` // all that its table has
	Key      []string       `json:"key,omitempty"`
	LoadedAt string         `json:"loaded_at,omitempty"` // the column that holds the batch's time
	Rows     int64          `json:"rows"`

	Version Version `json:"version"`
	// Renamed is the batch that gave it its name, under which an output may hold another object at an equal version.
	Renamed int64 `json:"renamed,omitempty"`
	// Journaled is how many of the latest changes the journal holds.
	Journaled int64 `json:"journaled,omitempty"`

	// Partial is set while it holds only subsets, and Recheck where its position
	// or its inputs' versions no longer describe its rows, so that all must be compared.
	Partial  bool      `json:"partial,omitempty"`
	Recheck  bool      `json:"recheck,omitempty"`
	Backfill *Backfill `json:"backfill,omitempty"`

	Indexes [][]string `json:"indexes,omitempty"`
	Waste   int64      `json:"waste,omitempty"` // rows deleted since it was last written whole, if it has indexes

	// Started is set once its starting file is read, and Kept counts a mirror's rows that only that file had.
	Started bool  `json:"started,omitempty"`
	Kept    int64 `json:"kept,omitempty"`
	// KeptBy is the mode that loaded it, if that keeps rows which the source has lost.
	KeptBy string `json:"kept_by,omitempty"`
	// OutsidePosition is the source's position for the rows outside the criteria.
	OutsidePosition json.RawMessage `json:"outside_position,omitempty"`

	// Position is the source's, and Gates the versions of the gates when it was read.
	Position    json.RawMessage    `json:"position,omitempty"`
	Gates       map[string]Version `json:"gates,omitempty"`
	LoadedUntil string             `json:"loaded_until,omitempty"` // the highest cursor value loaded
	Contents    Contents           `json:"contents,omitzero"`

	// Inputs are the versions of the objects from which it was computed.
	Inputs map[string]Version `json:"inputs,omitempty"`
	// Plan is a digest of the plan that built its hidden parts, and Parts their number.
	Plan    string   `json:"plan,omitempty"`
	Parts   int      `json:"parts,omitempty"`
	History *History `json:"history,omitempty"`

	// Cube is the layout of a cube, whose stored aggregates have states of their own.
	Cube json.RawMessage `json:"cube,omitempty"`

	Archived int64 `json:"archived,omitempty"` // keys in its deleted-rows archive

	RefreshedAt time.Time `json:"refreshed_at,omitzero"`
	ChangedAt   time.Time `json:"changed_at,omitzero"`
	Last        Method    `json:"last,omitzero"`         // of the last refresh that read or changed rows
	Error       string    `json:"error,omitempty"`       // of the last refresh, if it failed
	Unreachable bool      `json:"unreachable,omitempty"` // that error was the source's
	// FailingSince is when an output began to fail. One that works is published right after each change.
	FailingSince time.Time `json:"failing_since,omitzero"`
}

// Loaded reports whether the object has a table.
func (s State) Loaded() bool { return s.Version.Generation > 0 }

// Complete reports whether the object has been loaded whole.
func (s State) Complete() bool { return s.Loaded() && !s.Partial }

// Backfill is how far a first load in pieces has come.
type Backfill struct {
	By       string          `json:"by"`
	Below    string          `json:"below,omitempty"` // every lower value is loaded
	Finished bool            `json:"finished,omitempty"`
	Position json.RawMessage `json:"position,omitempty"` // the source's, before the first piece
}

// OwnKey returns the key that the user knows: with history, that of the thing rather than of its version.
func (s State) OwnKey() []string {
	if s.History != nil {
		return s.History.Key
	}
	return s.Key
}

// History is what an entity with history records.
type History struct {
	Key     []string `json:"key"`
	LastKey int64    `json:"last_key"`          // the highest surrogate key given
	Retired []string `json:"retired,omitempty"` // columns that only old versions still have
}

// Contents is what an append table with no key or cursor knows of its source's
// last contents, against which the next are judged.
type Contents struct {
	// Apart is set once they differ from the table, and are kept in a part of it.
	Apart bool  `json:"apart,omitempty"`
	Rows  int64 `json:"rows,omitempty"`
	// Partial is set where the source has since lost some of them, unknown which.
	Partial bool `json:"partial,omitempty"`
}

// Method is how an object was, or would be, refreshed.
type Method struct {
	Name       string   `json:"method"`
	Reason     string   `json:"reason"`
	Statements []string `json:"statements,omitempty"`
}
