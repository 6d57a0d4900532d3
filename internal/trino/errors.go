package trino

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/trinodb/trino-go-client/trino"
)

// retryTime is how long the driver repeats one request.
const retryTime = 10 * time.Second

// Error is a statement's failure.
type Error struct {
	// Name is Trino's, such as TABLE_NOT_FOUND, or "" where the cluster gave no answer.
	Name    string
	Message string
}

func (e *Error) Error() string { return e.Message }

// Named reports whether Trino gave an error this name.
func Named(err error, name string) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Name == name
}

// Transient reports whether a statement failed because of the cluster's state, and may pass if run again.
func Transient(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	if !ok {
		return false
	}
	switch failure.Name {
	case "REMOTE_TASK_ERROR", "REMOTE_TASK_FAILED", "REMOTE_TASK_MISMATCH", "REMOTE_HOST_GONE", "TOO_MANY_REQUESTS_FAILED",
		"PAGE_TRANSPORT_ERROR", "PAGE_TRANSPORT_TIMEOUT", "NO_NODES_AVAILABLE", "SERVER_STARTING_UP", "SERVER_SHUTTING_DOWN":
		return true
	}
	return false
}

func (c *Client) explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if refusal, ok := errors.AsType[*trino.ErrTrino](err); ok {
		return &Error{Name: refusal.ErrorName, Message: "Trino: " + refusal.Message}
	}
	return &Error{Message: fmt.Sprintf("cannot reach %s: %v", c.address, err)}
}
