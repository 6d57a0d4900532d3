package duck

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// DuckDB's limit binds only the buffers that it counts. The process also holds its
// code and the sources' batches, and the allocator's waste grows with the buffers.
const (
	fixedMemory  = 200e6
	countedShare = 0.75
)

// duckDBShare returns the bytes that DuckDB may count, for the process to stay within a size such as 2GB or 512MiB.
func duckDBShare(limit string) (int64, error) {
	number, base := strings.TrimSuffix(strings.ToUpper(limit), "B"), 1000.0
	if binary, found := strings.CutSuffix(number, "I"); found {
		number, base = binary, 1024
	}
	for power, unit := range []string{"K", "M", "G", "T"} {
		digits, found := strings.CutSuffix(number, unit)
		if count, err := strconv.ParseFloat(strings.TrimSpace(digits), 64); found && err == nil {
			size := min(count*math.Pow(base, float64(power+1)), 1<<60)
			return int64(max((size-fixedMemory)*countedShare, size/2)), nil
		}
	}
	return 0, fmt.Errorf("the memory limit %q is not a size; write it as 2GB or 512MB", limit)
}
