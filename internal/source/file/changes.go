package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"tidemark/internal/source/filestamp"
)

// change is what has happened to a file since it was last read.
type change int

const (
	arrived change = iota
	unchanged
	grown // its old bytes are still its first
	rewritten
)

// findChanges lists the table's files and, if asked to, compares them with their marks.
func (r *read) findChanges(ctx context.Context, compare bool) error {
	matches, err := find(r.table.File)
	if err != nil {
		return err
	}
	if len(matches) == 0 && (r.held == nil || !r.table.Mode.KeepsRows()) {
		return fmt.Errorf("no file matches %s; put one there, or correct `file`", r.table.File)
	}
	known := slices.Concat(r.last.Files, r.last.Gone)
	missing := make(map[string]*mark, len(known))
	for i := range known {
		missing[known[i].Name] = &known[i]
	}
	for _, m := range matches {
		r.pieces = append(r.pieces, &piece{match: m, old: missing[m.name]})
		delete(missing, m.name)
	}
	if !compare {
		return nil
	}
	if err := forEach(ctx, r.pieces, func(p *piece) error { return p.compare(ctx) }); err != nil {
		return err
	}
	if r.table.Mode.KeepsRows() {
		followRenames(r.pieces, missing)
	}
	for _, m := range known {
		if missing[m.Name] != nil {
			r.gone = append(r.gone, m)
		}
	}
	return forEach(ctx, r.pieces, r.examineGrowth)
}

func (p *piece) compare(ctx context.Context) error {
	if p.old != nil && p.old.Stamp.Proves(p.stamp) {
		p.change, p.mark = unchanged, *p.old
		return nil
	}
	prefix := int64(0)
	if p.old != nil {
		prefix = min(p.old.Stamp.Size, p.stamp.Size)
	}
	hashes, err := hash(ctx, p.path, prefix, p.stamp.Size)
	if err != nil {
		return err
	}
	p.mark = mark{Name: p.name, Stamp: p.stamp, Hash: hashes[1]}
	switch {
	case p.old == nil:
	case p.old.Hash == hashes[1]:
		p.continues(p.old, unchanged)
	case p.old.Rows == 0:
	case p.old.Hash == hashes[0]:
		p.continues(p.old, grown)
	default:
		p.change = rewritten
	}
	return nil
}

func (p *piece) continues(old *mark, how change) {
	p.old, p.change, p.mark.progress, p.mark.Styles = old, how, old.progress, old.Styles
}

// followRenames recognises a file that has only changed its name: renaming
// keeps the time of modification, which a new file with equal rows would not have.
func followRenames(pieces []*piece, missing map[string]*mark) {
	type identity struct {
		hash     string
		modified int64
	}
	byIdentity := make(map[identity]*mark, len(missing))
	for _, m := range missing {
		byIdentity[identity{m.Hash, m.Stamp.Modified}] = m
	}
	for _, p := range pieces {
		if old := byIdentity[identity{p.mark.Hash, p.stamp.Modified}]; p.old == nil && old != nil && missing[old.Name] != nil {
			p.continues(old, unchanged)
			delete(missing, old.Name)
		}
	}
}

// changedMeanwhile returns a file whose bytes may not be those that were read, or "".
func (r *read) changedMeanwhile(ctx context.Context, mayGrow bool) string {
	for _, p := range r.pieces {
		if !p.opened && p.mark.Hash != "" {
			continue
		}
		info, err := os.Stat(p.path)
		if errors.Is(err, fs.ErrNotExist) {
			return p.path
		}
		if err != nil || p.mark.Hash == "" || p.stamp.Proves(filestamp.Of(info)) {
			continue
		}
		if info.Size() != p.stamp.Size && !mayGrow {
			return p.path
		}
		if hashes, err := hash(ctx, p.path, p.stamp.Size); err != nil || hashes[0] != p.mark.Hash {
			return p.path
		}
	}
	return ""
}
