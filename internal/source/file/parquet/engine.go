package parquet

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"

	"tidemark/internal/duckdb"
)

// engine serves every file. It holds no data and has no threads of its own:
// each scan runs in its caller's, and the source runs them side by side.
var engine struct {
	sync.Mutex
	db *duckdb.DB
}

// memoryLimit is in GiB. A few bytes of a file can unpack to any size.
func memoryLimit() int { return max(runtime.GOMAXPROCS(0), 2) }

func connect() (_ *duckdb.Conn, err error) {
	engine.Lock()
	defer engine.Unlock()
	if engine.db == nil {
		engine.db, err = duckdb.Open(map[string]string{
			"threads": "1", "enable_external_file_cache": "false", "temp_directory": "", "memory_limit": fmt.Sprint(memoryLimit(), "GiB"),
		})
		if err != nil {
			return nil, err
		}
	}
	return engine.db.Connect()
}

// retire makes way for a new instance. The old one lasts as long as its connections.
func retire() {
	engine.Lock()
	defer engine.Unlock()
	if engine.db != nil {
		engine.db.Close()
		engine.db = nil
	}
}

// settings keep the rows that wait to be fetched within a processor's cache.
const settings = "SET TimeZone = 'UTC'; SET streaming_buffer_size = '256KiB'"

func connected(ctx context.Context, use func(*duckdb.Conn) error) error {
	conn, err := connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err = conn.Exec(ctx, settings); err == nil {
		err = use(conn)
	}
	// A damaged file can cause an error after which DuckDB refuses every statement.
	if refusal, ok := errors.AsType[*duckdb.Error](err); ok && (refusal.Class == "INTERNAL" || refusal.Class == "FATAL") {
		retire()
	}
	return err
}

// explain adds the likely cause to DuckDB's complaints.
func explain(err error) error {
	refusal, ok := errors.AsType[*duckdb.Error](err)
	switch {
	case !ok, refusal.Class == "IO", refusal.Class == "Conversion":
		return err
	case refusal.Class == "Out of Memory":
		return fmt.Errorf("reading it takes more memory than there is, or than the limit of %d GiB; have it written in smaller row groups", memoryLimit())
	}
	message, _, _ := strings.Cut(refusal.Message, " Stack Trace:")
	return fmt.Errorf("the file is cut short, damaged, or not Parquet that DuckDB reads (%s); refresh again once it is complete, or have it written again",
		strings.TrimSuffix(message, "."))
}
