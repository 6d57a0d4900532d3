package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tidemark/internal/load"
	"tidemark/internal/mart"
	"tidemark/internal/plan/graph"
	"tidemark/internal/project"
)

// BackfillRequest asks for a first load in pieces.
type BackfillRequest struct {
	Name string `json:"name"`
	By   string `json:"by"`
	Step string `json:"step"`
}

// Backfill reports each piece as it commits, and returns their sum, which tells of any failure.
func (e *Engine) Backfill(ctx context.Context, r BackfillRequest, w Watcher) (record Refreshed, err error) {
	name, err := e.project.Resolve(r.Name)
	if err != nil {
		return record, err
	}
	if r.By == "" || r.Step == "" {
		return record, project.Problemf("a backfill needs --by COLUMN and --step N")
	}
	err = e.withLoader(ctx, writing, func(l *load.Loader) (err error) {
		request := load.Request{Command: fmt.Sprintf("backfill %s --by %s --step %s", name, r.By, r.Step), User: e.user, Progress: w.Progress}
		if request.Objects, err = e.objects(ctx, l, []string{name}, false); err != nil {
			return err
		}
		record, err = e.commit(ctx, l, request, func(ctx context.Context, request load.Request) (sum mart.Record, err error) {
			err = l.Backfill(ctx, request, r.By, r.Step, func(piece mart.Record) {
				if sum = added(sum, piece); w.Batch != nil {
					w.Batch(piece)
				}
			})
			if errors.Is(err, load.ErrBatchFailed) {
				err = nil
			}
			return sum, err
		})
		return err
	})
	return record, err
}

// added is the later record, with the earlier one's counts added to its own.
func added(earlier, later mart.Record) mart.Record {
	objects := slices.Clone(earlier.Objects)
	for _, l := range later.Objects {
		at := slices.IndexFunc(objects, func(other mart.Load) bool { return other.Name == l.Name })
		if at < 0 {
			objects = append(objects, l)
			continue
		}
		o := objects[at]
		l.RowsRead, l.Inserted, l.Updated, l.Deleted, l.Seconds = l.RowsRead+o.RowsRead, l.Inserted+o.Inserted, l.Updated+o.Updated, l.Deleted+o.Deleted, l.Seconds+o.Seconds
		objects[at] = l
	}
	later.Objects = objects
	return later
}

// ObjectRequest asks for one of the operations that need only names.
type ObjectRequest struct {
	Names      []string `json:"names"`
	AllowEmpty bool     `json:"allow_empty,omitempty"` // for Prune
}

func (e *Engine) onObjects(ctx context.Context, command string, r ObjectRequest, work func(*load.Loader, load.Request) error) error {
	if len(r.Names) == 0 {
		return project.Problemf("%s needs the name of an object", command)
	}
	names, err := e.resolve(r.Names)
	if err != nil {
		return err
	}
	return e.withLoader(ctx, writing, func(l *load.Loader) error {
		return work(l, load.Request{Objects: l.Graph.Only(names), AllowEmpty: r.AllowEmpty, Command: command + " " + strings.Join(names, " "), User: e.user})
	})
}

// Prune removes from tables the rows that their sources no longer have, and archives their keys.
func (e *Engine) Prune(ctx context.Context, r ObjectRequest) (record Refreshed, err error) {
	err = e.onObjects(ctx, "prune", r, func(l *load.Loader, request load.Request) (err error) {
		if at := slices.IndexFunc(request.Objects, func(n *graph.Node) bool { return n.Table == nil }); at >= 0 {
			return project.Problemf("%s is computed, and loses rows with its inputs; prune the tables that it reads, then refresh it", request.Objects[at].Name)
		}
		if err = e.checkSources(request.Objects); err == nil {
			record, err = e.commit(ctx, l, request, l.Prune)
		}
		return err
	})
	return record, err
}

// Reset clears objects' last error and the progress of their backfill, unless a run is at work on them.
func (e *Engine) Reset(ctx context.Context, r ObjectRequest) (record mart.Record, err error) {
	err = e.onObjects(ctx, "reset", r, func(l *load.Loader, request load.Request) (err error) {
		if at := slices.IndexFunc(nodeNames(request.Objects), e.isClaimed); at >= 0 {
			return fmt.Errorf("a run is at work on %s; wait for it, or cancel it", request.Objects[at].Name)
		}
		record, err = l.Reset(ctx, request)
		return err
	})
	return record, err
}

// DropRequest asks to delete an object's data.
type DropRequest struct {
	Name string `json:"name"`
}

// Drop deletes an object's data, whether or not the project still has it.
func (e *Engine) Drop(ctx context.Context, r DropRequest) (record mart.Record, err error) {
	err = e.withMart(ctx, writing, func(m mart.Mart) error {
		return e.claim(ctx, []string{r.Name}, func() (err error) {
			record, err = e.bareLoader(m).Drop(ctx, load.Request{Command: "drop " + r.Name, User: e.user}, r.Name)
			return err
		})
	})
	return record, err
}

// RenameRequest asks to give an object another name.
type RenameRequest struct {
	Name string `json:"name"`
	To   string `json:"to"`
}

// Rename renames an object in the mart and, if the project still has it under the old name, there too.
func (e *Engine) Rename(ctx context.Context, r RenameRequest) (record mart.Record, err error) {
	if err := project.CheckName(r.To); err != nil {
		return record, err
	}
	defined, unknown := e.project.Resolve(r.Name)
	taken, free := e.project.Resolve(r.To)
	if free == nil && unknown != nil {
		r.To = taken
	}
	err = e.withMart(ctx, writing, func(m mart.Mart) error {
		return e.claim(ctx, []string{r.Name, r.To}, func() (err error) {
			record, err = e.bareLoader(m).Rename(ctx, load.Request{Command: "rename " + r.Name + " " + r.To, User: e.user}, r.Name, r.To)
			if err == nil {
				e.renamed.Delete(r.To)
			}
			if err == nil && unknown == nil && free != nil {
				e.renamed.Store(defined, r.To)
				err = e.project.RenameObject(defined, r.To)
				record.Objects[0].Notes = []string{"renamed in the project file too; SQL and lists that mention " + defined + " are yours to change"}
			}
			return err
		})
	})
	return record, err
}
