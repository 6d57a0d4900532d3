package postgres

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// afterStatement matches what may follow a statement's closing semicolon.
var afterStatement = regexp.MustCompile(`^(?s:[\s;]|--[^\n]*|/\*.*\*/)*$`)

// describeQuery has the server parse a user's query, and returns it as a FROM item.
func (s *session) describeQuery(ctx context.Context, query string) (string, *relation, error) {
	// Parsing it alone proves it one statement, which cannot end the parentheses put around it.
	if _, err := s.parse(ctx, query); err != nil {
		return "", nil, fmt.Errorf("in `query`: %w", err)
	}
	// Only the server knows whether a semicolon closes the statement or stands in a literal.
	for end := range len(query) + 1 {
		if end < len(query) && (query[end] != ';' || !afterStatement.MatchString(query[end:])) {
			continue
		}
		from := "(\n" + strings.TrimSpace(query[:end]) + "\n)"
		fields, err := s.parse(ctx, "SELECT * FROM "+from+" t")
		if s.conn.IsClosed() {
			return "", nil, err
		}
		if err != nil {
			continue
		}
		r := &relation{Usable: true}
		for i, f := range fields {
			r.Attributes = append(r.Attributes, attribute{Number: i + 1, Name: f.Name, Type: f.DataTypeOID, Modifier: f.TypeModifier, Granted: true})
		}
		return from, r, nil
	}
	return "", nil, errors.New("`query` must be one SELECT that changes nothing")
}

// parse returns a statement's columns. A refusal spares the transaction.
func (s *session) parse(ctx context.Context, sql string) ([]pgconn.FieldDescription, error) {
	if err := s.exec(ctx, "SAVEPOINT one"); err != nil {
		return nil, err
	}
	statement, err := s.conn.Prepare(ctx, "", sql, nil)
	if err != nil {
		_ = s.exec(ctx, strings.Join(dropLocks, "; ")) // fails only on a lost connection, which err then tells of
		return nil, s.explained(ctx, err)
	}
	return statement.Fields, s.exec(ctx, "RELEASE one")
}
