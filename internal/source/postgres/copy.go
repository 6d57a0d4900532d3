package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"tidemark/internal/schema"
	"tidemark/internal/source"
	"tidemark/internal/sqltext"
)

// copyHeader is the length of binary COPY's signature, flags and extension length.
const copyHeader = 19

// selectList selects the columns, and then the losses of declared types.
func selectList(columns []column) string {
	var list, losses []string
	for _, c := range columns {
		if list = append(list, c.expr); c.loss != "" {
			losses = append(losses, c.loss)
		}
	}
	return "SELECT " + strings.Join(append(list, losses...), ", ")
}

// copyAll scans the table for the rows that meet a condition.
func (r *read) copyAll(ctx context.Context, columns []column, condition string, open func() source.Writer) error {
	return r.inParallel(ctx, anyLength, func(w *worker, piece string) error {
		return r.copy(ctx, w, columns, sqltext.And(condition, piece), open)
	})
}

// copy adds the rows that meet a condition to the worker's stream.
func (r *read) copy(ctx context.Context, w *worker, columns []column, condition string, open func() source.Writer) error {
	list := selectList(columns)
	if r.tracksWriters() {
		list += ", t.xmin"
	}
	return r.copySelect(ctx, w, columns, list+r.rows(condition), open)
}

// copySelect adds the rows of a query, which starts with the columns' selectList.
func (r *read) copySelect(ctx context.Context, w *worker, columns []column, query string, open func() source.Writer) error {
	if w.stream == nil {
		w.stream = newStream(r, w, columns, open)
	}
	s := w.stream
	s.started, s.cancel = false, func() { _ = w.conn.CancelRequest(ctx) }
	_, err := w.conn.CopyTo(ctx, s, "COPY ("+query+") TO STDOUT (FORMAT binary)")
	return cmp.Or(s.err, w.explained(ctx, err))
}

// stream decodes binary COPY into batches.
type stream struct {
	read     *read
	worker   *worker
	columns  []column
	decoders []decoder
	lossy    []int // the columns that have a loss
	batch    *schema.Batch
	open     func() source.Writer
	writer   source.Writer

	started bool // the current COPY's header has passed
	cancel  func()
	err     error

	rows    int64
	rounded map[string]int64
	writers writers
}

func newStream(r *read, w *worker, columns []column, open func() source.Writer) *stream {
	s := &stream{read: r, worker: w, columns: columns, open: open, batch: schema.NewBatch(shapeOf(columns)), rounded: map[string]int64{}}
	for i, c := range columns {
		decode := c.wire.decode
		if c.Type.Dims > 0 {
			decode = decodeArray(decode)
		}
		if s.decoders = append(s.decoders, decode); c.loss != "" {
			s.lossy = append(s.lossy, i)
		}
	}
	return s
}

// Write takes one message, which the server makes one row. It never fails, as
// that would cost the connection and so the snapshot: it cancels and drains.
func (s *stream) Write(message []byte) (int, error) {
	row := message
	if !s.started {
		s.started, row = true, row[copyHeader+int32At(row[copyHeader-4:]):]
	}
	if s.err == nil && int16At(row) >= 0 { // a negative number of fields is the trailer
		if s.err = s.decode(row[2:]); s.err != nil {
			s.cancel()
		}
	}
	return len(message), nil
}

// nextField splits off a field, which is nil for NULL.
func nextField(fields []byte) (field, rest []byte) {
	size := int(int32At(fields))
	if size < 0 {
		return nil, fields[4:]
	}
	return fields[4 : 4+size], fields[4+size:]
}

func (s *stream) decode(row []byte) error {
	rest, vectors := row, s.batch.Vectors[:len(s.decoders)]
	var field []byte
	for i, decode := range s.decoders {
		if field, rest = nextField(rest); field == nil {
			vectors[i].AppendNull()
		} else if err := decode(&vectors[i], field); err != nil {
			return s.misfit(row, i, s.columns[i].show(field), err)
		}
	}
	for _, i := range s.lossy {
		if field, rest = nextField(rest); field != nil && s.columns[i].rounds() {
			s.rounded[s.columns[i].Name]++
		} else if field != nil {
			return s.misfit(row, i, shortened(fmt.Sprintf("%q", field)), errors.New("would be cut or guessed at to fit"))
		}
	}
	if len(rest) > 0 {
		s.writers.note(uint32(int32At(rest[4:])), s.read.snapshot.window)
	}
	if s.batch.EndRow() {
		return s.flush()
	}
	return nil
}

func (s *stream) flush() error {
	if s.worker.failed.Load() {
		return errStopped
	}
	if s.writer == nil {
		s.writer = s.open()
	}
	s.rows += int64(s.batch.Rows)
	return s.writer.Write(s.batch)
}

// close ends the stream after the work's error, if any, and adds its tallies to the read's.
func (s *stream) close(err error) error {
	if err == nil && s.batch.Rows > 0 {
		err = s.flush()
	}
	if s.writer != nil {
		err = cmp.Or(err, s.writer.Close())
	}
	r := s.read
	r.tallying.Lock()
	defer r.tallying.Unlock()
	r.copied += s.rows
	r.writers = append(r.writers, s.writers...)
	for name, count := range s.rounded {
		r.rounded[name] += count
	}
	return err
}
