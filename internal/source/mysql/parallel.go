package mysql

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"tidemark/internal/schema"
	"tidemark/internal/source/sqlread"
)

// shareAttempts is how often connections try to begin with no commit between them.
const shareAttempts = 8

// streams is how many connections are worth using for a relation.
func (r *relation) streams() int {
	if _, ok := r.leadingKey(); !ok || !r.transactional() {
		return 1
	}
	return sqlread.Streams(r.bytes)
}

// leadingKey returns the column by which InnoDB orders the rows, if literals compare with it in that order.
func (r *relation) leadingKey() (attribute, bool) {
	if len(r.uniqueKeys["PRIMARY"]) == 0 {
		return attribute{}, false
	}
	a, _ := r.attribute(r.uniqueKeys["PRIMARY"][0])
	_, isInteger := integerKinds[a.kind]
	return a, isInteger || slices.Contains([]string{"char", "varchar", "binary", "varbinary", "uuid", "date", "datetime"}, a.kind)
}

// recruit connects the helpers that the largest table could use. One that cannot connect is done without.
func (s *snapshot) recruit(ctx context.Context) {
	for _, r := range s.relations {
		for len(s.helpers)+1 < r.streams() {
			// To wait for a lock could mean queueing behind a statement that waits for this very snapshot.
			helper, err := s.database.connect(ctx, time.Second)
			if err != nil {
				return
			}
			s.helpers = append(s.helpers, helper)
		}
	}
}

func (s *snapshot) dismiss() {
	for _, helper := range s.helpers {
		helper.close()
	}
	s.helpers = nil
}

// A proof begins the sessions' snapshots, and reports whether they are certainly
// of one state. The server can neither share a snapshot nor, for a user who may
// only SELECT, hold commits back, so each shows that no commit fell between them.
type proof func(ctx context.Context, sessions []*session) (bool, error)

// beginTogether begins the snapshot on the helpers too, or dismisses them.
func (s *snapshot) beginTogether(ctx context.Context) error {
	if s.helpers != nil {
		prove, err := s.session.proof(ctx)
		for attempt := 0; prove != nil && err == nil && attempt < shareAttempts; attempt++ {
			var same bool
			if same, err = prove(ctx, append([]*session{s.session}, s.helpers...)); same && err == nil {
				return nil
			}
		}
		s.dismiss()
	}
	return s.session.begin(ctx)
}

// proof returns the one that the server allows, or nil.
func (s *session) proof(ctx context.Context) (proof, error) {
	settings, err := s.show(ctx, "VARIABLES", "log_bin", "gtid_mode", "wsrep_on", "log_slave_updates", "log_replica_updates", "gtid_slave_pos")
	logsAll := s.logsAll(settings)
	switch {
	case settings["wsrep_on"] == "ON":
	case s.mariaDB && settings["log_bin"] == "ON" && logsAll:
		return sameLogPosition, err
	case s.mariaDB:
		return noTransactionID, err
	case settings["gtid_mode"] == "ON" && settings["log_bin"] == "ON" && logsAll:
		return noGTID, err
	}
	return nil, err
}

// logsAll reports whether a binary log would also have what the server replicates.
func (s *session) logsAll(settings map[string]string) bool {
	return settings["log_slave_updates"] == "ON" || settings["log_replica_updates"] == "ON" || s.mariaDB && settings["gtid_slave_pos"] == ""
}

func beginAll(ctx context.Context, sessions []*session) error {
	for _, s := range sessions {
		if err := s.begin(ctx); err != nil {
			return err
		}
	}
	return nil
}

// sameLogPosition uses MariaDB's record of where in the binary log a snapshot stands.
func sameLogPosition(ctx context.Context, sessions []*session) (bool, error) {
	if err := beginAll(ctx, sessions); err != nil {
		return false, err
	}
	positions := map[string]bool{}
	for _, s := range sessions {
		position, err := sqlread.All(ctx, s, "SHOW STATUS LIKE 'binlog_snapshot_%'")
		if positions[fmt.Sprint(position)] = true; err != nil || len(position) == 0 {
			return false, err
		}
	}
	return len(positions) == 1, nil
}

// noTransactionID uses MariaDB's counter of transactions, which a commit raises
// before it shows. One that had already raised it would be a running thread.
func noTransactionID(ctx context.Context, sessions []*session) (bool, error) {
	counter := func(name string) (string, error) {
		values, err := sessions[0].show(ctx, "STATUS", name)
		return values[name], err
	}
	before, err := counter("innodb_max_trx_id")
	if err != nil || before == "" {
		return false, err
	}
	if running, err := counter("threads_running"); err != nil || running != "1" {
		return false, err
	}
	if err := beginAll(ctx, sessions); err != nil {
		return false, err
	}
	after, err := counter("innodb_max_trx_id")
	return after == before, err
}

// noGTID uses MySQL's transaction identifiers: a commit owns one before it shows, and it counts as executed afterwards.
func noGTID(ctx context.Context, sessions []*session) (bool, error) {
	before, err := sqlread.First(ctx, sessions[0], "SELECT @@GLOBAL.gtid_executed")
	if err == nil {
		err = beginAll(ctx, sessions)
	}
	if err != nil {
		return false, err
	}
	if owned, err := sqlread.First(ctx, sessions[0], "SELECT @@GLOBAL.gtid_owned"); err != nil || owned[0] != "" {
		return false, err
	}
	after, err := sqlread.First(ctx, sessions[0], "SELECT @@GLOBAL.gtid_executed")
	return slices.Equal(after, before), err
}

// team returns the connections that will scan a table, with ranges of its primary key.
func (s *snapshot) team(ctx context.Context, t *table) (sqlread.Team, error) {
	team := sqlread.Alone(s.session)
	for _, helper := range s.helpers {
		if t.steady() && len(team.Sessions) < t.relation.streams() && helper.lock(ctx, t.relation) == nil {
			team.Sessions = append(team.Sessions, helper)
		}
	}
	if len(team.Sessions) == 1 {
		return team, nil
	}
	key, _ := t.relation.leadingKey()
	if !key.martType().IsInteger() {
		cuts, err := s.cutsByCount(ctx, t, key, len(team.Sessions))
		team.Cut(key.sql(), cuts)
		return team, err
	}
	lowest, highest, err := t.Range(ctx, s.session, key.column().Column, "")
	low, _ := strconv.ParseInt(lowest, 10, 64) // the largest int64 stands for any above it
	high, _ := strconv.ParseInt(highest, 10, 64)
	team.CutEvenly(key.sql(), low, high)
	return team, err
}

// cutsByCount steps through a key that cannot be divided by arithmetic.
func (s *snapshot) cutsByCount(ctx context.Context, t *table, key attribute, pieces int) (cuts []string, err error) {
	for from := "TRUE"; len(cuts) < pieces-1; from = key.sql() + " > " + cuts[len(cuts)-1] {
		rows, err := sqlread.All(ctx, s.session, fmt.Sprintf("SELECT %s%s ORDER BY 1 LIMIT %d, 1", key.sql(), t.Rows(from), t.relation.rows/int64(pieces)))
		if err != nil || rows == nil {
			return cuts, err
		}
		cut := literal(rows[0][0])
		if key.martType().Kind == schema.Blob {
			cut = fmt.Sprintf("x'%x'", rows[0][0])
		}
		cuts = append(cuts, cut)
	}
	return cuts, nil
}
