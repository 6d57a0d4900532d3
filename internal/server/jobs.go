package server

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"tidemark/internal/engine"
	"tidemark/internal/load"
	"tidemark/internal/project"
)

// maxJobs is how many may be under way, and keptJobs how many are remembered in all.
const (
	maxJobs  = 32
	keptJobs = 100
)

// Job is a long operation.
type Job struct {
	ID        string `json:"id"`
	Operation string `json:"operation"`
	Subject   string `json:"subject"` // its request, in short
	// State is running, succeeded, failed or cancelled. A job fails if any object in its result does.
	State      string          `json:"state"`
	StartedAt  time.Time       `json:"started_at"`
	FinishedAt time.Time       `json:"finished_at,omitzero"`
	Progress   []load.Progress `json:"progress"`
	Result     json.RawMessage `json:"result,omitempty"`
	Failure
}

// Failure is an error as it travels.
type Failure struct {
	Error string `json:"error,omitempty"`
	// Problems are set where the mistake is in the request or the project.
	Problems project.Problems `json:"problems,omitempty"`
}

func failureOf(err error) Failure {
	if err == nil {
		return Failure{}
	}
	problems, _ := errors.AsType[project.Problems](err)
	return Failure{err.Error(), problems}
}

const running = "running"

type job struct {
	ctx    context.Context
	cancel context.CancelFunc
	done   chan struct{}

	mu    sync.Mutex
	state Job
	reads map[string]load.Progress
}

type jobs struct {
	mu      sync.Mutex
	all     []*job
	running sync.WaitGroup
}

// add starts the account of a job, which the caller runs and must finish.
func (js *jobs) add(ctx context.Context, operation, subject string) *job {
	j := &job{done: make(chan struct{}), reads: map[string]load.Progress{}}
	j.ctx, j.cancel = context.WithCancel(ctx)
	j.state = Job{ID: strings.ToLower(rand.Text()[:12]), Operation: operation, Subject: subject, State: running, StartedAt: time.Now().UTC()}
	js.mu.Lock()
	defer js.mu.Unlock()
	js.running.Add(1)
	if oldest := slices.IndexFunc(js.all, (*job).ended); oldest >= 0 && len(js.all) >= keptJobs {
		js.all = slices.Delete(js.all, oldest, oldest+1)
	}
	js.all = append(js.all, j)
	return j
}

// finish ends a job, and forgets it if it was idle.
func (js *jobs) finish(j *job, result any, err error, idle bool) {
	defer js.running.Done()
	j.mu.Lock()
	j.state.State, j.state.FinishedAt, j.state.Failure = "succeeded", time.Now().UTC(), failureOf(err)
	j.state.Result, _ = json.Marshal(result) // plain data cannot fail
	if err != nil && j.ctx.Err() != nil {
		j.state.State = "cancelled"
	} else if err != nil || engine.PartlyFailed(result) {
		j.state.State = "failed"
	}
	clear(j.reads)
	j.mu.Unlock()
	j.cancel()
	close(j.done)
	if idle {
		js.mu.Lock()
		defer js.mu.Unlock()
		js.all = slices.DeleteFunc(js.all, func(other *job) bool { return other == j })
	}
}

func (j *job) ended() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

// await reports whether the job ended before the context did.
func (j *job) await(ctx context.Context) bool {
	select {
	case <-j.done:
		return true
	case <-ctx.Done():
		return false
	}
}

func (j *job) snapshot() Job {
	j.mu.Lock()
	defer j.mu.Unlock()
	state := j.state
	state.Progress = slices.AppendSeq([]load.Progress{}, maps.Values(j.reads))
	slices.SortFunc(state.Progress, func(a, b load.Progress) int { return strings.Compare(a.Object, b.Object) })
	return state
}

// watcher records the job's progress, and passes it on.
func (j *job) watcher(next engine.Watcher) engine.Watcher {
	return engine.Watcher{
		Progress: func(p load.Progress) {
			j.mu.Lock()
			j.reads[p.Object] = p
			j.mu.Unlock()
			if next.Progress != nil {
				next.Progress(p)
			}
		},
		Batch: next.Batch,
	}
}

// list returns the jobs, newest first.
func (js *jobs) list() []*job {
	js.mu.Lock()
	defer js.mu.Unlock()
	list := slices.Clone(js.all)
	slices.Reverse(list)
	return list
}

func (js *jobs) find(id string) *job {
	list := js.list()
	if at := slices.IndexFunc(list, func(j *job) bool { return j.snapshot().ID == id }); at >= 0 {
		return list[at]
	}
	return nil
}

func (js *jobs) full() bool { return len(slices.DeleteFunc(js.list(), (*job).ended)) >= maxJobs }
