package publish

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"tidemark/internal/load"
	"tidemark/internal/mart"
)

// Request asks to bring an output up to date.
type Request struct {
	Objects []string // some of the output's
	Purpose Purpose  // Write or Repair
	Full    bool     // send them whole
	User    string   // for the log
}

// Report is what became of one output.
type Report struct {
	Name    string      `json:"name"`
	Status  mart.Status `json:"status"`
	Batch   int64       `json:"batch,omitempty"` // none where there was nothing to do
	Seconds float64     `json:"seconds"`
	Error   string      `json:"error,omitempty"`
	Objects []Sent      `json:"objects"`
}

// Sent is one object's part in a report. The rows of a whole object count as inserted.
type Sent struct {
	Name     string `json:"name"`
	Method   Method `json:"method"`
	Reason   string `json:"reason,omitempty"`
	Inserted int64  `json:"inserted"`
	Updated  int64  `json:"updated"`
	Deleted  int64  `json:"deleted"`
}

// Preview says what Publish would do, without counting rows.
func (o Output) Preview(ctx context.Context, objects []string) ([]Sent, error) {
	v, err := o.plan(ctx, Look, objects, nil)
	defer v.close()
	return v.sent(), err
}

func (v *visit) sent() []Sent {
	sent := make([]Sent, len(v.steps))
	for i, s := range v.steps {
		d := s.Change
		if s.Whole {
			d.Added = s.Rows
		}
		sent[i] = Sent{s.Name, s.method, s.reason, d.Added - d.Updated, d.Updated, d.Removed - d.Updated}
	}
	return sent
}

// turns holds a mutex for each target of each mart, and one for each mart's commits.
// Other processes are kept out by the mart's own lock.
var turns sync.Map

func (o Output) awaitTurn(name string) (done func()) {
	turn, _ := turns.LoadOrStore([2]string{o.Loader.Project.Mart, name}, new(sync.Mutex))
	turn.(*sync.Mutex).Lock()
	return turn.(*sync.Mutex).Unlock
}

// run is one publication, which is a batch of the mart's log unless there is nothing to do.
type run struct {
	Output
	Request
	record mart.Record
	report Report
	next   mart.State // the output's state, as it is to be saved
}

// Publish brings the output up to date. The target commits first and the mart
// after it, so the journals always reach back to where the target stands.
func (o Output) Publish(ctx context.Context, request Request) Report {
	if o.Format == "" { // outputs to one database would else wait for each other there, and time out
		defer o.awaitTurn(Digest(o.To.Text, o.Schema))()
	} else {
		defer o.awaitTurn(o.Name)()
	}
	start := time.Now()
	r := &run{Output: o, Request: request, report: Report{Name: o.Name, Status: mart.Succeeded, Objects: []Sent{}}}
	r.record = mart.Record{Command: "publish " + o.Name, User: r.User, StartedAt: start.UTC().Truncate(time.Microsecond)}
	whole := map[string]Lost{}
	for _, name := range request.Objects {
		if request.Full {
			whole[name] = "--full asks for it"
		}
	}
	err := r.attempt(ctx, whole)
	for refill := (Refill{}); errors.As(err, &refill) && whole[refill.Object] == ""; {
		whole[refill.Object] = refill.Why
		err = r.attempt(ctx, whole)
	}
	r.fail(err)
	if r.report.Seconds = time.Since(start).Seconds(); r.next.Name != "" && (err != nil || r.record.Batch > 0) {
		r.fail(r.finish(context.WithoutCancel(ctx)))
	}
	r.report.Batch, r.report.Seconds = r.record.Batch, time.Since(start).Seconds()
	return r.report
}

func (r *run) fail(err error) {
	if err != nil && r.report.Error == "" {
		r.report.Status, r.report.Error, r.report.Objects = mart.Failed, err.Error(), []Sent{}
	}
}

func (r *run) attempt(ctx context.Context, whole map[string]Lost) error {
	v, err := r.plan(ctx, r.Purpose, r.Objects, whole)
	defer v.close()
	if r.next = v.state; err != nil {
		return err
	}
	loaded := slices.DeleteFunc(slices.Clone(v.steps), func(s *step) bool { return s.method == Waiting })
	if r.report.Objects = v.sent(); v.state.Error == "" && !slices.ContainsFunc(loaded, v.unsettled) {
		return nil
	}
	if err := r.holdJournals(ctx, v, loaded); err != nil {
		return err
	}
	if err := r.deliver(ctx, v, loaded); err != nil {
		return err
	}
	for _, s := range loaded {
		if v.positions[s.Name] = s.Position; r.Target.Traits().Incremental {
			r.next.Inputs[s.Name] = s.Position.Version
		}
	}
	r.report.Objects, r.next.RefreshedAt = v.sent(), r.record.StartedAt
	r.next.Position, err = json.Marshal(v.positions)
	return err
}

