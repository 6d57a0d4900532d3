package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"tidemark/internal/load"
	"tidemark/internal/mart"
	"tidemark/internal/source"
)

// CaptureRequest asks to make the sources capture what the project says, or nothing.
type CaptureRequest struct {
	Remove bool `json:"remove,omitempty"`
	DryRun bool `json:"dry_run,omitempty"`
}

// CaptureChange is what was done at one source, or would be.
type CaptureChange struct {
	Source     string   `json:"source"`
	Statements []string `json:"statements"`
	Error      string   `json:"error,omitempty"`
}

// CaptureState is how a table's capture stands.
type CaptureState = source.CaptureState

var errNoCapture = errors.New("this kind of database has no change capture; remove `capture` from its tables")

// Capture installs or removes change capture. It also visits sources with no captured table, for what is left over.
func (e *Engine) Capture(ctx context.Context, r CaptureRequest) ([]CaptureChange, error) {
	changes := []CaptureChange{}
	for _, s := range e.project.Sources {
		capture := load.Captured(e.project, s.Name, nil)
		wanted := len(capture.Tables) > 0
		if r.Remove {
			capture.Tables = nil
		}
		change := CaptureChange{Source: s.Name}
		capturer, err := e.capturer(s.Name)
		if err == nil {
			change.Statements, err = capturer.Install(ctx, capture, r.DryRun)
		}
		if !wanted && change.Statements == nil && (!r.Remove || errors.Is(err, errNoCapture)) {
			continue
		}
		if change.Statements = append([]string{}, change.Statements...); err != nil {
			change.Error = err.Error()
		}
		changes = append(changes, change)
	}
	return changes, ctx.Err()
}

func (e *Engine) capturer(name string) (source.Capturer, error) {
	from, err := e.source(name)
	capturer, ok := from.(source.Capturer)
	if err == nil && !ok {
		err = errNoCapture
	}
	return capturer, err
}

// captureStates returns the state of each captured table that is wanted, by name.
func (e *Engine) captureStates(ctx context.Context, states map[string]mart.State, wanted func(name string) bool) map[string]*CaptureState {
	found := map[string]*CaptureState{}
	for _, s := range e.project.Sources {
		all := load.Captured(e.project, s.Name, states)
		capture := source.Capture{Name: all.Name}
		for _, t := range all.Tables {
			if wanted(t.Name) {
				capture.Tables = append(capture.Tables, t)
			}
		}
		if capture.Tables == nil {
			continue
		}
		var inspected []CaptureState
		capturer, err := e.capturer(s.Name)
		if err == nil {
			inspected, err = capturer.Inspect(ctx, capture)
		}
		for i, t := range capture.Tables {
			if err != nil {
				found[t.Name] = &CaptureState{Method: t.Capture, Problems: []string{err.Error()}}
			} else {
				found[t.Name] = &inspected[i]
			}
		}
	}
	return found
}

// checkCaptures checks the capture of the tables that could be described.
func (e *Engine) checkCaptures(ctx context.Context, shapes map[string]source.Shape) (findings []Finding) {
	states := e.captureStates(ctx, nil, func(name string) bool { return shapes[name].Columns != nil })
	for _, t := range e.project.Tables {
		if state := states[t.Name]; state != nil && state.Problems != nil {
			findings = append(findings, Finding{Name: t.Name, Kind: "capture", Message: strings.Join(state.Problems, ". Also, ")})
		} else if state != nil {
			findings = append(findings, finding(t.Name, "capture", fmt.Sprintf("by %s, as %s", t.Capture, t.CaptureName), nil))
		}
	}
	for _, s := range e.project.Sources {
		if e.hasSpareCapture(ctx, s.Name, shapes, states) {
			findings = append(findings, finding(s.Name, "removed",
				"the source keeps changes that no table captures any more, and can fill its disk; `tidemark capture install` drops them", nil))
		}
	}
	return findings
}

// hasSpareCapture reports whether installing has work to do at a source whose tables all work.
func (e *Engine) hasSpareCapture(ctx context.Context, name string, shapes map[string]source.Shape, states map[string]*CaptureState) bool {
	for _, t := range e.project.Tables {
		if state := states[t.Name]; t.Source == name && (shapes[t.Name].Columns == nil || state != nil && state.Problems != nil) {
			return false
		}
	}
	capturer, err := e.capturer(name)
	if err != nil {
		return false
	}
	statements, _ := capturer.Install(ctx, load.Captured(e.project, name, nil), true) // a role that may not look installed nothing
	return len(statements) > 0
}

// Captures asks the sources how each captured table stands.
func (e *Engine) Captures(ctx context.Context) (found map[string]*CaptureState, err error) {
	err = e.withLoader(ctx, reading, func(l *load.Loader) error {
		states, err := l.States(ctx)
		found = e.captureStates(ctx, states, func(string) bool { return true })
		return err
	})
	return found, err
}
