package ledger_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"tidemark/internal/mart"
	"tidemark/internal/mart/iceberg/ledger"
	"tidemark/internal/mart/iceberg/storage"
)

func newLedger(t *testing.T) ledger.Ledger {
	return ledger.Ledger{Storage: storage.Folder(t.TempDir())}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func entry(number int64, writer string) ledger.Entry {
	return ledger.Entry{FormatVersion: mart.FormatVersion, Number: number, Writer: writer}
}

func TestOneOfManyWritersMakesAnEntry(t *testing.T) {
	l := newLedger(t)
	var made atomic.Int64
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() {
			if err := l.Append(t.Context(), entry(1, fmt.Sprint(i))); err == nil {
				made.Add(1)
			} else if !errors.Is(err, ledger.ErrOvertaken) {
				t.Error(err)
			}
		})
	}
	if writers.Wait(); made.Load() != 1 {
		t.Fatalf("%d writers made the entry", made.Load())
	}
	latest, err := l.Latest(t.Context())
	must(t, err)
	must(t, l.Append(t.Context(), latest)) // as a request that is repeated
}

func TestAWriterFarBehindCannotCommit(t *testing.T) {
	l := newLedger(t)
	for number := range int64(6) {
		must(t, l.Append(t.Context(), entry(number+1, "new")))
	}
	if kept, _ := l.List(t.Context(), "ledger"); len(kept) != 3 {
		t.Errorf("the entries %q are kept", kept)
	}
	if err := l.Append(t.Context(), entry(2, "old")); !errors.Is(err, ledger.ErrOvertaken) {
		t.Errorf("an entry whose number was free again gave %v", err)
	}
	if latest, err := l.Latest(t.Context()); err != nil || latest.Number != 6 || latest.Writer != "new" {
		t.Errorf("the latest is %+v, %v", latest, err)
	}
}

func TestAnUnreadableEntryIsNoEmptyMart(t *testing.T) {
	for content, want := range map[string]string{"": "damaged", `{"format_version": 1, "tabl`: "damaged", `{"format_version": 999}`: "999"} {
		l := newLedger(t)
		must(t, l.Append(t.Context(), entry(1, "w")))
		must(t, l.Put(t.Context(), "ledger/000000000002.json", []byte(content)))
		if _, err := l.Latest(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v", content, err)
		}
	}
}

// overwriting is an S3 server that ignores If-None-Match.
type overwriting struct{ storage.Storage }

func (o overwriting) Create(ctx context.Context, key string, content []byte) error {
	return o.Put(ctx, key, content)
}

func TestAStorageThatOverwritesIsRefused(t *testing.T) {
	l := newLedger(t)
	must(t, l.CheckExclusive(t.Context(), "s"))
	if err := (ledger.Ledger{Storage: overwriting{l.Storage}}).CheckExclusive(t.Context(), "s"); err == nil {
		t.Error("it passed")
	}
	if left, _ := l.List(t.Context(), "ledger"); len(left) > 0 {
		t.Errorf("the check left %q", left)
	}
}

func TestAWriterIsAwaitedUntilItEndsOrFallsSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, lease := newLedger(t), ledger.NewLease(true)
		end, err := l.Hold(t.Context(), lease)
		must(t, err)
		must(t, l.Append(t.Context(), entry(1, lease.Session)))
		if _, err := l.AwaitTurn(t.Context(), "m"); err == nil || !strings.Contains(err.Error(), fmt.Sprint("PID ", lease.PID)) {
			t.Errorf("a live writer gave %v", err)
		}
		beating, err := l.Get(t.Context(), "sessions/"+lease.Session+".json")
		must(t, errors.Join(err, end(false)))
		waited := func() time.Duration {
			start := time.Now()
			_, err := l.AwaitTurn(t.Context(), "m")
			must(t, err)
			return time.Since(start)
		}
		if wait := waited(); wait > 0 {
			t.Errorf("a writer that has ended was awaited for %v", wait)
		}
		must(t, l.Put(t.Context(), "sessions/"+lease.Session+".json", beating))
		if wait := waited(); wait < 20*time.Second || wait > 21*time.Second {
			t.Errorf("a silent writer was awaited for %v", wait)
		}
	})
}

func TestOnlyAProcessOfThisMachineIsKnownToBeDead(t *testing.T) {
	lease := ledger.NewLease(true)
	if lease.Beat = time.Now(); lease.Ended() {
		t.Error("this process has ended")
	}
	if lease.PID = 1 << 30; !lease.Ended() {
		t.Error("a process that does not exist lives")
	}
	if lease.Space += "elsewhere"; lease.Ended() {
		t.Error("another machine of this name was judged by our processes")
	}
}

func TestTheLogKeepsEachBatchOnce(t *testing.T) {
	l := newLedger(t)
	record := func(batch int64, status mart.Status) mart.Record {
		return mart.Record{Batch: batch, Status: status, StartedAt: time.UnixMicro(batch), Idle: status == ""}
	}
	must(t, l.Log(t.Context(), record(10, mart.Running), record(9, mart.Failed), record(11, mart.Running), record(8, mart.Failed)))
	must(t, l.Log(t.Context(), record(10, mart.Succeeded), record(11, "")))
	batches, err := l.Batches(t.Context())
	must(t, errors.Join(err, l.Clear(t.Context(), batches[:1])))
	records, err := l.Read(t.Context(), batches)
	must(t, err)
	if !slices.EqualFunc(records, []mart.Record{record(9, mart.Failed), record(10, mart.Succeeded)}, func(a, b mart.Record) bool { return a.Batch == b.Batch && a.Status == b.Status }) {
		t.Errorf("the log has %+v", records)
	}
}
