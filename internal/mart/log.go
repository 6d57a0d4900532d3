package mart

import (
	"context"
	"time"
)

// Status is how a batch, or one object's part in it, ended.
type Status string

// The statuses.
const (
	Running     Status = "running"
	Succeeded   Status = "success"
	Failed      Status = "failed"
	Skipped     Status = "skipped" // held back by a failed input
	Interrupted Status = "interrupted"
)

// Log is the mart's account of its batches.
type Log interface {
	// StartRecord numbers a batch and records it as running. Should the process
	// die, the batch reads as interrupted.
	StartRecord(ctx context.Context, record *Record) error
	// Records returns batches, newest first.
	Records(ctx context.Context, filter RecordFilter) ([]Record, error)
	// ClearRecords forgets the ended batches that started before a time: one, or for 0 all. It returns how many.
	ClearRecords(ctx context.Context, batch int64, before time.Time) (int64, error)
}

// RecordFilter chooses batches. Zero values choose all.
type RecordFilter struct {
	Batch  int64  `json:"batch,omitempty"`
	Object string `json:"object,omitempty"`
	Failed bool   `json:"failed,omitempty"`
	Limit  int    `json:"limit,omitempty"`
}

// Record is the account of one batch.
type Record struct {
	Batch      int64     `json:"batch"`
	Command    string    `json:"command"`
	User       string    `json:"user"`
	Status     Status    `json:"status"`
	StartedAt  time.Time `json:"started_at"`
	FinishedAt time.Time `json:"finished_at,omitzero"`
	Objects    []Load    `json:"objects"`
	// Idle has the batch left out of the log.
	Idle bool `json:"-"`
}

// Load is one object's part in a batch.
type Load struct {
	Name   string `json:"name"`
	Kind   string `json:"kind"`
	Status Status `json:"status"`
	Method string `json:"method"`
	Reason string `json:"reason"`
	// LoadedUntil is the highest cursor value loaded or, with no cursor, the batch's time.
	LoadedUntil string   `json:"loaded_until"`
	RowsRead    int64    `json:"rows_read"`
	Inserted    int64    `json:"inserted"`
	Updated     int64    `json:"updated"`
	Deleted     int64    `json:"deleted"`
	Seconds     float64  `json:"seconds"`
	Error       string   `json:"error,omitempty"`
	Notes       []string `json:"notes,omitempty"`
	Steps       []Step   `json:"steps,omitempty"`
}

// Changed reports whether the load changed any row.
func (l Load) Changed() bool { return l.Inserted+l.Updated+l.Deleted > 0 }

// Step is one timed piece of a load.
type Step struct {
	Label   string    `json:"label"`
	Rows    int64     `json:"rows"`
	Seconds float64   `json:"seconds"`
	At      time.Time `json:"at"`
}
