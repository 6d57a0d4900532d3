package sqlread

import (
	"cmp"
	"fmt"
	"iter"
	"runtime"
	"sync"
	"sync/atomic"
)

const (
	maxStreams      = 8
	bytesPerStream  = 8 << 20 // less does not pay for a connection
	piecesPerStream = 4       // keys are seldom spread evenly
)

// Streams is how many connections are worth using for this many bytes.
func Streams(bytes int64) int {
	return max(int(min(bytes/bytesPerStream, int64(runtime.GOMAXPROCS(0)), maxStreams)), 1)
}

// Team is connections that share one state of the source, and conditions that cut a table into pieces.
type Team struct {
	Sessions []Session
	Pieces   []string
}

// Alone is the team of one connection, which reads the table in one statement.
func Alone(s Session) Team { return Team{[]Session{s}, []string{""}} }

// Cut divides the table at rising values of an expression that is never NULL.
func (t *Team) Cut(expr string, cuts []string) {
	t.Pieces = make([]string, len(cuts)+1)
	for i, cut := range cuts {
		if i > 0 {
			t.Pieces[i] += " AND "
		}
		t.Pieces[i] += expr + " < " + cut
		t.Pieces[i+1] = expr + " >= " + cut
	}
}

// CutEvenly divides the table by an integer with these extremes.
func (t *Team) CutEvenly(expr string, low, high int64) {
	cuts := make([]string, len(t.Sessions)*piecesPerStream-1)
	step := uint64(high-low) / uint64(len(cuts)+1)
	for i := range cuts {
		cuts[i] = fmt.Sprint(low + int64(step*uint64(i+1)))
	}
	t.Cut(expr, cuts)
}

// Run calls work once for each connection, all at once, and deals out the pieces.
// A failure ends the dealing, but cancels nothing: that would cost the snapshot.
func (t Team) Run(work func(s Session, pieces iter.Seq[string]) error) error {
	var dealt atomic.Int64
	pieces := func(yield func(string) bool) {
		for i := dealt.Add(1); i <= int64(len(t.Pieces)) && yield(t.Pieces[i-1]); i = dealt.Add(1) {
			continue
		}
	}
	var running sync.WaitGroup
	errs := make([]error, len(t.Sessions))
	for i, s := range t.Sessions {
		running.Go(func() {
			if errs[i] = work(s, pieces); errs[i] != nil {
				dealt.Add(int64(len(t.Pieces)))
			}
		})
	}
	running.Wait()
	return cmp.Or(errs...)
}
