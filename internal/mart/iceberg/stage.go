package iceberg

import (
	"context"
	"errors"
	"path"
	"slices"
	"sync"
	"sync/atomic"

	"tidemark/internal/mart"
	"tidemark/internal/mart/iceberg/dialect"
	"tidemark/internal/mart/iceberg/ledger"
	"tidemark/internal/mart/iceberg/manifest"
	"tidemark/internal/schema"
)

// stage keeps its first rows in DuckDB, and any more as Parquet files in the storage.
type stage struct {
	mart.Stage
	mart        *Mart
	columns     schema.Columns
	rows, bytes atomic.Int64 // offered to DuckDB

	mu     sync.Mutex
	upload *upload         // nil until it has files
	files  []manifest.File // of the rows that DuckDB lacks
	copied []manifest.File // of those that it holds
	table  ledger.Table    // as last registered
	remote string          // "" where rows have been added since
}

// Stage implements mart.Mart.
func (m *Mart) Stage(ctx context.Context, columns schema.Columns, _ bool) (mart.Stage, error) {
	local, err := m.local.Stage(ctx, columns, false)
	if err != nil {
		return nil, err
	}
	s := &stage{Stage: local, mart: m, columns: columns}
	m.stages.Store(s.Name(), s)
	return s, nil
}

func (m *Mart) stageOf(t dialect.Table) (*stage, bool) {
	s, ok := m.stages.Load(t.Catalog + "." + t.Name)
	if !ok {
		return nil, false
	}
	return s.(*stage), true
}

func (s *stage) isLocal() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.files) == 0
}

// uploading needs the lock.
func (s *stage) uploading(ctx context.Context) (*upload, error) {
	if s.upload == nil {
		u, err := s.mart.newUpload(ctx, s.columns)
		if err != nil {
			return nil, err
		}
		s.upload = u
	}
	return s.upload, nil
}

// reach makes the stage a table of the cluster, with all its rows so far.
func (s *stage) reach(ctx context.Context) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.remote != "" {
		return s.remote, nil
	}
	u, err := s.uploading(ctx)
	if err != nil {
		return "", err
	}
	if err := s.withdraw(ctx); err != nil {
		return "", err
	}
	if s.copied, err = u.write(ctx, s.mart.local, s.Name()); err != nil {
		return "", err
	}
	if s.table, err = u.register(ctx, slices.Concat(s.copied, s.files)); err != nil {
		return "", err
	}
	if remote := s.mart.pinned(s.table); len(s.files) > 0 {
		s.remote = remote
	} else if remote, err = bounded(ctx, s.mart.local, s.Name(), remote, s.columns); err == nil {
		s.remote = remote
	}
	return s.remote, err
}

// withdraw undoes an earlier reach, and leaves the files of the rows that DuckDB lacks.
func (s *stage) withdraw(ctx context.Context) (err error) {
	m := s.mart
	if s.table.ID != "" {
		if err := m.unregister(ctx, s.table.ID); err != nil {
			return err
		}
		err = m.ledger.Remove(ctx, folderOf(s.table.ID)+"/metadata")
	}
	if len(s.copied) > 0 {
		err = errors.Join(err, m.ledger.Remove(ctx, path.Dir(s.copied[0].Key)))
	}
	s.table, s.copied = ledger.Table{}, nil
	return err
}

func (s *stage) Drop() {
	if _, held := s.mart.stages.LoadAndDelete(s.Name()); !held {
		return
	}
	if s.Stage.Drop(); s.upload != nil {
		s.mart.release(s.upload.id)
	}
}

func (s *stage) Writer(ctx context.Context) mart.Writer { return &writer{ctx: ctx, stage: s} }

// fileBytes is how much data goes into a file, before compression. DuckDB holds it meanwhile.
const fileBytes = 96 << 20

type writer struct {
	ctx     context.Context
	stage   *stage
	first   mart.Writer // into the stage's own table
	filling *buffer
	writing chan error // the end of the file before
}

func sizeOf(batch *schema.Batch) (bytes int64) {
	for i := range batch.Vectors {
		for v := &batch.Vectors[i]; v != nil; v = v.Elems {
			bytes += int64(len(v.Data))
		}
	}
	return bytes
}

func (w *writer) Write(batch *schema.Batch) (err error) {
	s := w.stage
	if s.rows.Add(int64(batch.Rows)) <= localRows && s.bytes.Add(sizeOf(batch)) <= localBytes {
		if w.first == nil {
			w.first = s.Stage.Writer(w.ctx)
		}
		return w.first.Write(batch)
	}
	if err := w.closeFirst(); err != nil {
		return err
	}
	if w.filling == nil {
		if w.filling, err = s.mart.newBuffer(w.ctx, s.columns); err != nil {
			return err
		}
	}
	if err := w.filling.Write(batch); err != nil || w.filling.bytes < fileBytes {
		return err
	}
	return w.turnFile()
}

// closeFirst must not wait for the end of the stream: DuckDB frees no dropped buffer while an older statement runs.
func (w *writer) closeFirst() error {
	first := w.first
	if w.first = nil; first == nil {
		return nil
	}
	return first.Close()
}

// turnFile waits for the file before, and starts to write the buffer as the next while the source is read on.
func (w *writer) turnFile() (err error) {
	if w.writing != nil {
		err = <-w.writing
	}
	full, done := w.filling, make(chan error, 1)
	if w.filling, w.writing = nil, nil; full == nil {
		return err
	}
	w.writing = done
	go func() {
		err := full.Close()
		if err == nil {
			err = w.stage.addFile(w.ctx, full.Name())
		}
		full.Drop()
		done <- err
	}()
	return err
}

func (s *stage) addFile(ctx context.Context, relation string) error {
	s.mu.Lock()
	u, err := s.uploading(ctx)
	if s.mu.Unlock(); err != nil {
		return err
	}
	files, err := u.write(ctx, s.mart.local, relation)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files = append(s.files, files...)
	return err
}

func (w *writer) Close() error {
	err := errors.Join(w.closeFirst(), w.turnFile(), w.turnFile())
	w.stage.mu.Lock()
	defer w.stage.mu.Unlock()
	w.stage.remote = ""
	return err
}

// buffer is one stream of rows into a table of its own in DuckDB.
type buffer struct {
	mart.Stage
	stream      mart.Writer
	rows, bytes int64
}

func (m *Mart) newBuffer(ctx context.Context, columns schema.Columns) (*buffer, error) {
	stage, err := m.local.Stage(ctx, columns, false)
	if err != nil {
		return nil, err
	}
	return &buffer{Stage: stage, stream: stage.Writer(ctx)}, nil
}

func (b *buffer) Write(batch *schema.Batch) error {
	b.rows, b.bytes = b.rows+int64(batch.Rows), b.bytes+sizeOf(batch)
	return b.stream.Write(batch)
}

func (b *buffer) Close() error { return b.stream.Close() }
