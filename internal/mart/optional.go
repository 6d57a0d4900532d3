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

// Backuper is a Mart that can copy itself into one file.
type Backuper interface {
	// Backup writes all that the mart holds, as one commit left it, whatever commits
	// meanwhile. The file appears whole or not at all, and never replaces another.
	Backup(ctx context.Context, path string) error
}

// PartialStates is a Mart that can spare a reader of one object the states of the others.
type PartialStates interface {
	// StatesNear is States for at least this object, in any letter case, and the hidden ones.
	StatesNear(ctx context.Context, name string) (map[string]State, error)
}

// SizedStage is a Stage that gains from knowing about how many rows will come, before it opens a writer.
type SizedStage interface {
	Expect(rows int64)
}

// Pinned is a Batch that reads each table as the last commit left it, whatever another program has written there since.
type Pinned interface {
	// Strayed reports whether a direct reader sees such a write, and with undo takes it back.
	Strayed(ctx context.Context, table Table, undo bool) (bool, error)
}

// Overlapper is a Batch that can go on with other tables while it applies a difference to one.
type Overlapper interface {
	// Overlap lets Apply return early. Its error then comes from any later call, and from Wait.
	Overlap()
	// Wait ends what is under way, and returns the first such error.
	Wait() error
}
