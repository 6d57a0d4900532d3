package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"tidemark/internal/sqltext"
)

const (
	maxStreams      = 8
	blocksPerStream = 1024 // 8 MB; less does not pay for a connection
	anyLength       = math.MaxInt32
	firstRangeScan  = 14 // the version that learnt to scan a range of ctids
)

// errStopped ends a worker because another has failed.
var errStopped = errors.New("stopped")

// worker is one connection's part in a scan.
type worker struct {
	*session
	failed *atomic.Bool // shared with the others
	stream *stream      // made by its first COPY
}

func (t *table) totalBlocks() (total int64) {
	for _, blocks := range t.blocks {
		total += blocks
	}
	return total
}

// streams is how many connections are worth using.
func (t *table) streams() int {
	return max(min(int(t.totalBlocks()/blocksPerStream), runtime.GOMAXPROCS(0), maxStreams), 1)
}

// cuts returns the blocks that cut the table into n ranges of equal size.
// A range takes those blocks of every partition, so that no right on partitions is needed.
func (t *table) cuts(n int) []int {
	cuts := make([]int, n-1)
	for i := range cuts {
		cuts[i] = sort.Search(int(slices.Max(t.blocks)), func(block int) bool {
			var before int64
			for _, blocks := range t.blocks {
				before += min(blocks, int64(block))
			}
			return before*int64(n) >= t.totalBlocks()*int64(i+1)
		})
	}
	return cuts
}

// between returns a condition for each range of blocks.
func between(cuts []int) (pieces []string) {
	if len(cuts) == 0 {
		return []string{""}
	}
	start := 0
	for _, end := range cuts {
		pieces, start = append(pieces, fmt.Sprintf("t.ctid >= '(%d,0)' AND t.ctid < '(%d,0)'", start, end)), end
	}
	return append(pieces, fmt.Sprintf("t.ctid >= '(%d,0)'", start))
}

// inParallel calls work for pieces of the table, each of at most about this many
// blocks. Each connection gets one run of neighbouring pieces.
func (r *read) inParallel(ctx context.Context, length int64, work func(w *worker, piece string) error) error {
	sessions := r.snapshot.team(ctx, r.table)
	each := 1 + int(r.totalBlocks()/int64(len(sessions))/length)
	pieces := between(r.cuts(each * len(sessions)))
	if r.Where != "" && len(sessions) > 1 && each == 1 {
		var err error
		if pieces, err = r.filteredPieces(ctx, len(sessions)); err != nil {
			return err
		}
	}
	return together(ctx, sessions[:min(len(sessions), len(pieces))], pieces, work)
}

// together gives each connection an equal run of the pieces.
func together(ctx context.Context, sessions []*session, pieces []string, work func(w *worker, piece string) error) error {
	each := len(pieces) / len(sessions)
	var failed atomic.Bool
	var running sync.WaitGroup
	errs := make([]error, len(sessions))
	for i, s := range sessions {
		running.Go(func() {
			w := &worker{session: s, failed: &failed}
			if err := w.run(ctx, pieces[i*each:(i+1)*each], work); err != nil && !errors.Is(err, errStopped) {
				errs[i] = err
				failed.Store(true)
			}
		})
	}
	running.Wait()
	return cmp.Or(errs...)
}

func (w *worker) run(ctx context.Context, pieces []string, work func(w *worker, piece string) error) (err error) {
	if pieces[0] != "" { // the planner may prefer to scan everything with workers of its own
		err = w.exec(ctx, "SET LOCAL enable_seqscan = off")
		defer func() { err = cmp.Or(err, w.rewind(ctx)) }()
	}
	for _, piece := range pieces {
		if w.failed.Load() {
			err = errStopped
		}
		if err == nil {
			err = work(w, piece)
		}
	}
	if w.stream != nil {
		err = w.stream.close(err)
	}
	return err
}

// team returns the connections that will read a table. A helper that cannot
// connect, or get its locks at once, is done without.
func (s *snapshot) team(ctx context.Context, t *table) []*session {
	team := []*session{s.session}
	if s.exported == "" || t.positionOnly() {
		return team
	}
	wanted := t.streams() - 1
	for len(s.helpers) < wanted {
		s.helpers = append(s.helpers, nil)
	}
	ready := make([]bool, wanted)
	var joining sync.WaitGroup
	for i := range wanted {
		joining.Go(func() {
			if s.helpers[i] == nil {
				s.helpers[i] = s.join(ctx)
			}
			// Waiting could mean queueing behind a TRUNCATE that waits for this very snapshot.
			if helper := s.helpers[i]; helper != nil {
				answers, err := helper.each(ctx, []string{"SELECT" + t.rows() + " LIMIT 0"}, keepLocks)
				ready[i] = err == nil && answers[0].err == nil
			}
		})
	}
	joining.Wait()
	for i := range wanted {
		if ready[i] {
			team = append(team, s.helpers[i])
		}
	}
	return team
}

// join opens another connection on the same snapshot, or returns nil.
func (s *snapshot) join(ctx context.Context) *session {
	helper, err := s.database.acquire(ctx)
	if err != nil {
		return nil
	}
	if helper.begin(ctx, "REPEATABLE READ") != nil ||
		helper.exec(ctx, "SET TRANSACTION SNAPSHOT "+sqltext.String(s.exported)+"; SET LOCAL lock_timeout = '100ms'; "+savepoint) != nil {
		helper.close()
		return nil
	}
	return helper
}

// alone calls work once, on the snapshot's own connection.
func (s *snapshot) alone(ctx context.Context, work func(w *worker, piece string) error) error {
	return (&worker{session: s.session, failed: new(atomic.Bool)}).run(ctx, []string{""}, work)
}
