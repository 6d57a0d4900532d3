package duck

import (
	"context"
	"runtime"

	"tidemark/internal/duckdb"
	"tidemark/internal/mart"
	"tidemark/internal/schema"
)

// groupRows is the size of DuckDB's row groups.
const groupRows = 122_880

// mergedGroups is the most row groups into which a checkpoint merges others.
const mergedGroups = 3

// maxStreams is the most that a source opens; below that, it opens one for each processor.
const maxStreams = 8

// Expect implements mart.SizedStage. Each stream ends in a part-filled row group. Where
// two of those would fit in one and lie close, a checkpoint merges them with the full
// ones between, and so compresses most of the table again, on one thread. Committing
// the full groups one by one leaves the others together at the end, at the price of the log.
func (s *stage) Expect(rows int64) {
	each := rows / int64(min(runtime.GOMAXPROCS(0), maxStreams))
	s.byGroup = s.onDisk && rows > 0 && each < mergedGroups*groupRows && each%groupRows < groupRows/2
}

// Writer implements mart.Stage.
func (s *stage) Writer(ctx context.Context) mart.Writer {
	w := &writer{ctx: ctx, stage: s}
	w.conn, w.err = s.mart.connect(ctx)
	return w
}

type writer struct {
	ctx   context.Context
	stage *stage
	conn  *duckdb.Conn
	feed  *duckdb.Feed // nil between statements
	rows  int          // in the feed
	err   error
}

func (w *writer) Write(batch *schema.Batch) error {
	if room := groupRows - w.rows; w.stage.byGroup && batch.Rows >= room {
		w.write(w.slice(batch, 0, room))
		w.commit()
		w.write(w.slice(batch, room, batch.Rows))
		batch.Reset()
	} else {
		w.write(batch)
	}
	return w.err
}

func (w *writer) slice(batch *schema.Batch, start, end int) *schema.Batch {
	part := schema.NewBatch(w.stage.columns)
	part.Rows = end - start
	for i := range part.Vectors {
		for row := start; row < end; row++ {
			part.Vectors[i].AppendFrom(&batch.Vectors[i], row)
		}
	}
	return part
}

func (w *writer) write(batch *schema.Batch) {
	if w.err != nil || batch.Rows == 0 {
		return
	}
	if w.feed == nil {
		w.feed = w.conn.Feed(w.ctx, w.stage.name, w.stage.columns)
	}
	w.rows += batch.Rows
	w.err = explain(w.feed.Write(batch))
}

func (w *writer) commit() {
	if w.feed != nil {
		if err := w.feed.Close(); w.err == nil {
			w.err = explain(err)
		}
	}
	w.feed, w.rows = nil, 0
}

func (w *writer) Close() error {
	if w.commit(); w.err == nil {
		w.stage.mart.release(w.conn)
	} else if w.conn != nil {
		w.conn.Close()
	}
	return w.err
}
