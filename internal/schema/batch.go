package schema

// BatchRows is the most rows that a batch may hold: one DuckDB vector.
const BatchRows = 2048

// batchBytes ends a batch of long values early, which keeps memory flat.
const batchBytes = 2 << 20

// Batch is a few rows, held by column.
type Batch struct {
	Vectors []Vector
	Rows    int
}

// NewBatch returns an empty batch with a vector for each column.
func NewBatch(columns Columns) *Batch {
	b := &Batch{Vectors: make([]Vector, len(columns))}
	for i, c := range columns {
		b.Vectors[i] = NewVector(c.Type)
	}
	return b
}

// EndRow counts a row that has been appended to every vector, and reports
// whether the batch is full and must be handed on.
func (b *Batch) EndRow() (full bool) {
	b.Rows++
	if b.Rows >= BatchRows {
		return true
	}
	// Sizes are summed at every row only while a batch is young.
	if b.Rows > 32 && b.Rows%32 != 0 {
		return false
	}
	size := 0
	for i := range b.Vectors {
		size += b.Vectors[i].Size()
	}
	return size >= batchBytes
}

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() {
	b.Rows = 0
	for i := range b.Vectors {
		b.Vectors[i].Reset()
	}
}
