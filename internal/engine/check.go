package engine

import (
	"context"
	"fmt"
	"strings"

	"tidemark/internal/load"
	"tidemark/internal/project"
	"tidemark/internal/source"
)

// Finding is the result of checking one thing.
type Finding struct {
	Name    string `json:"name"`
	Kind    string `json:"kind"`
	OK      bool   `json:"ok"`
	Message string `json:"message"`
}

func finding(name, kind, fine string, err error) Finding {
	if err != nil {
		return Finding{Name: name, Kind: kind, Message: err.Error()}
	}
	return Finding{Name: name, Kind: kind, OK: true, Message: fine}
}

// Check tries the mart, each source and each object, and changes nothing.
func (e *Engine) Check(ctx context.Context) ([]Finding, error) {
	if err := e.checkSources(e.graph.Nodes); err != nil {
		return nil, err
	}
	var findings []Finding
	shapes := map[string]source.Shape{}
	for _, s := range append([]*project.Source{{}}, e.project.Sources...) {
		findings = append(findings, e.checkTables(ctx, s.Name, shapes)...)
	}
	err := e.withMart(ctx, reading, func(l *load.Loader) error {
		_, err := l.States(ctx)
		return err
	})
	return append(findings, finding("mart", "mart", e.project.Mart, err)), ctx.Err()
}

func (e *Engine) checkTables(ctx context.Context, sourceName string, shapes map[string]source.Shape) (findings []Finding) {
	var tables []*project.Table
	for _, t := range e.project.Tables {
		if t.Source == sourceName {
			tables = append(tables, t)
		}
	}
	if len(tables) == 0 && sourceName == "" {
		return nil
	}
	from, err := e.source(sourceName)
	var snapshot source.Snapshot
	if err == nil {
		snapshot, err = from.Snapshot(ctx, tables)
	}
	if sourceName != "" || err != nil {
		findings = append(findings, finding(sourceName, "source", "connected", err))
	}
	if err != nil {
		return findings
	}
	defer snapshot.Close()
	for _, t := range tables {
		shape, err := snapshot.Describe(ctx, t)
		if err == nil {
			shapes[t.Name], err = shape, load.CheckColumns(shape.Columns, t.LoadedAt)
		}
		findings = append(findings, finding(t.Name, "table", describeShape(shape), err))
	}
	return findings
}

func describeShape(shape source.Shape) string {
	if len(shape.Key) == 0 {
		return fmt.Sprintf("%d columns, no key", len(shape.Columns))
	}
	return fmt.Sprintf("%d columns, key (%s)", len(shape.Columns), strings.Join(shape.Key, ", "))
}
