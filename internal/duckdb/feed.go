package duckdb

/*
void tidemarkFeedBind(void *info);
void tidemarkFeedInit(void *info);
void tidemarkFeedFill(void *info, void *chunk);
void free(void *);
void *malloc(__SIZE_TYPE__);
*/
import "C"

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/cgo"
	"sync"
	"unsafe"

	"github.com/duckdb/duckdb-go/v2/mapping"

	"tidemark/internal/schema"
)

// feedFunction is a table function through which an INSERT pulls batches. It
// saves the copy that DuckDB's appender makes of every value.
const feedFunction = "tidemark_feed"

// feedDepth is how many batches may wait while DuckDB compresses a row group.
const feedDepth = 8

// feeds holds the running feeds by number. SQL can name any number, so it is
// looked up here rather than trusted as a handle.
var feeds sync.Map

// Feed inserts a stream of batches into a table, in one statement.
type Feed struct {
	columns schema.Columns
	filled  chan *schema.Batch
	spare   chan *schema.Batch
	done    chan struct{}
	err     error

	// DuckDB reads long texts in place until it asks for the next batch.
	lent   *schema.Batch
	pinner runtime.Pinner
}

// Feed starts to insert into a table, given as SQL. The connection is busy until Close.
func (c *Conn) Feed(ctx context.Context, table string, columns schema.Columns) *Feed {
	f := &Feed{
		columns: columns,
		filled:  make(chan *schema.Batch, feedDepth),
		spare:   make(chan *schema.Batch, feedDepth+2),
		done:    make(chan struct{}),
	}
	handle := cgo.NewHandle(f)
	feeds.Store(uint64(handle), handle)
	go func() {
		defer close(f.done)
		defer handle.Delete()
		defer feeds.Delete(uint64(handle))
		defer f.pinner.Unpin()
		f.err = c.execPatiently(ctx, fmt.Sprintf("INSERT INTO %s SELECT * FROM %s(%d)", table, feedFunction, handle))
	}()
	return f
}

// Write takes the batch's rows and leaves it empty.
func (f *Feed) Write(batch *schema.Batch) error {
	if batch.Rows == 0 {
		return nil // an empty chunk would end the stream
	}
	if err := f.check(batch); err != nil {
		return err
	}
	var taken *schema.Batch
	select {
	case taken = <-f.spare:
	default:
		taken = schema.NewBatch(f.columns)
	}
	// Swapping vector by vector keeps the caller's pointers to them good.
	for i := range batch.Vectors {
		taken.Vectors[i], batch.Vectors[i] = batch.Vectors[i], taken.Vectors[i]
	}
	taken.Rows, batch.Rows = batch.Rows, 0
	select {
	case f.filled <- taken:
		return nil
	case <-f.done:
		return f.err
	}
}

// check guards the unsafe copy against a batch that is not what the feed declared.
func (f *Feed) check(batch *schema.Batch) error {
	if batch.Rows > schema.BatchRows || len(batch.Vectors) != len(f.columns) {
		return fmt.Errorf("internal: a batch of %d rows and %d columns does not fit its stream", batch.Rows, len(batch.Vectors))
	}
	for i, column := range f.columns {
		if v := &batch.Vectors[i]; v.Type != column.Type || v.Len() != batch.Rows {
			return fmt.Errorf("internal: column %q holds %d of %s, not %d of %s", column.Name, v.Len(), v.Type, batch.Rows, column.Type)
		}
	}
	return nil
}

// Close ends the stream and waits for the statement.
func (f *Feed) Close() error {
	close(f.filled)
	<-f.done
	return f.err
}

func registerFeed(conn *Conn) error {
	function := mapping.CreateTableFunction()
	defer mapping.DestroyTableFunction(&function)
	number := mapping.CreateLogicalType(mapping.TypeUBigInt)
	defer mapping.DestroyLogicalType(&number)
	mapping.TableFunctionSetName(function, feedFunction)
	mapping.TableFunctionAddParameter(function, number)
	mapping.TableFunctionSetBind(function, C.tidemarkFeedBind)
	mapping.TableFunctionSetInit(function, C.tidemarkFeedInit)
	mapping.TableFunctionSetFunction(function, C.tidemarkFeedFill)
	if mapping.RegisterTableFunction(conn.handle, function) == mapping.StateError {
		return errors.New("start DuckDB: the batch feed cannot be registered")
	}
	return nil
}

//export tidemarkFeedBind
func tidemarkFeedBind(pointer unsafe.Pointer) {
	info := mapping.BindInfo{Ptr: pointer}
	number := mapping.BindGetParameter(info, 0)
	defer mapping.DestroyValue(&number)
	found, running := feeds.Load(mapping.GetUInt64(number))
	if !running {
		mapping.BindSetError(info, "no such feed")
		return
	}
	handle := found.(cgo.Handle)
	for i, column := range handle.Value().(*Feed).columns {
		logical := logicalType(column.Type)
		mapping.BindAddResultColumn(info, fmt.Sprint("c", i), logical)
		mapping.DestroyLogicalType(&logical)
	}
	data := (*cgo.Handle)(C.malloc(C.size_t(unsafe.Sizeof(handle))))
	*data = handle
	mapping.BindSetBindData(info, unsafe.Pointer(data), C.free)
}

//export tidemarkFeedInit
func tidemarkFeedInit(pointer unsafe.Pointer) {
	mapping.InitSetMaxThreads(mapping.InitInfo{Ptr: pointer}, 1)
}

//export tidemarkFeedFill
func tidemarkFeedFill(info, output unsafe.Pointer) {
	f := (*cgo.Handle)(mapping.FunctionGetBindData(mapping.FunctionInfo{Ptr: info})).Value().(*Feed)
	f.pinner.Unpin()
	if f.lent != nil {
		f.lent.Reset()
		f.spare <- f.lent
	}
	if f.lent = <-f.filled; f.lent == nil {
		return
	}
	chunk := mapping.DataChunk{Ptr: output}
	for i := range f.lent.Vectors {
		writeVector(mapping.DataChunkGetVector(chunk, mapping.IdxT(i)), &f.lent.Vectors[i], &f.pinner)
	}
	mapping.DataChunkSetSize(chunk, mapping.IdxT(f.lent.Rows))
}
