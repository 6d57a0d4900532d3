package file

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"tidemark/internal/project"
	"tidemark/internal/source/file/format"
)

// minLaneBytes is the least work that pays for a stream of its own.
const minLaneBytes = 4 << 20

var errMisaligned = errors.New("a part of the file does not start at a row")

// part is a run of a file's rows.
type part struct {
	piece    *piece
	from, to int64
	done     progress
	findings findings
	faults   faults
}

func (p *part) visit(ctx context.Context, totals project.Totals, visit func(*format.Row) error) (err error) {
	p.done, err = p.piece.visit(ctx, p.from, p.to, totals, visit)
	if err == nil && p.to != toTheEnd && p.done.End != p.to {
		return errMisaligned
	}
	return err
}

// divide cuts the files into lanes of neighbouring parts, one for each processor.
func (r *read) divide(pieces []*piece) ([][]*part, error) {
	size := func(p *piece) int64 { return max(p.stamp.Size-p.start.End, 1) }
	var total, done int64
	for _, p := range pieces {
		total += size(p)
	}
	n := min(max(total/minLaneBytes, 1), int64(runtime.GOMAXPROCS(0)))
	lanes := make([][]*part, n)
	for _, p := range pieces {
		places := []int64{p.start.End}
		if wanted := (size(p)*n + total/2) / total; wanted > 1 && !r.sequential {
			cuts, err := p.contents.Split(p.start.End, int(wanted))
			if err != nil {
				return nil, err
			}
			places = append(places, cuts...)
		}
		share := size(p) / int64(len(places))
		for i, to := range append(slices.Clone(places[1:]), toTheEnd) {
			lane := (done + share/2) * n / total
			lanes[lane], done = append(lanes[lane], &part{piece: p, from: places[i], to: to}), done+share
		}
	}
	return lanes, nil
}

// inLanes runs work on each lane in parallel, and returns the parts in order. A
// lane's error is true only if those before it end where they should, so it
// stops just the later ones, and the earliest is returned.
func (r *read) inLanes(ctx context.Context, pieces []*piece, work func(context.Context, []*part) error) ([]*part, error) {
	lanes, err := r.divide(pieces)
	if err != nil {
		return nil, err
	}
	all, stopAll := context.WithCancelCause(ctx)
	defer stopAll(nil)
	var running sync.WaitGroup
	errs, next := make([]error, len(lanes)), all
	for i, lane := range lanes {
		own := next
		later, stopLater := context.WithCancel(own)
		defer stopLater()
		next = later
		running.Go(func() {
			if errs[i] = work(own, lane); errors.Is(errs[i], errRetype) || errors.As(errs[i], &targetError{}) {
				stopAll(errs[i])
			} else if errs[i] != nil {
				stopLater()
			}
		})
	}
	running.Wait()
	return slices.Concat(lanes...), cmp.Or(context.Cause(all), cmp.Or(errs...))
}

// forEach works on the items in parallel, and returns the error of the first that has one.
func forEach[T any](ctx context.Context, items []T, work func(T) error) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	errs := make([]error, len(items))
	for i, item := range items {
		group.Go(func() error {
			if errs[i] = ctx.Err(); errs[i] == nil {
				errs[i] = work(item)
			}
			return errs[i]
		})
	}
	if group.Wait() == nil {
		return nil
	}
	return errs[slices.IndexFunc(errs, func(err error) bool { return err != nil })]
}
