package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"tidemark/internal/mart"
)

// The log is a file for each batch, whose name is enough to choose or expire it.
const (
	log     = "log"
	logName = "%012d-%d.json"
	// logWorkers hides the latency of S3.
	logWorkers = 16
)

// Logged is a batch in the log.
type Logged struct {
	Batch     int64
	StartedAt time.Time
}

func (b Logged) key() string {
	return log + "/" + fmt.Sprintf(logName, b.Batch, b.StartedAt.UnixMicro())
}

// Batches lists the log, oldest first.
func (l Ledger) Batches(ctx context.Context) (batches []Logged, err error) {
	names, err := l.List(ctx, log)
	for _, name := range names {
		var batch, started int64
		if _, err := fmt.Sscanf(name, logName, &batch, &started); err == nil {
			batches = append(batches, Logged{batch, time.UnixMicro(started)})
		}
	}
	return batches, err
}

func inParallel(count int, work func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(logWorkers)
	for i := range count {
		group.Go(func() error { return work(i) })
	}
	return group.Wait()
}

// Log writes records over any of the same batches. An idle one is taken out.
func (l Ledger) Log(ctx context.Context, records ...mart.Record) error {
	return inParallel(len(records), func(i int) error {
		key := Logged{records[i].Batch, records[i].StartedAt}.key()
		if records[i].Idle {
			return l.Remove(ctx, key)
		}
		content, err := json.Marshal(records[i])
		if err != nil {
			return err
		}
		return l.Put(ctx, key, content)
	})
}

// Read returns the records of those batches that are still there.
func (l Ledger) Read(ctx context.Context, batches []Logged) ([]mart.Record, error) {
	records := make([]mart.Record, len(batches))
	err := inParallel(len(batches), func(i int) error {
		content, err := l.Get(ctx, batches[i].key())
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		return json.Unmarshal(content, &records[i])
	})
	return slices.DeleteFunc(records, func(r mart.Record) bool { return r.Batch == 0 }), err
}

// Clear takes batches out of the log.
func (l Ledger) Clear(ctx context.Context, batches []Logged) error {
	return inParallel(len(batches), func(i int) error { return l.Remove(ctx, batches[i].key()) })
}
