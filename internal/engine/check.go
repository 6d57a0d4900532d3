package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"tidemark/internal/load"
	"tidemark/internal/mart"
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

// Checked is what Check found. Problems are mistakes in the project that only trying shows.
type Checked struct {
	Findings []Finding        `json:"findings"`
	Problems project.Problems `json:"problems,omitempty"`
}

// Check tries the mart, each source and each object, and changes nothing.
func (e *Engine) Check(ctx context.Context, _ Nothing) (Checked, error) {
	var findings []Finding
	// Entities are tried on empty tables in a mart of their own, so that none need be loaded.
	options := e.martOptions(reading)
	options.Scratch = true
	scratch, err := e.backends.Mart(ctx, options)
	if err != nil {
		return Checked{}, err
	}
	defer scratch.Close()
	l, err := e.loader(ctx, scratch)
	if err == nil {
		err = e.checkSources(l.Graph.Nodes)
	}
	if err != nil {
		return Checked{}, err
	}
	shapes := map[string]source.Shape{}
	for _, s := range append([]*project.Source{{}}, e.project.Sources...) {
		findings = append(findings, e.checkTables(ctx, s.Name, shapes)...)
	}
	findings = append(findings, e.checkCaptures(ctx, shapes)...)
	var problems project.Problems
	trials := l.Try(ctx, shapes)
	for _, node := range l.Graph.Nodes {
		switch summary, err := trials[node.Name].Summary, trials[node.Name].Err; {
		case err != nil && node.Table == nil:
			problems = append(problems, node.Problem(e.project, err.Error()))
			fallthrough
		case err != nil, summary != "":
			findings = append(findings, finding(node.Name, string(node.Kind), summary, err))
		}
	}
	tried, mistakes := e.checkOutputs(ctx, l)
	findings, problems = append(findings, tried...), append(problems, mistakes...)
	var strays []string
	findings = append(findings, finding("mart", "mart", e.project.MartName(), e.withMart(ctx, reading, func(m mart.Mart) (err error) {
		strays, err = e.bareLoader(m).Strays(ctx)
		if checker, ok := m.(mart.Checker); ok && err == nil {
			err = checker.Check(ctx)
		}
		return err
	})))
	for _, name := range strays {
		findings = append(findings, finding(name, "removed", "no longer in the project; its data stays until `tidemark drop "+name+"`", nil))
	}
	for i := range findings {
		findings[i].Message = e.project.Conceal(findings[i].Message)
	}
	return Checked{findings, problems}, ctx.Err()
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
		shape, err := snapshot.Describe(ctx, load.LimitedTable(t, load.DialectOf(from)))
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

// checkOutputs tries each target against a mart that holds the objects, if only as empty tables.
func (e *Engine) checkOutputs(ctx context.Context, l *load.Loader) (findings []Finding, problems project.Problems) {
	for _, o := range e.project.Outputs {
		_, err := e.output(l, o).Preview(ctx, o.Objects)
		if found, mendable := errors.AsType[project.Problems](err); mendable {
			problems = append(problems, found...)
			continue
		}
		findings = append(findings, finding(o.Name, load.OutputKind, "takes "+strings.Join(o.Objects, ", "), err))
	}
	return findings, problems
}
