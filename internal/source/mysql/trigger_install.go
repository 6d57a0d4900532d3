package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"tidemark/internal/source"
	"tidemark/internal/source/sqlread"
	"tidemark/internal/source/trigger"
	"tidemark/internal/sqltext"
)

const (
	// briefWait bounds the wait for a table's lock, since the application's writes queue behind it.
	briefWait        = 3 * time.Second
	askAdministrator = "have an administrator run what the command prints with --dry-run"
)

// writer is a session as a trigger.Session.
type writer struct{ *session }

// Exec words a refusal for one who writes.
func (w writer) Exec(ctx context.Context, statement string) error {
	err := w.exec(ctx, statement)
	if err == nil || fatal(ctx, err) {
		return err
	}
	message, _, _ := strings.Cut(err.Error(), "; ")
	if strings.Contains(message, "exclusive lock") {
		return errors.New("a long transaction is in the way; try again when it has ended")
	}
	return fmt.Errorf("%s; `tidemark check` names the rights that are missing, or %s", message, askAdministrator)
}

// administer runs statements on a connection of their own, and returns those that took effect.
func (d *database) administer(ctx context.Context, statements []string) ([]string, error) {
	s, err := d.connect(ctx, briefWait)
	if err != nil {
		return nil, err
	}
	defer s.close()
	// A trigger keeps the SQL mode of its making, and must be able to copy any date.
	if err := s.exec(ctx, "SET sql_mode = 'ALLOW_INVALID_DATES'"); err != nil {
		return nil, err
	}
	if err := s.exec(ctx, "SET SESSION TRANSACTION READ WRITE"); err != nil {
		return nil, err
	}
	return trigger.Run(ctx, writer{s}, statements)
}

func (c capture) findTriggers(ctx context.Context) (*triggerSetup, error) {
	return c.session.findTriggers(ctx, trigger.Prefix(c.Name, c.database.config.DBName), []string{""}, c.Definitions(), c.relations)
}

func (byTrigger) install(ctx context.Context, c capture, dryRun bool) ([]string, error) {
	u, err := c.findTriggers(ctx)
	if err != nil {
		return nil, err
	}
	var grants []string
	for i, g := range u.sets {
		if g.Obstacle != "" {
			return nil, fmt.Errorf("%s: %s", c.Tables[i].Name, g.Obstacle)
		}
		// Without TRIGGER, a user cannot see that the triggers are there.
		if r := c.relations[c.Tables[i].Name]; g.Problem != "" {
			grants = append(grants, fmt.Sprintf("GRANT SELECT, UPDATE, DELETE ON %s TO %s", g.Changes, c.session.account),
				fmt.Sprintf("GRANT TRIGGER ON %s TO %s", sqlread.Name(r.schema, r.name), c.session.account))
		}
	}
	plan := u.catalog.Plan(u.sets)
	if dryRun {
		plan = append(plan, grants...)
	} else if plan != nil {
		plan, err = c.database.administer(ctx, plan)
	}
	for i, statement := range plan {
		if strings.HasPrefix(statement, "CREATE TRIGGER") { // for the mysql client; printing adds the last semicolon
			plan[i] = "DELIMITER //\n" + statement + "//\nDELIMITER "
		}
	}
	return plan, err
}

func (byTrigger) inspect(ctx context.Context, c capture) ([]source.CaptureState, error) {
	u, err := c.findTriggers(ctx)
	if err == nil {
		err = u.describeServer(ctx, c.session)
	}
	if err != nil {
		return nil, err
	}
	states := make([]source.CaptureState, len(u.sets))
	for i, g := range u.sets {
		state, r := &states[i], c.relations[c.Tables[i].Name]
		if *state, err = g.State(ctx, c.session, triggerMark(markOf(c.Tables[i]))); err != nil {
			return nil, err
		}
		if u.blind != "" {
			state.Problems = append(state.Problems, u.blind)
		}
		var lacking []string
		switch {
		case g.Obstacle != "":
		case g.Problem != "":
			lacking, err = c.session.lacksToInstall(ctx, r)
		default:
			state.RetainedBytes, err = c.session.tableBytes(ctx, r.schema, g.Name)
		}
		if err != nil {
			return nil, err
		}
		state.Problems = append(state.Problems, lacking...)
	}
	return states, nil
}

func (s *session) tableBytes(ctx context.Context, schema, name string) (int64, error) {
	row, err := sqlread.First(ctx, s, "SELECT MAX(data_length) FROM information_schema.tables"+sqltext.Where("table_schema = "+literal(schema), "table_name = "+literal(name)))
	if err != nil {
		return 0, err
	}
	return sqlread.Integer(row[0]), nil
}

// lacksToInstall names the rights and the setting that installing would lack. It cannot see the rights of roles.
func (s *session) lacksToInstall(ctx context.Context, r *relation) (lacking []string, err error) {
	rows, err := sqlread.All(ctx, s, fmt.Sprintf(`SELECT privilege_type FROM information_schema.user_privileges WHERE grantee = %s
		UNION SELECT privilege_type FROM information_schema.schema_privileges WHERE grantee = %[1]s AND %s LIKE table_schema`, literal(s.account), literal(r.schema)))
	if err != nil {
		return nil, err
	}
	held := slices.Concat(rows...)
	needed := slices.DeleteFunc([]string{"CREATE", "DROP", "INSERT", "UPDATE", "DELETE", "TRIGGER"}, func(right string) bool { return slices.Contains(held, right) })
	if len(needed) > 0 {
		lacking = append(lacking, fmt.Sprintf("installing needs: GRANT %s ON %s.* TO %s; or %s", strings.Join(needed, ", "), sqlread.Name(r.schema), s.account, askAdministrator))
	}
	settings, err := s.show(ctx, "VARIABLES", "log_bin", "log_bin_trust_function_creators")
	if settings["log_bin"] == "ON" && settings["log_bin_trust_function_creators"] == "OFF" && !slices.Contains(held, "SUPER") {
		lacking = append(lacking, "with a binary log, creating triggers needs SUPER, or: SET GLOBAL log_bin_trust_function_creators = 1")
	}
	return lacking, err
}
