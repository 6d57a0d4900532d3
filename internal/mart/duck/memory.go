package duck

import (
	"fmt"

	"github.com/dustin/go-humanize"
)

// DuckDB's limit binds only the buffers that it counts. The process also holds its
// code and the sources' batches, and the allocator's waste grows with the buffers.
const (
	fixedMemory  = 200e6
	countedShare = 0.75
)

// duckDBShare returns the bytes that DuckDB may count, for the process to stay within a size such as 2GB or 512MiB.
func duckDBShare(limit string) (int64, error) {
	bytes, err := humanize.ParseBytes(limit)
	if err != nil {
		return 0, fmt.Errorf("the memory limit %q is not a size; write it as 2GB or 512MB", limit)
	}
	size := float64(min(bytes, 1<<60))
	return int64(max((size-fixedMemory)*countedShare, size/2)), nil
}
