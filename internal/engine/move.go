package engine

import (
	"cmp"
	"context"
	"errors"
	"os"

	"tidemark/internal/load"
	"tidemark/internal/mart"
	"tidemark/internal/project"
)

// MoveRequest names an embedded mart's file. The default is the project's mart.duckdb.
type MoveRequest struct {
	From string
	// Copied, if set, is told of each table.
	Copied func(table string, rows int64)
}

// Moved tells what was copied.
type Moved struct {
	From   string `json:"from"`
	To     string `json:"to"`
	Tables int    `json:"tables"`
	Rows   int64  `json:"rows"`
	// CaptureName is set where it was written into the project file.
	CaptureName string `json:"capture_name,omitempty"`
}

// Move copies an embedded mart, with its history, journals and positions, to the mart that the project now names. It leaves the file as it is.
func (e *Engine) Move(ctx context.Context, r MoveRequest) (moved Moved, err error) {
	moved = Moved{From: cmp.Or(r.From, e.project.Path(project.DefaultMart)), To: e.project.MartName()}
	if e.project.MartURL == "" {
		return moved, project.Problemf("`move` copies an embedded mart to the cluster that the project names; set `mart: trino://...` first")
	}
	if _, err := os.Stat(moved.From); err != nil {
		return moved, project.Problemf("%v; name the embedded mart's file", err)
	}
	options := e.martOptions(reading)
	options.Location = moved.From
	from, err := e.backends.Mart(ctx, options)
	if err != nil {
		return moved, err
	}
	defer from.Close()
	states, err := from.States(ctx)
	if err != nil {
		return moved, err
	}
	options = e.martOptions(writing)
	options.TimeZone = from.TimeZone()
	to, err := e.backends.Mart(ctx, options)
	if err != nil {
		return moved, err
	}
	// Before the commit, after which a `move` that was killed cannot be run again. A mart that holds objects will refuse.
	held, err := to.States(ctx)
	if err == nil && len(load.HeldTables(held)) == 0 {
		moved.CaptureName, err = e.project.KeepCapture(moved.From)
	}
	if err != nil {
		return moved, errors.Join(err, to.Close())
	}
	err = to.(mart.Receiver).Receive(ctx, from, load.HeldTables(states), func(table mart.Table, rows int64) {
		if moved.Tables, moved.Rows = moved.Tables+1, moved.Rows+rows; r.Copied != nil && !table.Hidden() {
			r.Copied(table.Object, rows)
		}
	})
	return moved, errors.Join(err, to.Close())
}