// unsettled reports whether the target, or the mart's note of it, is behind.
func (v *visit) unsettled(s *step) bool {
	seen, holds := v.state.Inputs[s.Name]
	return s.method != Unchanged || !s.held.At.Equal(s.Last.At) || v.Target.Traits().Incremental && (!holds || seen != s.held.Version)
}

// holdJournals starts the batch, and has the mart keep the changes that follow
// this snapshot: after a kill the target may have it with the mart none the wiser.
func (r *run) holdJournals(ctx context.Context, v *visit, steps []*step) error {
	if err := r.startRecord(ctx); err != nil || !r.Target.Traits().Incremental {
		r.next.Inputs = nil
		return err
	}
	r.next.Inputs = map[string]mart.Version{}
	maps.Copy(r.next.Inputs, v.state.Inputs)
	for _, s := range steps {
		if !load.Follows(v.states[s.Name], r.next.Inputs[s.Name]) {
			r.next.Inputs[s.Name] = s.Position.Version
		}
	}
	if maps.Equal(r.next.Inputs, v.state.Inputs) {
		return nil
	}
	return r.commit(ctx)
}

func (r *run) deliver(ctx context.Context, v *visit, steps []*step) (err error) {
	var deliveries []*Delivery
	for _, s := range steps {
		s.Position.Batch, s.Position.At, s.Position.Seal = r.record.Batch, r.record.StartedAt, s.held.Seal
		if s.method == Incremental {
			if s.Change, err = load.ChangeSince(ctx, v.snapshot, v.states[s.Name], s.held.Version); err != nil {
				return err
			}
		}
		if s.method != Unchanged || r.Target.Traits().Together {
			deliveries = append(deliveries, &s.Delivery)
		} else {
			s.Position = s.held
		}
	}
	if len(deliveries) == 0 {
		return nil
	}
	return v.session.Deliver(ctx, v.snapshot, deliveries)
}

func (r *run) startRecord(ctx context.Context) error {
	if r.record.Batch > 0 {
		return nil
	}
	return r.Loader.Mart.StartRecord(ctx, &r.record)
}

func (r *run) commit(ctx context.Context) error {
	defer r.awaitTurn("")()
	return r.Loader.CommitOutput(ctx, r.next, r.record)
}

// finish saves the output's state, and the log's account of it.
func (r *run) finish(ctx context.Context) error {
	if err := r.startRecord(ctx); err != nil {
		return err
	}
	if r.report.Error == "" {
		r.next.FailingSince = time.Time{}
	} else if r.next.Error == "" {
		r.next.FailingSince = r.record.StartedAt
	}
	r.record.Status, r.record.Objects, r.next.Error = r.report.Status, []mart.Load{r.logEntry()}, r.report.Error
	return r.commit(ctx)
}

func (r *run) logEntry() mart.Load {
	entry := mart.Load{
		Kind: load.OutputKind, Name: "publish/" + r.Name, Status: r.report.Status, Method: string(Unchanged),
		LoadedUntil: r.record.StartedAt.Format(time.RFC3339), Seconds: r.report.Seconds, Error: r.report.Error,
	}
	var names []string
	for _, s := range r.report.Objects {
		if s.Method != Full && s.Method != Incremental {
			continue
		}
		if names = append(names, s.Name); entry.Method != string(Full) {
			entry.Method, entry.Reason = string(s.Method), s.Name+": "+s.Reason
		}
		entry.Inserted, entry.Updated, entry.Deleted = entry.Inserted+s.Inserted, entry.Updated+s.Updated, entry.Deleted+s.Deleted
	}
	if len(names) > 0 {
		entry.Steps = []mart.Step{{Label: "send " + strings.Join(names, ", "), Rows: entry.Inserted + entry.Updated + entry.Deleted, Seconds: entry.Seconds, At: r.record.StartedAt}}
	}
	return entry
}

// Broken is a target that cannot be opened, such as one whose URL is not valid.
type Broken struct{ Err error }

// Traits implements Target.
func (Broken) Traits() Traits { return Traits{} }

// Open implements Target.
func (b Broken) Open(context.Context, Purpose) (Session, error) { return nil, b.Err }
