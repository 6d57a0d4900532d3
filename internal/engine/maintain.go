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
	User string `json:"user,omitempty"`
}

// Backfill reports each piece as it commits, and returns their sum, which tells of any failure.
func (e *Engine) Backfill(ctx context.Context, r BackfillRequest, progress func(load.Progress), piece func(mart.Record)) (sum mart.Record, err error) {
	name, err := e.project.Resolve(r.Name)
	if err != nil {
		return sum, err
	}
	if r.By == "" || r.Step == "" {
		return sum, project.Problemf("a backfill needs --by COLUMN and --step N")
	}
	err = e.withLoader(ctx, writing, func(l *load.Loader) (err error) {
		request := load.Request{Command: fmt.Sprintf("backfill %s --by %s --step %s", name, r.By, r.Step), User: r.User, Progress: progress}
		if request.Objects, err = e.objects(ctx, l, []string{name}, false); err != nil {
			return err
		}
		return l.Backfill(ctx, request, r.By, r.Step, func(record mart.Record) {
			piece(record)
			sum = added(sum, record)
		})
	})
	if errors.Is(err, load.ErrBatchFailed) {
		err = nil
	}
	return sum, err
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
	User       string   `json:"user,omitempty"`
}

func (e *Engine) onObjects(ctx context.Context, command string, r ObjectRequest, work func(*load.Loader, load.Request) (mart.Record, error)) (record mart.Record, err error) {
	if len(r.Names) == 0 {
		return record, project.Problemf("%s needs the name of an object", command)
	}
	names, err := e.resolve(r.Names)
	if err != nil {
		return record, err
	}
	err = e.withLoader(ctx, writing, func(l *load.Loader) (err error) {
		record, err = work(l, load.Request{Objects: l.Graph.Only(names), AllowEmpty: r.AllowEmpty, Command: command + " " + strings.Join(names, " "), User: r.User})
		return err
	})
	return record, err
}

// Prune removes from tables the rows that their sources no longer have, and archives their keys.
func (e *Engine) Prune(ctx context.Context, r ObjectRequest) (mart.Record, error) {
	return e.onObjects(ctx, "prune", r, func(l *load.Loader, request load.Request) (mart.Record, error) {
		if at := slices.IndexFunc(request.Objects, func(n *graph.Node) bool { return n.Table == nil }); at >= 0 {
			return mart.Record{}, project.Problemf("%s is computed, and loses rows with its inputs; prune the tables that it reads, then refresh it", request.Objects[at].Name)
		}
		if err := e.checkSources(request.Objects); err != nil {
			return mart.Record{}, err
		}
		return l.Prune(ctx, request)
	})
}

// Reset clears an object's last error and the progress of its backfill. It cannot while a run holds the mart.
func (e *Engine) Reset(ctx context.Context, r ObjectRequest) (mart.Record, error) {
	return e.onObjects(ctx, "reset", r, func(l *load.Loader, request load.Request) (mart.Record, error) { return l.Reset(ctx, request) })
}

// Drop deletes an object's data, whether or not the project still has it.
func (e *Engine) Drop(ctx context.Context, name, user string) (record mart.Record, err error) {
	err = e.withMart(ctx, writing, func(m mart.Mart) (err error) {
		record, err = (&load.Loader{Project: e.project, Mart: m}).Drop(ctx, load.Request{Command: "drop " + name, User: user}, name)
		return err
	})
	return record, err
}

// Rename renames an object in the mart and, if the project still has it under the old name, there too.
func (e *Engine) Rename(ctx context.Context, name, to, user string) (record mart.Record, err error) {
	if err := project.CheckName(to); err != nil {
		return record, err
	}
	defined, unknown := e.project.Resolve(name)
	if taken, free := e.project.Resolve(to); free == nil && unknown != nil {
		to = taken
	}
	err = e.withMart(ctx, writing, func(m mart.Mart) (err error) {
		record, err = (&load.Loader{Project: e.project, Mart: m}).Rename(ctx, load.Request{Command: "rename " + name + " " + to, User: user}, name, to)
		return err
	})
	if _, free := e.project.Resolve(to); err == nil && unknown == nil && free != nil {
		err = e.project.RenameObject(defined, to)
		record.Objects[0].Notes = []string{"renamed in the project file too; SQL and lists that mention " + defined + " are yours to change"}
	}
	return record, err
}
