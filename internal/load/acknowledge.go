package load

import (
	"context"
	"slices"

	"tidemark/internal/mart"
	"tidemark/internal/project"
	"tidemark/internal/source"
)

// Captured returns all that a project captures at a source, with the positions of these states.
func Captured(p *project.Project, sourceName string, states map[string]mart.State) source.Capture {
	capture := source.Capture{Name: p.CaptureAt(sourceName)}
	for _, t := range p.Tables {
		if t.Source == sourceName && t.Capture != "" {
			position := states[t.Name].Position
			if backfill := states[t.Name].Backfill; backfill != nil { // it will go on from there
				position = backfill.Position
			}
			capture.Tables = append(capture.Tables, source.Captured{Table: t, Position: position})
		}
	}
	return capture
}

// takeSnapshot lets only a run that will commit restore a source's capture.
func (r *run) takeSnapshot(ctx context.Context, from source.Source, tables []*project.Table) (source.Snapshot, error) {
	if capturer, ok := from.(source.Capturer); ok && r.depth == commit && r.purpose != toCompare {
		return capturer.Resume(ctx, tables)
	}
	return from.Snapshot(ctx, tables)
}

// acknowledge tells the sources of the captured tables that were read what is now
// committed. A failure loses nothing, so it is only a note.
func (a *attempt) acknowledge(ctx context.Context) {
	var done []string
	for _, j := range a.jobs {
		if j.reading == nil || j.err != nil || j.Table.Capture == "" || slices.Contains(done, j.Table.Source) {
			continue
		}
		done = append(done, j.Table.Source)
		from, err := a.Source(j.Table.Source)
		if capturer, ok := from.(source.Capturer); ok {
			err = capturer.Acknowledge(ctx, Captured(a.Project, j.Table.Source, a.next))
		}
		if at := slices.IndexFunc(a.record.Objects, func(l mart.Load) bool { return l.Name == j.Name }); err != nil && at >= 0 {
			load := &a.record.Objects[at]
			load.Notes = append(load.Notes, "the source keeps the changes that were loaded, until a later refresh can release them: "+err.Error())
		}
	}
}
