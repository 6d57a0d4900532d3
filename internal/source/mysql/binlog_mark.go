package mysql

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"tidemark/internal/project"
	"tidemark/internal/source"
	"tidemark/internal/source/mysql/binlog"
	"tidemark/internal/source/sqlread"
)

// logMark is where in the binary log a snapshot stands. It sees all that lies
// before From, and nothing after Until. What lies between is read again, which
// does no harm to a table with a key.
type logMark struct {
	From  binlog.Position `json:"from,omitzero"` // empty if commits were under way for too long to tell
	Until binlog.Position `json:"until,omitzero"`
	// A position means the same only in one run of the server, and until its log is reset.
	Life       life   `json:"life"`
	Resets     string `json:"resets"`
	Definition string `json:"definition"`
}

// logFollower is the binary log's part in a snapshot.
type logFollower struct {
	logSetup
	snapshot *snapshot
	tables   []*project.Table
	now      logMark
	settled  bool                 // no commit was logged and not yet visible
	commits  string               // of XA transactions, counted before the snapshot
	scans    map[logMark]*logScan // by their From and Until; tables that were loaded together share one
}

func (byLog) watch(ctx context.Context, s *snapshot, tables []*project.Table) (_ follower, err error) {
	f := &logFollower{snapshot: s, tables: tables, scans: map[logMark]*logScan{}}
	counters, err := s.session.show(ctx, "STATUS", "Com_reset", "Com_xa_commit")
	if err != nil {
		return nil, err
	}
	f.now.Resets, f.commits = counters["com_reset"], counters["com_xa_commit"]
	if f.logSetup, err = s.session.logSetup(ctx); err != nil || f.problems != nil {
		return f, err
	}
	if f.now.Life, err = s.session.life(ctx); err != nil {
		return nil, err
	}
	if !s.session.mariaDB {
		f.settled, err = s.session.awaitCommits(ctx)
		return f, err
	}
	// MariaDB knows a snapshot's position, but logs an XA COMMIT before it shows.
	prepared, err := sqlread.All(ctx, s.session, "XA RECOVER")
	f.settled = prepared == nil
	return f, err
}

// commitWait bounds the wait for commits that are in the log, such as those that await a replica.
const commitWait = time.Second

var ownedGTID = regexp.MustCompile(`\d+#\d+`)

// awaitCommits reports whether all that MySQL had logged has become visible. From
// before it is logged until it shows, a transaction owns a GTID or counts as anonymous.
func (s *session) awaitCommits(ctx context.Context) (bool, error) {
	var waiting []string
	anonymous := true
	for pause, spent := time.Duration(0), time.Duration(0); spent < commitWait; pause = min(2*pause+time.Millisecond/4, 20*time.Millisecond) {
		time.Sleep(pause)
		spent += pause
		owned, err := sqlread.First(ctx, s, "SELECT @@GLOBAL.gtid_owned")
		if err != nil {
			return false, err
		}
		current := ownedGTID.FindAllString(owned[0], -1)
		if pause == 0 {
			waiting = current
		} else {
			waiting = slices.DeleteFunc(waiting, func(id string) bool { return !slices.Contains(current, id) })
		}
		if anonymous {
			const counter = "ongoing_anonymous_transaction_count"
			counters, err := s.show(ctx, "STATUS", counter)
			if err != nil {
				return false, err
			}
			anonymous = counters[counter] != "0"
		}
		if len(waiting) == 0 && !anonymous {
			return true, nil
		}
	}
	return false, nil
}

func (f *logFollower) begun(ctx context.Context) error {
	s := f.snapshot.session
	if f.problems != nil {
		return nil
	}
	if s.mariaDB {
		rows, err := sqlread.All(ctx, s, "SHOW SESSION STATUS LIKE 'binlog_snapshot_%'")
		if err != nil {
			return err
		}
		f.end = binlog.Position{File: rows[0][1], Offset: sqlread.Integer(rows[1][1])}
		f.now.Until = f.end
	} else {
		status, err := s.logStatus(ctx)
		if err != nil {
			return err
		}
		f.now.Until = binlog.Position{File: status[0], Offset: sqlread.Integer(status[1])}
	}
	counters, err := s.show(ctx, "STATUS", "Com_reset", "Com_xa_commit")
	if f.settled && (!s.mariaDB || counters["com_xa_commit"] == f.commits) {
		f.now.From = f.end
	}
	if counters["com_reset"] != f.now.Resets {
		f.problems = []string{wasReset}
	}
	return err
}

const wasReset = "the binary log was reset, or may have been"

func (f *logFollower) mark(_ context.Context, r *read) (json.RawMessage, error) {
	if f.problems != nil {
		return nil, source.Unfit(strings.Join(f.problems, ". Also, "))
	}
	mark := f.now
	mark.Definition = r.table.relation.definition()
	if source.PositionOnly(r.Where) && len(r.Shape.Key) == 0 { // the rows that follow may be of later states, and would be counted twice
		return nil, nil
	}
	return json.Marshal(mark)
}

func (f *logFollower) follow(ctx context.Context, r *read, encoded json.RawMessage) error {
	var since logMark
	switch err := json.Unmarshal(encoded, &since); {
	case err != nil:
		return source.Starting
	case !f.now.Life.continues(since.Life):
		return source.Unfit("the server was restarted, restored or replaced")
	case since.Resets != f.now.Resets, since.From.After(f.now.Until):
		return source.Unfit(wasReset)
	case since.From.File == "":
		return source.Unfit("commits or XA transactions were under way at the last read, which left its place in the binary log unknown")
	}
	changes, err := f.feed(ctx, r, since)
	if err != nil {
		return err
	}
	r.witnessed = changes.removed
	switch {
	case changes.gap != "":
		return changes.gap
	case since.Definition != r.table.relation.definition():
		return altered
	}
	if f.now.From.File == "" { // the earlier place still holds
		since.Until = f.now.Until
		if r.next.Mark, err = json.Marshal(since); err != nil {
			return err
		}
	}
	return r.stageLogged(ctx, changes)
}

func (f *logFollower) close() {
	for _, scan := range f.scans {
		for _, changes := range scan.feeds {
			changes.spool.Close()
		}
	}
}
