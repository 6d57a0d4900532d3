package mart

import "context"

// Checker is a Mart that needs more of its surroundings than opening it shows.
type Checker interface {
	// Check tries that, and changes nothing.
	Check(ctx context.Context) error
}

// Receiver is a Mart that can take over all that another holds.
type Receiver interface {
	// Receive copies these tables, every state and the log into a mart that is still empty, in one commit.
	Receive(ctx context.Context, from Mart, tables []Table, copied func(Table, int64)) error
}

// Spread is a Workspace whose queries are spread over a cluster, and so need not be cut down to fit one machine's memory.
type Spread interface{ Spread() }
